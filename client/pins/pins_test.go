package pins_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/client/pins"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

// fetched is a reviewed synthetic table with evidence, which the member "consumer" has pinned and fetched.
type fetched struct {
	*fpmtest.Archive
	t     *testing.T
	files []blob.File
	ref   catalog.Ref
	lock  *pins.Lock
	dir   string
}

func newFetched(t *testing.T) *fetched {
	f := &fetched{Archive: fpmtest.New(t.TempDir(), 1).Serve(), t: t, dir: t.TempDir()}
	t.Cleanup(f.Stop)
	f.files = synthetic.Table{Seed: 1}.WithEvidence([]byte("synthetic evidence"))
	f.ref = catalog.Ref(f.files[0].SHA256.String())
	f.lock = pins.New(f.ID)
	f.as("lab-a", func(ctx context.Context, c *client.Client) { synthetic.Must(fpmtest.Submit(ctx, c, f.files)) })
	f.as("reviewer-1", func(ctx context.Context, c *client.Client) {
		synthetic.Must(c.Review(ctx, f.view(c), events.Review{Approve: true}, nil))
	})
	f.as("consumer", func(ctx context.Context, c *client.Client) {
		synthetic.Must(f.lock.Add(ctx, c, []catalog.Ref{f.ref}, "profile", pins.Options{}))
		synthetic.Must(f.lock.Fetch(ctx, c, f.dir, pins.Options{}))
	})
	return f
}

func (f *fetched) as(member string, do func(context.Context, *client.Client)) {
	c := f.Connect(member)
	do(f.t.Context(), c)
	synthetic.Must(0, c.Close(f.t.Context()))
}

func (f *fetched) view(c *client.Client) *catalog.Submission {
	return synthetic.Must(c.Lifecycle.Target(f.t.Context(), f.ref, catalog.ToChange))
}

func (f *fetched) withdraw() {
	f.as("reviewer-1", func(ctx context.Context, c *client.Client) {
		synthetic.Must(c.Lifecycle.Withdraw(ctx, []*catalog.Submission{f.view(c)}, events.Withdraw{Ban: events.BanBytes, Reason: "bad timer"}))
	})
}

func (f *fetched) offline(member string, o pins.Options) error {
	options := f.Options(member)
	options.Archive = f.ID
	all, err := f.lock.Offline(f.dir, options, o)
	if err != nil {
		return err
	}
	return pins.Verdict(all)
}

func (f *fetched) check(o pins.Options) (all []pins.Standing) {
	f.as("consumer", func(ctx context.Context, c *client.Client) { all = synthetic.Must(f.lock.Check(ctx, c, o)) })
	return all
}

func TestOfflineRefusesAWithdrawalHoweverItWasLearnt(t *testing.T) {
	for way, learn := range map[string]func(*fetched, context.Context, *client.Client){
		"connecting": func(*fetched, context.Context, *client.Client) {},
		"pin check": func(f *fetched, ctx context.Context, c *client.Client) {
			synthetic.Must(f.lock.Check(ctx, c, pins.Options{}))
		},
		"verify": func(f *fetched, ctx context.Context, c *client.Client) {
			synthetic.Must(audit.Verify(ctx, c, f.ref, nil))
		},
		"mirror": func(f *fetched, ctx context.Context, c *client.Client) {
			synthetic.Must(audit.Mirror(ctx, c, f.t.TempDir(), false, nil))
		},
	} {
		t.Run(way, func(t *testing.T) {
			f := newFetched(t)
			f.withdraw()
			if err := f.offline("consumer", pins.Options{}); err != nil {
				t.Fatalf("before it could know: %v", err)
			}
			f.as("consumer", func(ctx context.Context, c *client.Client) { learn(f, ctx, c) })
			if err := f.offline("consumer", pins.Options{}); !strings.Contains(fmt.Sprint(err), "withdrawn: bad timer") {
				t.Errorf("afterwards: %v", err)
			}
		})
	}
}

