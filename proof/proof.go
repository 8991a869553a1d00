// Package proof checks a table's provenance with no network, from one small file and the archive's id.
//
// [Verify] gives the whole verdict. It keeps two things apart:
//
//   - [Proved] is what the file demonstrates: each event has a good signature, was its signer's to sign, and is in the
//     archive's log.
//   - [StatusNote] is what the log merely states, such as that no later event withdrew the table. The log key signs it, so a
//     false one is evidence against the log. Only a replay of the whole log can show that it is true.
//
// "fpm prove" writes such a file. This package reads no files, and keeps nothing between calls.
package proof

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
)

const (
	format = "fpm proof 1"
	// MaxSize is the size limit of a proof file.
	MaxSize = 64 << 20
)

// Proof is the content of a proof file, unchecked.
type Proof struct {
	Format     string  `json:"format"`
	Checkpoint string  `json:"checkpoint"`
	StatusNote string  `json:"standing"` // a note signed by the log key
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
func Parse(file []byte) (*Proof, error) {
	if len(file) > MaxSize {
		return nil, notAProof(fmt.Errorf("it has %d bytes, and the limit is %d", len(file), MaxSize))
	}
	text, err := document.Text(file)
	if err != nil {
		return nil, notAProof(err)
	}
	p := &Proof{}
	if err := json.Unmarshal(text, p); err != nil {
		return nil, notAProof(err)
	}
	if p.Format != format {
		return nil, fault.Refused.Errorf("its format is %.40q, and this fpm reads %q", p.Format, format).
			Hintf("check that it is a proof, or upgrade fpm")
	}
	return p, nil
}

func notAProof(cause error) error {
	return fault.Refused.Errorf("it is not a proof: %v", cause).Hintf(`make one with "fpm prove REF -o FILE"`)
}
