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

const patience = 5 * time.Second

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
	return &Witness{Key: verifier, url: "http" + strings.TrimSuffix(address, "/") + "/add-checkpoint"}, err
}

// Cosign returns the witness's signature lines for a checkpoint. prove links an earlier size to it.
func (w *Witness) Cosign(ctx context.Context, checkpoint merkle.Checkpoint, prove func(from int64) (tlog.TreeProof, error)) ([]byte, error) {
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
		return answer, merkle.WitnessPolicy{Keys: []note.Verifier{w.Key}, Quorum: 1}.Check(merkle.Checkpoint{Size: checkpoint.Size, Note: slices.Concat(checkpoint.Note, answer)})
	}
	return nil, errors.New("it has seen another history of this log")
}

func (w *Witness) ask(ctx context.Context, checkpoint merkle.Checkpoint, prove func(int64) (tlog.TreeProof, error)) (int, []byte, error) {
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
