package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/proof"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

// pad adds events that each ban a digest.
func (w *world) pad(label string, n int) {
	c, ctx := w.Connect("reviewer-2"), context.Background()
	for i := range n {
		synthetic.Must(c.Publish(ctx, &events.Event{
			Predicate: events.Predicate{Withdraw: &events.Withdraw{Ban: events.BanBytes, Reason: "padding"}},
			Subjects:  []events.Subject{events.About(events.AboutTable, digest.Of(fmt.Append(nil, label, i)))},
		}, nil))
	}
	synthetic.Must(0, c.Close(ctx))
}

func TestAuditNamesEveryDamagedFile(t *testing.T) {
	w := newWorld(t)
	w.history()
	w.pad("", 260)
	w.expect(0, "mirror", "mirror")
	mirror, id := filepath.Join(w.Root, "mirror"), w.id()
	site := httptest.NewServer(http.FileServer(http.Dir(mirror)))
	defer site.Close()
	for _, path := range filesUnder(mirror) {
		sound, name := synthetic.Must(os.ReadFile(path)), filepath.ToSlash(synthetic.Must(filepath.Rel(mirror, path)))
		for damage, spoil := range map[string]func(){
			"changed early": func() { flip(path, 0.02) }, "changed late": func() { flip(path, 0.985) },
			"cut":     func() { synthetic.Must(0, os.Truncate(path, int64(len(sound)-1))) },
			"removed": func() { synthetic.Must(0, os.Remove(path)) },
		} {
			spoil()
			// The folder has been audited before, and the site has not. A folder needs no --deep.
			for tree, deep := range map[string]string{mirror: "--deep=false", site.URL: "--deep"} {
				if message := w.expect(4, "audit", deep, "--tree", tree, "--archive-id", id); !strings.Contains(message, name) {
					t.Errorf("%s %s: %s", name, damage, message)
				}
			}
			synthetic.Must(0, os.WriteFile(path, sound, 0o644))
			synthetic.Must(0, os.RemoveAll(filepath.Join(w.Root, "home/archives", id, "trees", digest.Of([]byte(site.URL)).Short())))
		}
		w.expect(0, "audit", "--tree", mirror, "--archive-id", id)
	}
}

func TestAuditCatchesAServerThatRewritesItsLog(t *testing.T) {
	w := newWorld(t)
	w.history()
	id, honest := w.id(), w.Entries()
	forged := func(change func(*events.Event), as string) merkle.Entry {
		event := synthetic.Must(signing.Reopen(honest[len(honest)-1].Bundle))
		change(event)
		bundle := synthetic.Must(signing.Seal(event, "reviewer-1", map[string]*signing.Key{"stranger": synthetic.Must(signing.Generate(signing.Ed25519)), "log": w.LogKey()}[as]))
		return fpmtest.Entry(event.ID, bundle)
	}
	last := len(honest) - 1
	edited := honest[last]
	edited.Bundle = []byte(strings.Replace(string(edited.Bundle), `"sig":"`, `"sig":"AAAA`, 1))
	edited.Leaf.Bundle = digest.Of(edited.Bundle)
	for want, entries := range map[string][]merkle.Entry{
		"event 8 .*no prefix":     slices.Delete(slices.Clone(honest), 8, 9),
		"event 9 .*no prefix":     slices.Concat(honest[:9], honest[10:11], honest[9:10], honest[11:]),
		"event 15 .*repeats":      append(slices.Clone(honest), honest[last]),
		"event 14 .*signature":    append(slices.Clone(honest[:last]), edited),
		"event 14 .*not enrolled": append(slices.Clone(honest[:last]), forged(func(*events.Event) {}, "stranger")),
		"event 15 .*not enrolled": append(slices.Clone(honest), forged(func(e *events.Event) { e.Withdraw.Reason = "by the server" }, "log")),
	} {
		tree, auditor := w.ForgeTree(entries), w.command("audit", "--archive-id", id, "--tree")
		auditor.Args, auditor.Env = append(auditor.Args, tree), append(auditor.Env, "FPM_HOME="+t.TempDir())
		if output, err := auditor.CombinedOutput(); exitCode(err) != 4 || !regexp.MustCompile(want).Match(output) {
			t.Errorf("want %q: %v, %s", want, err, output)
		}
	}

	// A log that only lacks its last events is sound to a stranger, and a rollback to one who has seen them.
	tree := w.ForgeTree(honest)
	replaceFolder(filepath.Join(tree, "objects"), filepath.Join(w.Dir, "public/objects"))
	w.expect(0, "audit", "--tree", tree, "--archive-id", id)
	replaceFolder(tree, w.ForgeTree(honest[:last]))
	if message := w.expect(4, "audit", "--tree", tree, "--archive-id", id); !strings.Contains(message, "rolled back") {
		t.Error(message)
	}
}

