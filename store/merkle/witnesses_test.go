package merkle_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/store/merkle"
)

// witnessKeys returns the keys of the synthetic witness that has a letter as its name.
func witnessKeys(name rune) (private, public string) {
	seed := strings.NewReader(strings.Repeat(string(name), 32))
	private, public, err := note.GenerateKey(seed, string(name))
	synthetic.Must(0, err)
	return private, synthetic.Must(cosignature.VKeyToCosignatureV1(public))
}

func publicKey(name rune) string {
	_, public := witnessKeys(name)
	return public
}

// cosigned returns a checkpoint with a cosignature by each of the letters.
func cosigned(names string) merkle.Checkpoint {
	_, checkpoint := checkpointOf(5)
	text, _, _ := strings.Cut(string(checkpoint.Note), "\n\n")
	for _, name := range names {
		private, _ := witnessKeys(name)
		signer := synthetic.Must(cosignature.NewSignerForCosignatureV1(private))
		signed := synthetic.Must(note.Sign(&note.Note{Text: text + "\n"}, signer))
		_, line, _ := bytes.Cut(signed, []byte("\n\n"))
		checkpoint.Note = append(checkpoint.Note, line...)
	}
	return checkpoint
}

func expectPasses(t *testing.T, policy merkle.WitnessPolicy, passes map[string]bool) {
	t.Helper()
	for names, want := range passes {
		err := policy.Check(cosigned(names))
		if (want && err != nil) || (!want && !fault.Is(err, fault.Unavailable)) {
			t.Errorf("cosigned by %q: %v; it should pass: %v", names, err, want)
		}
	}
}

func TestAQuorumCountsDistinctWitnesses(t *testing.T) {
	policy := merkle.WitnessPolicy{Quorum: 2}
	for _, name := range "aabc" {
		policy.Keys = append(policy.Keys, synthetic.Must(merkle.ParseWitnessKey(publicKey(name)+"\n")))
	}
	expectPasses(t, policy, map[string]bool{"": false, "a": false, "aa": false, "ax": false, "ab": true, "cbx": true})
	expectPasses(t, merkle.WitnessPolicy{}, map[string]bool{"": true})
	if _, err := merkle.ParseWitnessKey("a+b"); !fault.Is(err, fault.Usage) {
		t.Errorf("a malformed key gives %v", err)
	}
}

func threeWitnesses() string {
	return fmt.Sprintf("# synthetic\r\nwitness a %s https://a.invalid\n  witness b %s # no address\nwitness c %s\n\n",
		publicKey('a'), publicKey('b'), publicKey('c'))
}

func TestAPolicyFileNestsGroups(t *testing.T) {
	text := threeWitnesses() + "group either any b c\ngroup both all a either\nquorum both"
	policy, err := merkle.ParseWitnessPolicy([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	expectPasses(t, policy, map[string]bool{"": false, "a": false, "bc": false, "ab": true, "ac": true})

	policy.Keys = []note.Verifier{synthetic.Must(merkle.ParseWitnessKey(publicKey('x')))}
	policy.Quorum = 1
	expectPasses(t, policy, map[string]bool{"ab": false, "x": false, "abx": true})

	expectPasses(t, synthetic.Must(merkle.ParseWitnessPolicy([]byte("quorum none"))), map[string]bool{"": true})
}

func TestAPolicyFileCannotAskForLessThanItSeemsTo(t *testing.T) {
	for rest, want := range map[string]string{
		"":                        "must define a quorum",
		"quorum d":                "not found",
		"quorum a\nquorum none":   "more than one quorum",
		"group g all\nquorum g":   "no members",
		"group g 0 a\nquorum g":   "threshold 0",
		"group g 2 a a\nquorum g": "count twice",
		"group g any a b\ngroup h 2 g a\nquorum h":                  "count twice",
		"witness d " + publicKey('a') + "\ngroup g 2 a d\nquorum g": "count twice",
	} {
		_, err := merkle.ParseWitnessPolicy([]byte(threeWitnesses() + rest))
		if !fault.Is(err, fault.Usage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", rest, err, want)
		}
	}
}

func TestCosignaturesCanBeCutOff(t *testing.T) {
	plain, full := cosigned("").Note, cosigned("ab").Note
	for _, signed := range [][]byte{plain, full} {
		if got := merkle.WithoutCosignatures(signed); !bytes.Equal(got, plain) || !merkle.IsWellFormed(signed) {
			t.Errorf("%q is cut to %q, or is not well formed", signed, got)
		}
	}
	if got := merkle.WithoutCosignatures([]byte("no note")); string(got) != "no note" {
		t.Errorf("other text is cut to %q", got)
	}
	if merkle.IsWellFormed(append(full, "other text\n"...)) {
		t.Error("text after the signatures passes")
	}
}
