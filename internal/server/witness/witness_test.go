package witness_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/server/witness"
	"example.com/fpm/store/merkle"
)

// The synthetic checkpoint. The witnesses here do not look at the log's signature.
var (
	text       = "origin\n5\n" + tlog.Hash{}.String() + "\n"
	checkpoint = merkle.Checkpoint{Size: 5, Note: []byte(text + "\n— origin AAAAAAAA\n")}
)

func prove(from int64) (tlog.TreeProof, error) { return tlog.TreeProof{{byte(from)}}, nil }

// keyAndCosignature are those of the synthetic witness with a seed.
func keyAndCosignature(seed byte) (key, line string) {
	private, public, err := note.GenerateKey(bytes.NewReader(bytes.Repeat([]byte{seed}, 32)), "witness")
	synthetic.Must(0, err)
	signed := synthetic.Must(note.Sign(&note.Note{Text: text}, synthetic.Must(cosignature.NewSignerForCosignatureV1(private))))
	return synthetic.Must(cosignature.VKeyToCosignatureV1(public)), string(signed[len(text)+1:])
}

type answer struct {
	status int
	body   string
}

// scripted starts a witness with the seed 1 that gives these answers in turn. It passes on each request's body.
func scripted(t *testing.T, answers ...answer) (*witness.Witness, <-chan string) {
	requests := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next := answers[min(len(requests), len(answers)-1)]
		body, _ := io.ReadAll(r.Body)
		requests <- r.URL.Path + " " + string(body)
		w.WriteHeader(next.status)
		_, _ = io.WriteString(w, next.body)
	}))
	t.Cleanup(server.Close)
	key, _ := keyAndCosignature(1)
	return synthetic.Must(witness.Parse(key + "@" + server.URL + "/")), requests
}

func TestAWitnessIsCaughtUpFromTheSizeThatItTells(t *testing.T) {
	_, line := keyAndCosignature(1)
	w, requests := scripted(t, answer{http.StatusConflict, "3\n"}, answer{http.StatusOK, line})
	got, err := w.Cosign(t.Context(), checkpoint, prove)
	if err != nil || string(got) != line || len(requests) != 2 {
		t.Fatalf("got %q and %v after %d requests", got, err, len(requests))
	}
	want := []string{
		fmt.Sprintf("/add-checkpoint old 0\n\n%s", checkpoint.Note),
		fmt.Sprintf("/add-checkpoint old 3\n%s\n\n%s", tlog.Hash{3}, checkpoint.Note),
	}
	if sent := []string{<-requests, <-requests}; !slices.Equal(sent, want) {
		t.Errorf("it was sent %q, want %q", sent, want)
	}
	failing := func(int64) (tlog.TreeProof, error) { return nil, io.ErrClosedPipe }
	if _, err := w.Cosign(t.Context(), checkpoint, failing); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("with no proof: %v", err)
	}
}

func TestEachRefusalSaysWhy(t *testing.T) {
	_, strangers := keyAndCosignature(2)
	for want, given := range map[string]answer{
		"rolled back":             {http.StatusConflict, "6"},
		"another history":         {http.StatusConflict, "5"},
		"409 Conflict":            {http.StatusConflict, "no size"},
		"403 Forbidden":           {http.StatusForbidden, "3"},
		"0 of the 1 cosignatures": {http.StatusOK, strangers},
	} {
		w, _ := scripted(t, given)
		if _, err := w.Cosign(t.Context(), checkpoint, prove); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v gives %v, want %q", given, err, want)
		}
	}
}

func TestParseNeedsAKeyAndAnAddress(t *testing.T) {
	key, _ := keyAndCosignature(1)
	for _, given := range []string{key, "no key@https://witness.invalid"} {
		if _, err := witness.Parse(given); !fault.Is(err, fault.Usage) {
			t.Errorf("%q gives %v", given, err)
		}
	}
}
