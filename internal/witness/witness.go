// Package witness asks C2SP witnesses to cosign checkpoints, and checks their cosignatures.
package witness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/fault"
	"example.com/fpm/store"
)

const patience = 5 * time.Second

// ParseKey reads a witness's verifier key, NAME+HASH+KEY.
func ParseKey(text string) (note.Verifier, error) {
	verifier, err := cosignature.NewVerifierForCosignatureV1(strings.TrimSpace(text))
	if err != nil {
		return nil, fault.Usage.Errorf("%.200q is not a witness's key: %v", text, err).Hintf("give the NAME+HASH+KEY line that the witness publishes")
	}
	return verifier, nil
}

// Policy is the witnesses that a client insists on. The zero value insists on none.
type Policy struct {
	Keys   []note.Verifier
	Quorum int
}

// Check counts the valid cosignatures of distinct witnesses on a checkpoint.
func (p Policy) Check(checkpoint store.Checkpoint) error {
	signed := map[uint32]bool{}
	for _, key := range p.Keys {
		if _, err := note.Open(checkpoint.Note, note.VerifierList(key)); err == nil {
			signed[key.KeyHash()] = true
		}
	}
	if len(signed) < p.Quorum {
		return fault.Unavailable.Errorf("the checkpoint of %d events has %d of the %d cosignatures that this client requires", checkpoint.Size, len(signed), p.Quorum).
			Hintf("try again; if it lasts, a witness is down, is not set up for this archive, or has seen another history")
	}
	return nil
}

// Witness is one witness of a log. One goroutine at a time may use it.
type Witness struct {
	Key  note.Verifier
	url  string
	size int64 // that it is believed to have seen
}

// Parse reads KEY@URL.
func Parse(text string) (*Witness, error) {
	key, address, found := strings.Cut(text, "@http")
	if !found {
		return nil, fault.Usage.Errorf("%.200q names no address", text).Hintf("give a witness as NAME+HASH+KEY@URL")
	}
	verifier, err := ParseKey(key)
	return &Witness{Key: verifier, url: "http" + strings.TrimSuffix(address, "/") + "/add-checkpoint"}, err
}

// Cosign returns the witness's signature lines for a checkpoint. prove links an earlier size to it.
func (w *Witness) Cosign(ctx context.Context, checkpoint store.Checkpoint, prove func(from int64) (tlog.TreeProof, error)) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for range 3 {
		if w.size > checkpoint.Size {
			seen := w.size
			w.size = 0
			return nil, fmt.Errorf("it has cosigned a log of %d events, and this one has %d: this archive is behind, or has been rolled back", seen, checkpoint.Size)
		}
		status, answer, err := w.ask(ctx, checkpoint, prove)
		switch {
		case err != nil:
			return nil, err
		case status == http.StatusConflict:
			if w.size, err = strconv.ParseInt(strings.TrimSpace(string(answer)), 10, 64); err == nil {
				continue
			}
			fallthrough
		case status != http.StatusOK:
			return nil, fmt.Errorf("it answered %d %s: %.200q", status, http.StatusText(status), answer)
		}
		w.size = checkpoint.Size
		return answer, Policy{[]note.Verifier{w.Key}, 1}.Check(store.Checkpoint{Size: checkpoint.Size, Note: slices.Concat(checkpoint.Note, answer)})
	}
	return nil, errors.New("it has seen another history of this log")
}

func (w *Witness) ask(ctx context.Context, checkpoint store.Checkpoint, prove func(int64) (tlog.TreeProof, error)) (int, []byte, error) {
	body := fmt.Appendf(nil, "old %d\n", w.size)
	if w.size > 0 {
		proof, err := prove(w.size)
		if err != nil {
			return 0, nil, err
		}
		for _, hash := range proof {
			body = fmt.Appendln(body, hash)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(append(append(body, '\n'), checkpoint.Note...)))
	if err != nil {
		return 0, nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	return response.StatusCode, answer, err
}

// IsWellFormed reports whether a checkpoint has nothing but signature lines after its text.
func IsWellFormed(checkpoint []byte) bool {
	_, err := note.Open(checkpoint, note.VerifierList())
	_, unverified := errors.AsType[*note.UnverifiedNoteError](err)
	return unverified
}