func TestOfflineHeedsAWatchThatIsStillRunningOnATree(t *testing.T) {
	f := newFetched(t)
	f.withdraw()
	watcher := synthetic.Must(client.OpenTree(t.Context(), f.Dir, f.Options("consumer")))
	synthetic.Must(audit.Since(t.Context(), watcher, 0, nil, func(audit.Seen) error { return nil }))
	if err := f.offline("consumer", pins.Options{}); !strings.Contains(fmt.Sprint(err), "withdrawn: bad timer") {
		t.Errorf("offline gives %v", err)
	}
}

func TestOfflineDoesNotGuessWhatALostReplayHeld(t *testing.T) {
	f := newFetched(t)
	f.withdraw()
	f.check(pins.Options{})
	replay := filepath.Join(f.Options("consumer").Home, "archives", f.ID.String(), "verified.db")
	synthetic.Must(0, os.WriteFile(replay, []byte("not a database"), 0o600))
	if err := f.offline("consumer", pins.Options{}); !fault.Is(err, fault.Unavailable) {
		t.Errorf("offline gives %v", err)
	}
}

func TestOfflineReadsAReceiptThatHasOnlyTheFiles(t *testing.T) {
	f := newFetched(t)
	for _, stands := range []bool{true, false} {
		receipt := synthetic.Must(json.Marshal(map[string]any{"stands": stands, "files": f.lock.Profiles["profile"].Files}))
		synthetic.Must(0, os.WriteFile(filepath.Join(f.dir, "profile", ".fpm-pin.json"), receipt, 0o644))
		for _, member := range []string{"consumer", "stranger"} {
			if err := f.offline(member, pins.Options{}); (err == nil) != stands {
				t.Errorf("the receipt says %v, and the %s gets %v", stands, member, err)
			}
		}
	}
}

func TestAStrictRefusalBindsOnlyStrictFetches(t *testing.T) {
	f := newFetched(t)
	strict := pins.Options{Strict: true}
	f.as("reviewer-2", func(ctx context.Context, c *client.Client) {
		synthetic.Must(c.Lifecycle.Dispute(ctx, f.view(c), events.Dispute{Reason: "looks fast"}))
	})
	f.as("consumer", func(ctx context.Context, c *client.Client) {
		if _, err := f.lock.Fetch(ctx, c, f.dir, strict); !fault.Is(err, fault.Refused) {
			t.Errorf("a strict fetch gives %v", err)
		}
	})
	for _, member := range []string{"consumer", "stranger"} {
		if err := f.offline(member, strict); !strings.Contains(fmt.Sprint(err), "disputed") {
			t.Errorf("strictly, the %s gets %v", member, err)
		}
		if err := f.offline(member, pins.Options{}); err != nil {
			t.Errorf("the %s gets %v", member, err)
		}
	}
}

func TestWhatEachRedactedFileMeansForAPin(t *testing.T) {
	for _, test := range []struct {
		name   string
		file   func(*catalog.Submission) digest.Digest
		stands bool
	}{
		{"table", func(v *catalog.Submission) digest.Digest { return v.Files[0].SHA256 }, false},
		{"sidecar", func(v *catalog.Submission) digest.Digest { return v.Files[1].SHA256 }, false},
		{"evidence", func(v *catalog.Submission) digest.Digest { return v.Files[2].SHA256 }, true},
		{"record", func(v *catalog.Submission) digest.Digest { return v.Approval().Record }, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := newFetched(t)
			f.as("admin", func(ctx context.Context, c *client.Client) {
				synthetic.Must(c.Admin.Redact(ctx, []digest.Digest{test.file(f.view(c))}, "it holds a token"))
			})
			s := f.check(pins.Options{})[0]
			if s.OK != test.stands || !strings.Contains(fmt.Sprint(s.Problem, s.Warnings), "redacted") {
				t.Errorf("the standing is %+v", s)
			}
			if f.check(pins.Options{Strict: true})[0].OK {
				t.Error("a strict check passes")
			}
			if err := f.offline("consumer", pins.Options{}); (err == nil) != test.stands {
				t.Errorf("offline gives %v", err)
			}
			f.as("consumer", func(ctx context.Context, c *client.Client) {
				if _, err := f.lock.Add(ctx, c, []catalog.Ref{f.ref}, "again", pins.Options{}); (err == nil) != test.stands {
					t.Errorf("adding it gives %v", err)
				}
			})
		})
	}
}
