// Package proof is the small file that shows a table's provenance with no network, and its checker.
package proof

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store/merkle"
)

const (
	format = "fpm proof 1"
	// MaxSize is the size limit of a proof file.
	MaxSize = 64 << 20
)

// Proof is the content of a proof file.
type Proof struct {
	Format     string  `json:"format"`
	Checkpoint string  `json:"checkpoint"`
	Word       string  `json:"standing"` // a note signed by the log key
	Events     []Event `json:"events"`   // in log order
}

// Event is an entry with its inclusion proof under the checkpoint.
type Event struct {
	Index     int64       `json:"index"`
	Time      int64       `json:"time"`
	Bundle    string      `json:"bundle"`
	Inclusion []tlog.Hash `json:"inclusion"`
}

// Marshal gives the file.
func (p *Proof) Marshal() []byte {
	p.Format = format
	text, _ := json.Marshal(p, jsontext.WithIndent(" ")) // bundles and notes are valid text
	return append(text, '\n')
}

// Parse reads the file, and checks nothing but its form.
func Parse(saved []byte) (*Proof, error) {
	p := &Proof{}
	text, err := document.Text(saved)
	if err == nil {
		err = json.Unmarshal(text, p)
	}
	if err != nil {
		return nil, fault.Refused.Errorf("it is not a proof: %v", err).Hintf(`make one with "fpm prove REF -o FILE"`)
	} else if p.Format != format {
		return nil, fault.Refused.Errorf("its format is %.40q, and this fpm reads %q", p.Format, format).Hintf("check that it is a proof, or upgrade fpm")
	}
	return p, nil
}

// Word is what the log says of a submission. Nothing short of a replay can prove that no later event changed it.
type Word struct {
	Size int64         `json:"size"`
	Root digest.Digest `json:"root"`
	Time int64         `json:"time"` // Unix milliseconds
	Standing
}

// Standing is the part of the word that a replay can test.
type Standing struct {
	Submission digest.Digest `json:"submission"`
	Table      digest.Digest `json:"table"`
	Status     ledger.Status `json:"status"`
	Admission  events.Tier   `json:"admission"`
	Current    bool          `json:"current"`
	Reason     string        `json:"reason"`
	Successor  string        `json:"successor"`
	Doubts     int           `json:"doubts"`            // things that revoked keys had a hand in
	Disputes   int           `json:"disputes,omitzero"` // that are open
	Redacted   bool          `json:"redacted,omitzero"` // the table's bytes are erased; a log under rules 1 may leave this out
}

// StandingOf describes a submission that was read at a size of the log.
func StandingOf(state *projections.State, s ledger.Submission, size int64) Standing {
	v := state.View(s, size)
	redaction := state.Redaction(s.Table)
	return Standing{
		Submission: s.ID, Table: s.Table, Status: v.Status, Admission: v.Admission, Current: v.Current,
		Reason: v.Reason, Successor: v.Successor, Doubts: len(s.Standing.AllDoubts()), Disputes: len(s.Standing.Disputes),
		Redacted: redaction != 0 && redaction < size,
	}
}

// heading can never start a checkpoint of the archive.
func heading(archive digest.Digest) string { return "standing in " + merkle.Origin(archive) + "\n" }

// Text is the note that the log key signs.
func (w Word) Text(archive digest.Digest) string {
	text, _ := json.Marshal(w) // a reason is valid text
	return fmt.Sprintf("%s%s\n", heading(archive), text)
}

func parseWord(text string, archive digest.Digest) (w Word, ok bool) {
	body, ok := strings.CutPrefix(text, heading(archive))
	ok = ok && json.Unmarshal([]byte(body), &w) == nil
	return w, ok
}
