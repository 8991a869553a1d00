package pins_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/fpm/client"
	"example.com/fpm/client/pins"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/projections/catalog"
)

func TestParseRefusesWhatCannotBeLaidOut(t *testing.T) {
	file := func(target string) string {
		return fmt.Sprintf(`{"target": %q, "sha256": "%s"}`, target, digest.Of(nil))
	}
	profile := func(files ...string) string { return `{"files": [` + strings.Join(files, ",") + `]}` }
	simulators := func(profiles string) string { return `{"format_version": 1, "profiles": {` + profiles + `}}` }
	table := file("data/fpm_forward_perf.parquet")
	for _, test := range []struct{ text, want string }{
		{simulators(`"a": ` + profile(table)), "<nil>"},
		{`[`, "JSON"},
		{`{"format": "fpm pins 1"}`, "neither the format"},
		{`{"format": "fpm pins 2", "format_version": 1}`, "neither the format"},
		{simulators(``), "no profiles"},
		{simulators(`"a": null`), "pins no Parquet table"},
		{simulators(`"..": ` + profile(table)), "a folder of its own"},
		{simulators(`"a": ` + profile(table) + `, "A": ` + profile(table)), "a folder of its own"},
		{simulators(`"a": ` + profile(table, table)), "a relative path of its own"},
		{simulators(`"a": ` + profile(table, file("../outside"))), "a relative path of its own"},
		{simulators(`"a": ` + profile(table, `{"target": "x"}`)), "with a sha256"},
	} {
		if _, err := pins.Parse([]byte(test.text)); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s gives %v, want %s", test.text, err, test.want)
		}
	}
	theirs := synthetic.Must(pins.Parse([]byte(simulators(`"a": ` + profile(table)))))
	if err := theirs.Save(filepath.Join(t.TempDir(), "hf_dataset.json")); !fault.Is(err, fault.Refused) {
		t.Errorf("saving the simulator's file gives %v", err)
	}
}

func TestASavedLockIsReadBack(t *testing.T) {
	f := newFetched(t)
	path := filepath.Join(t.TempDir(), "fpm.lock")
	synthetic.Must(0, f.lock.Save(path))
	read := synthetic.Must(pins.Parse(synthetic.Must(os.ReadFile(path))))
	got, want := read.Profiles["profile"], f.lock.Profiles["profile"]
	if got == nil || read.Archive != f.ID || got.Submission != want.Submission || !slices.Equal(got.Files, want.Files) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
	got.Admission = "development"
	if err := read.MayFetch(pins.Options{}); !fault.Is(err, fault.Refused) {
		t.Errorf("a development table without the opt-in gives %v", err)
	}
	if err := read.MayFetch(pins.Options{Development: true}); err != nil {
		t.Errorf("with the opt-in it gives %v", err)
	}
}

func TestOneCommandAtATimeChangesALock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fpm.lock")
	release := synthetic.Must(pins.Reserve(t.Context(), path))
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := pins.Reserve(brief, path); !fault.Is(err, fault.Refused) {
		t.Errorf("a second command gets %v", err)
	}
	release()
	synthetic.Must(pins.Reserve(t.Context(), path))()
}

func TestUpdateFollowsASuccessor(t *testing.T) {
	f := newFetched(t)
	newer := synthetic.Table{Seed: 2}.Files()
	ref := catalog.Ref(newer[0].SHA256.String())
	f.as("lab-a", func(ctx context.Context, c *client.Client) { synthetic.Must(fpmtest.Submit(ctx, c, newer)) })
	f.as("reviewer-1", func(ctx context.Context, c *client.Client) {
		successor := synthetic.Must(c.Lifecycle.Target(ctx, ref, catalog.ToChange))
		synthetic.Must(c.Review(ctx, successor, events.Review{Approve: true}, nil))
		synthetic.Must(c.Lifecycle.Supersede(ctx, f.view(c), successor, events.Supersede{Reason: "measured again"}))
	})
	if err := pins.Verdict(f.check(pins.Options{})); !strings.Contains(fmt.Sprint(err), "its successor is") {
		t.Errorf("the old pin gives %v", err)
	}
	f.as("consumer", func(ctx context.Context, c *client.Client) {
		moved, all, err := f.lock.Update(ctx, c, pins.Options{})
		if err != nil || len(moved) != 1 || len(all) != 1 || !all[0].OK || all[0].SHA256 != newer[0].SHA256 {
			t.Fatalf("it moved %+v to %+v: %v", moved, all, err)
		}
		if err := f.offline("stranger", pins.Options{}); !strings.Contains(fmt.Sprint(err), "no earlier fetch") {
			t.Errorf("before the new files are fetched, offline gives %v", err)
		}
		synthetic.Must(f.lock.Fetch(ctx, c, f.dir, pins.Options{}))
		if names, err := f.lock.Add(ctx, c, []catalog.Ref{ref}, "", pins.Options{}); !slices.Equal(names, []string{"profile"}) {
			t.Errorf("pinning it again gives %v and %v", names, err)
		}
	})
	if err := f.offline("consumer", pins.Options{}); err != nil {
		t.Errorf("after the fetch, offline gives %v", err)
	}
}

func TestOnlySignedFilesAreDelivered(t *testing.T) {
	f := newFetched(t)
	profile := f.lock.Profiles["profile"]
	table := filepath.Join(f.dir, "profile", profile.Files[0].Target)
	synthetic.Must(0, os.WriteFile(table, []byte("changed"), 0o644))
	if err := f.offline("consumer", pins.Options{}); !strings.Contains(fmt.Sprint(err), "missing or damaged") {
		t.Errorf("with a changed table, offline gives %v", err)
	}
	f.as("consumer", func(ctx context.Context, c *client.Client) {
		synthetic.Must(f.lock.Fetch(ctx, c, f.dir, pins.Options{}))
		if got := digest.Of(synthetic.Must(os.ReadFile(table))); got != f.files[0].SHA256 {
			t.Errorf("after a fetch the table has the digest %s", got)
		}
		profile.Files = append(profile.Files, pins.File{Target: "extra", SHA256: digest.Of([]byte("unsigned"))})
		if _, err := f.lock.Fetch(ctx, c, f.dir, pins.Options{}); !strings.Contains(fmt.Sprint(err), "is not a file of") {
			t.Errorf("a file that no event names gives %v", err)
		}
	})
	profile.Submission = digest.Of([]byte("other"))
	if s := f.check(pins.Options{})[0]; s.OK || s.Status != "unknown" {
		t.Errorf("under another id, the standing is %+v", s)
	}
}