func TestAFalseWordIsKeptAsEvidence(t *testing.T) {
	w := newWorld(t)
	dir, table := w.table(1)
	w.expect(0, "submit", dir)
	w.expect(0, "review", table, "--approve", "--key", "reviewer-1")
	w.expect(0, "prove", table, "-o", "before")
	w.expect(0, "withdraw", table, "--reason", "wrong", "--key", "reviewer-1")
	w.expect(0, "prove", table, "-o", "after")
	w.expect(0, "audit", "--proof", "before", "--proof", "after")
	id := synthetic.Must(digest.Parse(w.id()))
	lie := func(from string, change func(*proof.Proof, *proof.StatusNote)) {
		p := synthetic.Must(proof.Parse(synthetic.Must(os.ReadFile(filepath.Join(w.Root, from)))))
		word := synthetic.Must(p.Check(id)).StatusNote
		change(p, &word)
		p.StatusNote = string(synthetic.Must(w.LogSigner().SignNote(word.Text(id))))
		synthetic.Must(0, os.WriteFile(filepath.Join(w.Root, "lie"), p.Marshal(), 0o644))
	}
	verify := []string{"verify", dir, "--proof", "lie", "--archive-id", id.String()}

	lie("after", func(_ *proof.Proof, word *proof.StatusNote) { word.Status = ledger.Reviewed })
	w.expect(1, verify...)
	w.expectIn("stranger", 0, verify...) // offline and with no replay, nothing can show this
	w.expect(4, "audit", "--proof", "lie")
	if kept := synthetic.Must(filepath.Glob(filepath.Join(w.Root, "home/archives/*/false-word-*"))); len(kept) != 1 {
		t.Errorf("the evidence is %v", kept)
	}
	lie("before", func(_ *proof.Proof, word *proof.StatusNote) { word.Time += time.Hour.Milliseconds() })
	w.expectIn("stranger", 1, verify...)
	w.expect(4, "audit", "--proof", "lie")

	// No word makes up for a missing approval or enrolment.
	for drop := range 5 {
		lie("before", func(p *proof.Proof, _ *proof.StatusNote) { p.Events = slices.Delete(p.Events, drop, drop+1) })
		w.expect(4, verify...)
	}
}

func TestMirrorAndRestoreAcrossTiles(t *testing.T) {
	w := newWorld(t)
	server := serve(w.Dir)
	answers, id := w.history(), w.id()
	for round, n := range []int{241, 1, 300} {
		w.pad(fmt.Sprint(round, " "), n)
		w.expect(0, "mirror", "mirror", "--tree", server.http, "--archive-id", id)
	}
	if again := w.expect(0, "mirror", "mirror", "--json"); !strings.Contains(again, `"from": 557`) || !strings.Contains(again, `"objects": 0`) {
		t.Error(again)
	}
	if resumed := w.expect(0, "audit", "--tree", server.http, "--archive-id", id, "--json"); !strings.Contains(resumed, `"resumed_from": 557`) {
		t.Error(resumed)
	}
	want := answers()
	server.stop()
	if output, err := exec.Command("diff", "-r", filepath.Join(w.Dir, "public"), filepath.Join(w.Root, "mirror")).CombinedOutput(); err != nil {
		t.Errorf("the mirror is not the tree: %s", output)
	}
	flip(filepath.Join(w.Root, "mirror/events/001"), 0.5)
	w.expect(4, "restore", "mirror", "--archive", "restored")
	w.expect(0, "mirror", "mirror", "--deep")

	logKey := filepath.Join(w.Dir, "log.key")
	w.Dir = filepath.Join(w.Root, "restored")
	w.expect(1, "restore", "mirror", "--log-key", "admin")
	w.expect(0, "restore", "mirror")
	w.expect(1, "restore", "mirror")
	if got := answers(); got != want {
		t.Errorf("the answers changed to\n%s", got)
	}
	dir, _ := w.table(9)
	w.expect(4, "submit", dir)
	w.Dir = filepath.Join(w.Root, "writable")
	w.expect(0, "restore", "mirror", "--log-key", logKey)
	w.expect(0, "submit", dir)
	w.expect(0, "audit", "--deep")
	if message := w.expect(4, "restore", "mirror", "--log-key", logKey, "--archive", "fork"); !strings.Contains(message, "fork the log") {
		t.Error(message)
	}
}
