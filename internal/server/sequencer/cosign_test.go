package sequencer

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"example.com/fpm/internal/server/servertest"
	"example.com/fpm/internal/server/witness"
)

type keptNote struct{ note []byte }

func (k *keptNote) Cosigned() ([]byte, error) { return k.note, nil }

func (k *keptNote) KeepCosigned(_ int64, note []byte) error {
	k.note = note
	return nil
}

func TestAWitnessIsAskedUntilItHasSignedTheNewestCheckpoint(t *testing.T) {
	r := servertest.New(t)
	log := r.StartedLog()
	private, public, err := note.GenerateKey(bytes.NewReader(make([]byte, 32)), "synthetic-witness")
	r.Check(err)
	signer, err := cosignature.NewSignerForCosignatureV1(private)
	r.Check(err)
	var asked atomic.Int64
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if asked.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(request.Body)
		parts := strings.Split(string(body), "\n\n") // the proof, the checkpoint, its signatures
		text := parts[1] + "\n"
		signed, _ := note.Sign(&note.Note{Text: text}, signer)
		_, _ = w.Write(signed[len(text)+1:])
	}))
	defer site.Close()
	w, err := witness.Parse(public + "@" + site.URL)
	r.Check(err)
	kept := &keptNote{}
	cosigner := NewCosigner(r.Workers, r.Projections, []*witness.Witness{w}, kept)

	round := func(wantAsked int64, wantSigned bool) {
		t.Helper()
		got, err := cosigner.Checkpoint()
		r.Check(err)
		lines, isNewest := bytes.CutPrefix(got, r.Newest().Note)
		if !isNewest || (len(lines) > 0) != wantSigned || asked.Load() != wantAsked || !bytes.Equal(kept.note, got) {
			t.Errorf("after %d requests, want %d, it gives\n%s", asked.Load(), wantAsked, got)
		}
	}
	round(1, false)
	round(2, true)
	round(2, true)
	r.Commit(log, r.Sign(servertest.Reviewer, servertest.BanOfBytes("later")))
	round(3, true)
}
