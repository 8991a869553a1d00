// Package witness asks C2SP witnesses to cosign checkpoints.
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

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/fault"
	"example.com/fpm/store/merkle"
)

const (
	// patience is how long a witness may take over one checkpoint.
	patience = 5 * time.Second
	// maxTries limits how often a witness may answer that it has seen another size.
	maxTries = 3
	// maxAnswer is the most bytes of an answer that are read.
	maxAnswer = 16 << 10
)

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
	verifier, err := merkle.ParseWitnessKey(key)
	if err != nil {
		return nil, err
	}
	return &Witness{Key: verifier, url: "http" + strings.TrimSuffix(address, "/") + "/add-checkpoint"}, nil
}

// Prover proves that the log at an earlier size is a prefix of the one that is to be cosigned.
type Prover func(from int64) (tlog.TreeProof, error)

// Cosign returns the witness's signature lines for a checkpoint, checked.
func (w *Witness) Cosign(ctx context.Context, checkpoint merkle.Checkpoint, prove Prover) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for range maxTries {
		if w.size > checkpoint.Size {
			seen := w.size
			w.size = 0 // so that the next call asks again
			return nil, fmt.Errorf("it has cosigned a log of %d events, and this one has %d: "+
				"this archive is behind, or has been rolled back", seen, checkpoint.Size)
		}
		status, answer, err := w.ask(ctx, checkpoint, prove)
		if err != nil {
			return nil, err
		}
		if status == http.StatusOK {
			w.size = checkpoint.Size
			return answer, w.check(checkpoint, answer)
		}
		// With a conflict, the witness tells the size that it has really seen.
		seen, err := strconv.ParseInt(strings.TrimSpace(string(answer)), 10, 64)
		if status != http.StatusConflict || err != nil {
			return nil, fmt.Errorf("it answered %d %s: %.200q", status, http.StatusText(status), answer)
		}
		w.size = seen
	}
	return nil, errors.New("it has seen another history of this log")
}

// check refuses an answer that does not have this witness's cosignature.
func (w *Witness) check(checkpoint merkle.Checkpoint, answer []byte) error {
	checkpoint.Note = slices.Concat(checkpoint.Note, answer)
	return merkle.WitnessPolicy{Keys: []note.Verifier{w.Key}, Quorum: 1}.Check(checkpoint)
}

// ask sends one add-checkpoint request, and returns the status and the body of the answer.
func (w *Witness) ask(ctx context.Context, checkpoint merkle.Checkpoint, prove Prover) (int, []byte, error) {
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
	body = append(body, '\n')
	body = append(body, checkpoint.Note...)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return response.StatusCode, answer, err
}
