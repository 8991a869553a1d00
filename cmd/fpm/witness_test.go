package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"example.com/fpm/internal/fpmtest/synthetic"
)

// syntheticWitness returns a new witness's signer, and the key that it would publish.
func syntheticWitness(t *testing.T, name string) (note.Signer, string) {
	t.Helper()
	private, public, err := note.GenerateKey(rand.Reader, name)
	if err != nil {
		t.Fatal(err)
	}
	signer := synthetic.Must(cosignature.NewSignerForCosignatureV1(private))
	return signer, synthetic.Must(cosignature.VKeyToCosignatureV1(public))
}

// cosign adds a witness's line to a checkpoint file.
func cosign(t *testing.T, path string, witness note.Signer) {
	t.Helper()
	checkpoint := synthetic.Must(os.ReadFile(path))
	text, _, _ := bytes.Cut(checkpoint, []byte("\n\n"))
	cosigned := synthetic.Must(note.Sign(&note.Note{Text: string(text) + "\n"}, witness))
	_, line, _ := bytes.Cut(cosigned, []byte("\n\n"))
	synthetic.Must(0, os.Remove(path))
	synthetic.Must(0, os.WriteFile(path, append(checkpoint, line...), 0o600))
}

func TestAWitnessPolicyFileDecidesWhichCosignaturesAreEnough(t *testing.T) {
	w := newWorld(t)
	present, presentKey := syntheticWitness(t, "example.org/present")
	_, absentKey := syntheticWitness(t, "example.org/absent")
	w.expect(0, "mirror", "mirror")
	cosign(t, filepath.Join(w.Root, "mirror", "checkpoint"), present)

	witnesses := fmt.Sprintf("witness a %s\nwitness b %s\n", presentKey, absentKey)
	either, both := witnesses+"group g any a b\nquorum g\n", witnesses+"group g all a b\nquorum g\n"
	for _, test := range []struct {
		name   string
		policy string
		flags  []string
		code   int
		says   string
	}{
		{name: "one of two", policy: either, says: "is sound"},
		{name: "both", policy: both, code: 3, says: "witness policy requires"},
		{name: "the file and a key", policy: either, flags: []string{"--require-witness", presentKey}, says: "is sound"},
		{name: "the file alone holds", policy: either, flags: []string{"--require-witness", absentKey}, code: 3, says: "0 of the 1"},
		{name: "the key alone holds", policy: both, flags: []string{"--require-witness", presentKey}, code: 3, says: "witness policy"},
		{name: "no quorum", policy: witnesses, code: 2, says: "policy.txt: it is not a witness policy"},
		{name: "an empty file", code: 2, says: "it is not a witness policy"},
	} {
		t.Run(test.name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "policy.txt")
			synthetic.Must(0, os.WriteFile(file, []byte(test.policy), 0o600))
			audit := w.command("audit", "--tree", "mirror", "--archive-id", w.ID.String(), "--witness-policy", file)
			audit.Args = append(audit.Args, test.flags...)
			audit.Env = append(audit.Env, "FPM_HOME="+t.TempDir())
			output, err := audit.CombinedOutput()
			if exitCode(err) != test.code || !strings.Contains(string(output), test.says) {
				t.Errorf("exit code %d, want %d and %q:\n%s", exitCode(err), test.code, test.says, output)
			}
		})
	}
	if refusal := w.expect(1, "list", "--witness-policy", "absent.txt"); !strings.Contains(refusal, "cannot read absent.txt") {
		t.Errorf("with no such file: %s", refusal)
	}
}
