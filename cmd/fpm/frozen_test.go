package main

import (
	"archive/zip"
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/kv"
	"example.com/fpm/signing"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
)

// frozen/format-1.zip is an archive that format 1 wrote, with its test keys. It is never written again.
// answers.txtar has what each command gives on it; a new field in an answer is the only thing that may change there.
func thaw(t *testing.T, name string) *world {
	frozen := synthetic.Must(zip.OpenReader("testdata/frozen/" + name + ".zip"))
	defer frozen.Close()
	root := t.TempDir()
	synthetic.Must(0, os.CopyFS(root, frozen))
	return &world{&fpmtest.Archive{Root: root, Dir: filepath.Join(root, "archive")}, t}
}

func TestTheFrozenArchiveOpensWhole(t *testing.T) {
	for _, without := range []string{"nothing", "projections.db", "public", "jetstream"} {
		t.Run("without "+without, func(t *testing.T) {
			t.Parallel()
			w := thaw(t, "format-1")
			synthetic.Must(0, os.RemoveAll(filepath.Join(w.Dir, without)))
			for _, answer := range synthetic.Must(txtar.ParseFile("testdata/frozen/answers.txtar")).Files {
				if got := w.expect(0, strings.Fields(answer.Name)...); got != string(answer.Data) {
					t.Errorf("fpm %s gives\n%s", answer.Name, got)
				}
			}
			audited := synthetic.Must(document.ParseObject([]byte(w.expect(0, "audit", "--deep", "--json"))))
			if kinds := document.As[document.Object](audited, "events"); len(kinds) != 14 {
				t.Errorf("it has the kinds %v", kinds)
			}
			dir, _ := w.table(1)
			w.expect(0, "submit", dir)
		})
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	w := thaw(t, "format-1")
	synthetic.Must(0, os.WriteFile(filepath.Join(w.Dir, "format"), []byte("fpm archive 2\n"), 0o600))
	if refusal := w.expect(1, "list"); !strings.Contains(refusal, `"fpm archive 2"`) || !strings.Contains(refusal, "upgrade fpm") {
		t.Error(refusal)
	}
}

// vectors are what docs/vectors.json publishes: a log of two events, from fixed keys and times.
func vectors() document.Object {
	key := func(seed byte) *signing.Key {
		private := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
		return synthetic.Must(signing.ParseKey(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: synthetic.Must(x509.MarshalPKCS8PrivateKey(private))})))
	}
	member, logKey, points := key(1), key(2), table.Points{
		{Coordinate: table.Coordinate{Batch: 1, KVTokens: 128}, Latency: 6.25}, {Coordinate: table.Coordinate{Prefill: true, Batch: 2, PrefillTokens: 64}, Latency: 0.1},
	}
	genesis := &events.Event{Predicate: events.Predicate{Genesis: &events.Genesis{LogKey: logKey.Public(), Nonce: digest.Of(nil), Org: "example", Quorum: 1, Rules: 1}}, Subjects: events.KeySubjects(logKey.Public())}
	settings := &events.Event{Predicate: events.Predicate{Settings: &events.Settings{Access: events.Public}, Expires: 1_800_000_000_000}}
	db := synthetic.Must(kv.Open(filepath.Join(filepath.Dir(binary), "vectors.db"), "vectors"))
	defer db.Close()
	var log []any
	synthetic.Must(0, db.Update(func(tx *kv.Tx) error {
		tree := store.OpenTree(tx)
		for _, event := range []*events.Event{genesis, settings} {
			bundle := synthetic.Must(signing.Seal(event, "admin", member))
			tree.Append(merkle.Leaf{Event: event.ID, Bundle: digest.Of(bundle), Time: 1_799_000_000_000})
			verifier := synthetic.Must(merkle.VerifierOf(genesis.ID, []events.LogKey{{Key: logKey.Public()}}))
			checkpoint := synthetic.Must(merkle.Signer{Verifier: verifier, Key: logKey}.Checkpoint(tree))
			log = append(log, document.Object{"statement": string(synthetic.Must(event.Encode())), "id": event.ID, "bundle": string(bundle), "time": 1_799_000_000_000,
				"root": checkpoint.Root, "checkpoint": string(checkpoint.Note)})
			if event == genesis {
				settings.Archive, settings.Seen, settings.Subjects = genesis.ID, events.Seen{Size: 1, Root: checkpoint.Root}, []events.Subject{events.About(events.AboutArchive, genesis.ID)}
			}
		}
		return nil
	}))
	fingerprint, sketch := points.Identify()
	return document.Object{
		"about": "Synthetic test vectors for format.md. The Ed25519 seeds are 32 bytes of 0x01 for the member, and of 0x02 for the log.", "log": log,
		"points":    document.Object{"rows": []any{[]any{"decode", 1, 0, 128, 6.25}, []any{"prefill", 2, 64, 0, 0.1}}, "fingerprint": fingerprint, "sketch": sketch, "grid": points.Grid()},
		"selection": document.Object{"numbers": []int64{1, 2, 300}, "bytes": []byte(events.Select([]int64{1, 2, 300}))},
	}
}

func TestThePublishedVectorsHold(t *testing.T) {
	if got := document.Format(vectors()); !bytes.Equal(got, synthetic.Must(os.ReadFile("../../docs/vectors.json"))) {
		t.Errorf("the format now gives\n%s", got)
	}
}
