package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/signing"
)

// frozen/rules-1.zip is what the first release wrote: an archive with a mirror, a proof and two lock files. In it
//
//   - the table "sound" is reviewed, though its sidecar has a synthetic API key;
//   - a lab has weakened a reviewer's withdrawal;
//   - a stolen admin key has enrolled, at event 11, a reviewer who approved a table, and was then revoked.
const (
	soundTable    = "ac8fd7a7"
	croniedTable  = "d92e9cf6"
	weakenedTable = "498246b8"
)

func (w *world) field(path string, args ...string) any {
	w.t.Helper()
	answer := synthetic.Must(document.ParseObject([]byte(w.expect(0, append(args, "--json")...))))
	return document.Lookup(answer, strings.Split(path, ".")...)
}

func (w *world) says(text string, words ...string) {
	w.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			w.t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

func TestTheUpgradeChangesNoAnswerOfASoundArchive(t *testing.T) {
	t.Parallel()
	w := thaw(t, "format-1")
	answers := func() (all []string) {
		for _, command := range []string{"list --json", "list --at 16", "sources", "member list", "key list", "admin show", "policy show", "hardware list --json"} {
			all = append(all, w.expect(0, strings.Fields(command)...))
		}
		return all
	}
	before := answers()
	w.expect(1, "admin", "upgrade")
	w.says(w.expect(0, "admin", "upgrade", "--key", "admin"), "it touches 0 submissions, 0 members and 0 other events", "version 2")
	for i, after := range answers() {
		if after != before[i] {
			t.Errorf("before the upgrade:\n%s\nafter it:\n%s", before[i], after)
		}
	}
	if repeat := w.field("repeat", "admin", "upgrade", "--key", "admin"); repeat != true {
		t.Errorf("a second upgrade has repeat %v", repeat)
	}
	dir, _ := w.table(1)
	w.expect(0, "submit", dir)
	w.expect(0, "audit", "--deep")
}

func TestTheUpgradeAppliesEarlierRevocationsInFull(t *testing.T) {
	t.Parallel()
	w := thaw(t, "rules-1")
	id := w.field("archive_id", "admin", "show").(string)
	whatWasStored := func() {
		w.expect(0, "verify", "sound", "--proof", "sound.proof", "--archive-id", id, "--max-age", "876000h")
		w.expect(0, "audit", "--proof", "sound.proof")
		w.expect(0, "pin", "check", "sound.lock", "--strict")
		w.expect(0, "pin", "check", "sound.lock", "--tree", "mirror")
		w.says(w.expect(0, "show", weakenedTable), "outlier")
	}
	whatWasStored()
	w.expect(0, "pin", "check", "cronied.lock")
	w.says(w.expect(1, "key", "revoke", "crony", "--from", "0", "--reason", "no", "--key", "admin"), "fpm admin upgrade")

	listed := []string{"table " + croniedTable, "was reviewed, and", "member crony was [reviewer]", "event 11", "1 submission, 1 member and 1 other event"}
	foreseen, warnings := w.both(0, "admin", "upgrade", "--dry-run", "--key", "admin")
	w.says(foreseen, listed...)
	w.says(warnings, "a lab has weakened another's withdrawal of fbaa800fb52d")
	w.expect(0, "pin", "check", "cronied.lock")
	w.says(w.expect(0, "admin", "upgrade", "--key", "admin"), listed...)
	w.expect(1, "pin", "check", "cronied.lock")
	if status := w.field("status", "show", croniedTable, "--at", "14"); status != "reviewed" {
		t.Errorf("before the upgrade it was %v", status)
	}
	w.expect(0, "mirror", "mirror")
	whatWasStored()
	w.expect(0, "audit", "--tree", "mirror", "--archive-id", id, "--full", "--deep")

	w.expect(0, "admin", "confirm", "11", "--reason", "known", "--key", "admin")
	w.expect(0, "prove", croniedTable, "-o", "new.proof")
	w.expect(0, "verify", croniedTable, "--proof", "new.proof", "--archive-id", id)
}

func TestAStricterAdmissionOnlyRemarksOnWhatAnEarlierOneLetIn(t *testing.T) {
	t.Parallel()
	w := thaw(t, "rules-1")
	w.expect(1, "check", "sound")
	w.says(w.expect(0, "audit", "--deep"), "event 4 passed version 1 of admission", "api_key", "is sound")
	if remarks := w.field("remarks", "audit", "--deep").([]any); len(remarks) != 2 {
		t.Errorf("the submission and its approval should each have a remark: %v", remarks)
	}
}

// Until its upgrade, an archive's log must stay one that the first release can read.
func TestOnlyAnUpgradedLogNamesTheAdmission(t *testing.T) {
	t.Parallel()
	w := thaw(t, "rules-1")
	for seed, want := range []int64{0, 2} {
		dir, table := w.table(seed)
		w.expect(0, "submit", dir)
		approval := w.field("event", "review", table, "--approve", "--key", "reviewer-1").(string)
		for _, ref := range []string{table, approval} {
			event := synthetic.Must(signing.Open([]byte(strings.TrimSpace(w.expect(0, "bundle", ref)))))
			if got := *event.StatedAdmission(); got != want {
				t.Errorf("the %s event names version %d, want %d", event.Kind(), got, want)
			}
		}
		w.expect(0, "admin", "upgrade", "--key", "admin")
	}
}

// logAYearAhead logs what a command on the folder would, under a clock that is a year ahead.
func (w *world) logAYearAhead() {
	key := synthetic.Must(signing.ParseKey(synthetic.Must(os.ReadFile(filepath.Join(w.Root, "reviewer-1")))))
	w.Serve()
	defer w.Stop()
	c := synthetic.Must(w.Open(w.t.Context(), w.Options("reader")))
	defer c.Close(w.t.Context())
	w.ID = c.ID
	ahead, seen := time.Now().AddDate(1, 0, 0), c.Checkpoint()
	event := &events.Event{
		Predicate: events.Predicate{
			Archive: c.ID, Seen: events.Seen{Size: seen.Size, Root: seen.Root}, Expires: ahead.Add(events.Lifetime).UnixMilli(),
			Withdraw: &events.Withdraw{Ban: events.BanBytes, Reason: "under a wrong clock"},
		},
		Subjects: []events.Subject{events.About(events.AboutTable, digest.Of([]byte("synthetic")))},
	}
	bundle := synthetic.Must(signing.Seal(event, "reviewer-1", key))
	entry := fpmtest.Entry(event.ID, bundle)
	entry.Leaf.Time = ahead.UnixMilli()
	backdoor := w.Backdoor()
	defer backdoor.Close()
	backdoor.Append(entry)
}

func TestAnArchiveOutlivesAWrongClock(t *testing.T) {
	for name, open := range map[string]func(*testing.T) *world{
		"rules 1": func(t *testing.T) *world { return thaw(t, "rules-1") },
		"rules 2": newWorld,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := open(t)
			w.logAYearAhead()
			id := w.ID.String()
			dir, table := w.table(1)
			w.expect(0, "submit", dir)
			w.expect(0, "review", table, "--approve", "--key", "reviewer-1")
			w.expect(0, "prove", table, "-o", "table.proof")
			w.expect(0, "verify", dir, "--proof", "table.proof", "--archive-id", id)

			w.expect(0, "admin", "upgrade", "--key", "admin")
			dir, table = w.table(2)
			dated := synthetic.Must(time.Parse(time.RFC3339, w.field("submitted_at", "submit", dir).(string)))
			if off := time.Since(dated).Abs(); off > time.Hour {
				t.Errorf("under rules 2 a new event is dated %s off", off)
			}
			w.says(w.expect(0, "list", "--at", time.Now().Add(time.Hour).Format(time.RFC3339)), table[:12])
			w.expect(0, "rebuild")
			w.expect(0, "audit", "--deep", "--proof", "table.proof")
		})
	}
}
