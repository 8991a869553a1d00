package conformance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

const emptyRoot = `{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}`

func TestCosignVerifiesBundlesOfEveryKindOfKey(t *testing.T) {
	w := newWorkplace(t).with("COSIGN_PASSWORD=secret")
	w.write("root.json", emptyRoot)
	w.fpm("keygen", "ed25519")
	w.fpm("keygen", "p256", "--type", "p256")
	w.run("cosign", "generate-key-pair")
	for seed, key := range [][2]string{{"ed25519", "ed25519.pub"}, {"p256", "p256.pub"}, {"cosign.key", "cosign.pub"}} {
		w.fpm("key", "add", "lab", "--pubkey", key[1], "--key", "admin")
		table := w.table(uint64(seed)) + "/fpm_forward_perf.parquet"
		w.write("bundle.json", w.fpm("bundle", w.field("id", "submit", table, "--key", key[0])))
		verify := []string{"verify-blob-attestation", "--key", key[1], "--bundle", "bundle.json", "--trusted-root", "root.json", "--insecure-ignore-tlog", "--type"}
		w.run("cosign", append(verify, "urn:fpm:submit:v1", table)...)
		for _, wrong := range [][]string{{"urn:fpm:review:v1", table}, {"urn:fpm:submit:v1", "root.json"}} {
			if code, _, _ := w.try("cosign", append(verify, wrong...)...); code == 0 {
				t.Errorf("cosign accepts %v", wrong)
			}
		}
	}
}

func TestOpenSSHKeysAndTheAgent(t *testing.T) {
	w := newWorkplace(t)
	socket := synthetic.Must(os.MkdirTemp("", "agent")) + "/s" // a socket's path must be short
	t.Cleanup(func() { _ = os.RemoveAll(strings.TrimSuffix(socket, "/s")) })
	w.start("unix", socket, "ssh-agent", "-D", "-a", socket)
	agent := w.with("SSH_AUTH_SOCK=" + socket)
	for i, kind := range []string{"ed25519", "ecdsa"} {
		seed := uint64(10 * i)
		w.run("ssh-keygen", "-q", "-t", kind, "-N", "", "-f", kind)
		w.fpm("key", "add", "lab", "--pubkey", kind+".pub", "--key", "admin")
		w.fpm("submit", w.table(seed), "--key", kind)
		if code, _, stderr := agent.try(binary, "submit", w.table(seed+1), "--key", kind+".pub"); code != 1 || !strings.Contains(stderr, "does not hold") {
			t.Errorf("before ssh-add: %d, %s", code, stderr)
		}
		agent.run("ssh-add", kind)
		agent.fpm("submit", w.table(seed+1), "--key", kind+".pub")
		w.run("ssh-keygen", "-q", "-p", "-P", "", "-N", "secret", "-f", kind)
		agent.fpm("submit", w.table(seed+2), "--key", kind)
		w.with("FPM_PASSPHRASE=secret").fpm("submit", w.table(seed+3), "--key", kind)
		if code, _, stderr := w.try(binary, "submit", w.table(seed+4), "--key", kind); code != 1 || !strings.Contains(stderr, "FPM_PASSPHRASE") {
			t.Errorf("with no passphrase: %d, %s", code, stderr)
		}
	}
	w.fpm("audit")
}

func (w workplace) pad(label string, n int) {
	for i := range n {
		w.fpm("withdraw", digest.Of(fmt.Append(nil, label, i)).String(), "--reason", "padding", "--key", "reviewer")
	}
}

func TestAnIndependentClientVerifiesTheTiles(t *testing.T) {
	w := newWorkplace(t)
	served, _ := w.serve()
	w.pad("", 300)
	w.fpm("mirror", "mirror")
	static := httptest.NewServer(http.FileServer(http.Dir(w.path("mirror"))))
	defer static.Close()
	opened := synthetic.Must(note.Open(synthetic.Must(os.ReadFile(w.path("mirror/checkpoint"))),
		note.VerifierList(synthetic.Must(note.NewVerifier(w.field("log_key", "admin", "show"))))))
	checkpoint := synthetic.Must(torchwood.ParseCheckpoint(opened.Text))
	for _, address := range []string{served, static.URL} {
		client := synthetic.Must(torchwood.NewClient(synthetic.Must(torchwood.NewTileFetcher(address))))
		var read int64
		// The client stops at a partial tile, and takes that on the next call.
		for range 2 {
			for index, entry := range client.Entries(t.Context(), tlog.Tree{N: checkpoint.N, Hash: checkpoint.Hash}, read) {
				if _, err := merkle.ParseLeaf(entry); err != nil || index != read {
					t.Fatalf("entry %d: %v", index, err)
				}
				read++
			}
		}
		if client.Err() != nil || read != 303 {
			t.Errorf("%s: read %d entries: %v", address, read, client.Err())
		}
	}
}

func TestAWitnessExposesAFork(t *testing.T) {
	w := newWorkplace(t)
	socket := synthetic.Must(os.MkdirTemp("", "agent")) + "/s"
	t.Cleanup(func() { _ = os.RemoveAll(strings.TrimSuffix(socket, "/s")) })
	w.start("unix", socket, "ssh-agent", "-D", "-a", socket)
	w.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "witness")
	w.with("SSH_AUTH_SOCK="+socket).run("ssh-add", "witness")
	public := synthetic.Must(signing.DecodeLogKey(synthetic.Must(signing.ParsePublicKey(synthetic.Must(os.ReadFile(w.path("witness.pub")))))))
	key := synthetic.Must(note.NewEd25519VerifierKey("example.com/witness", public))
	id, address := w.field("archive_id", "admin", "show"), fpmtest.FreeAddress()
	w.run("witnessctl", "add-log", "-db", "witness.db", "-origin", "fpm/"+id)
	w.run("witnessctl", "add-key", "-db", "witness.db", "-origin", "fpm/"+id, "-key", w.field("log_key", "admin", "show"))
	w.start("tcp", address, "litewitness", "-db", "witness.db", "-name", "example.com/witness", "-ssh-agent", socket,
		"-key", strings.Fields(w.run("ssh-keygen", "-l", "-f", "witness.pub"))[1], "-listen", address)

	careful := w.with("FPM_WITNESSES=" + key)
	if code, _, stderr := careful.try(binary, "list"); code != 3 {
		t.Fatalf("with no cosignature: %d, %s", code, stderr)
	}
	w.run("cp", "-R", "archive", "twin")
	tree, stop := w.serve("--witness", key+"@http://"+address)
	table := w.table(1)
	submission := careful.field("id", "submit", table, "--key", "lab")
	careful.fpm("review", submission, "--approve", "--key", "reviewer")
	careful.fpm("prove", submission, "-o", "proof")
	careful.fpm("verify", table, "--proof", "proof", "--archive-id", id)
	careful.fpm("mirror", "mirror", "--tree", tree, "--archive-id", id)
	careful.fpm("audit", "--tree", "mirror", "--archive-id", id)
	stop()

	// The operator shows another history to a client that has no pin.
	w.run("rm", "-r", "archive", "home")
	w.run("mv", "twin", "archive")
	w.pad("fork", 5)
	w.serve("--witness", key+"@http://"+address)
	if code, _, stderr := careful.with("FPM_HOME=newcomer").try(binary, "list"); code != 3 || !strings.Contains(stderr, "cosignatures") {
		t.Errorf("on a fork: %d, %s", code, stderr)
	}
}
