package client_test

import (
	"fmt"
	"testing"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/rules"
	"example.com/fpm/projections/catalog"
)

type write func() (client.Receipt, error)

// A history is a write, and what then makes the log say something else.
type history struct {
	write write
	undo  write
}

func (f *fixture) setPolicy(version int) (client.Receipt, error) {
	builtin := rules.Builtins()[0]
	return f.as("admin").Admin.SetPolicy(f.ctx, must(rules.Load(fmt.Appendf(nil, "%s\n# %d\n", builtin.Source, version))))
}

var histories = map[string]func(*fixture) history{
	"a withdrawal that was reinstated": func(f *fixture) history {
		table := f.submit()
		return history{
			write: func() (client.Receipt, error) { return f.withdraw(events.BanBytes, table) },
			undo:  func() (client.Receipt, error) { return f.reinstate(table) },
		}
	},
	"a submission that was taken back": func(f *fixture) history {
		files := synthetic.Table{}.Files()
		return history{
			write: func() (client.Receipt, error) { return fpmtest.Submit(f.ctx, f.as("lab-a"), files) },
			undo: func() (client.Receipt, error) {
				return f.withdraw(events.BanNone, must(f.as("lab-a").Catalog.Show(f.ctx, files[0].SHA256)))
			},
		}
	},
	"an approval that was replaced": func(f *fixture) history {
		table := f.submit()
		return history{
			write: func() (client.Receipt, error) { return f.approve("reviewer-1", table) },
			undo: func() (client.Receipt, error) {
				return f.as("reviewer-1").Review(f.ctx, table, events.Review{Reason: "synthetic"}, nil)
			},
		}
	},
	"a dispute that was resolved": func(f *fixture) history {
		table := f.submit()
		return history{
			write: func() (client.Receipt, error) {
				return f.as("reviewer-1").Lifecycle.Dispute(f.ctx, table, events.Dispute{Reason: "synthetic"})
			},
			undo: func() (client.Receipt, error) {
				opened := f.found(table).View.Disputes[0].Index
				return f.as("reviewer-1").Lifecycle.Dispute(f.ctx, table, events.Dispute{Reason: "synthetic", Resolves: opened})
			},
		}
	},
	"an enrolment that was changed": func(f *fixture) history {
		return history{
			write: func() (client.Receipt, error) { return f.enrol("new", events.Lab) },
			undo:  func() (client.Receipt, error) { return f.enrol("new", events.Admin) },
		}
	},
	"a setting that was changed": func(f *fixture) history {
		must(f.settings(events.Settings{Access: events.Public}))
		return history{
			write: func() (client.Receipt, error) { return f.settings(events.Settings{Access: events.Members}) },
			undo:  func() (client.Receipt, error) { return f.settings(events.Settings{Access: events.Public}) },
		}
	},
	"a policy that was changed": func(f *fixture) history {
		return history{
			write: func() (client.Receipt, error) { return f.setPolicy(1) },
			undo:  func() (client.Receipt, error) { return f.setPolicy(2) },
		}
	},
}

// noEventIsARepeatOf has the liar drop a write, and name each event of the log in turn as the one that it repeats.
func (f *fixture) noEventIsARepeatOf(dropped write) {
	f.Helper()
	for index := range f.as("admin").Checkpoint().Size + 2 {
		f.liar.Drop(wire.Receipt{Repeat: true, Index: index - 1})
		f.caught(fmt.Sprint("a repeat of event ", index-1), failure(dropped()))
	}
	f.liar.Reset()
}

func TestARepeatHoldsOnlyWhileTheEarlierEventStands(t *testing.T) {
	for name, prepare := range histories {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 2)
			h := prepare(f)
			first := must(h.write())
			again, err := h.write()
			if err != nil || !again.Repeat || again.Index != first.Index || again.Event != first.Event {
				t.Fatalf("an honest repeat of event %d gave %+v, %v", first.Index, again, err)
			}
			f.liar.Drop(wire.Receipt{Repeat: true, Index: first.Index - 1})
			f.caught("a true repeat with a wrong index", failure(h.write()))
			f.liar.Reset()

			must(h.undo())
			f.noEventIsARepeatOf(h.write)
		})
	}
}

func TestAnEventThatSaysLessIsNotRepeated(t *testing.T) {
	f := newFixture(t, 1)
	weak, other, live := f.submit(), f.submit(), f.submit()
	must(f.withdraw(events.BanBytes, weak))
	must(f.withdraw(events.BanMeasurements, other))
	key := f.Keys["lab-b"].Public().Fingerprint()
	must(f.as("admin").Admin.ChangeKey(f.ctx, key, events.KeyChange{Member: "lab-b"}))
	must(f.as("admin").Admin.Redact(f.ctx, []digest.Digest{other.Files[1].SHA256}, "synthetic"))

	for _, dropped := range []write{
		func() (client.Receipt, error) { return f.withdraw(events.BanMeasurements, live) },
		func() (client.Receipt, error) { return f.withdraw(events.BanMeasurements, weak) },
		func() (client.Receipt, error) { return f.withdraw(events.BanMeasurements, other, live) },
		func() (client.Receipt, error) {
			return f.as("admin").Admin.ChangeKey(f.ctx, key, events.KeyChange{Member: "lab-b", From: 1, Reason: "synthetic"})
		},
		func() (client.Receipt, error) {
			return f.as("admin").Admin.Redact(f.ctx, []digest.Digest{other.Files[1].SHA256, live.SHA256}, "synthetic")
		},
	} {
		f.noEventIsARepeatOf(dropped)
	}
}

func TestARepeatThatIsUndoneMeanwhileIsNoLie(t *testing.T) {
	f := newFixture(t, 1)
	table := f.submit()
	must(f.withdraw(events.BanBytes, table))
	fpmtest.Alter(f.liar, wire.Append, func(*wire.Receipt) {
		f.liar.Reset()
		must(f.reinstate(table))
	})
	if _, err := f.withdraw(events.BanBytes, table); !fault.Is(err, fault.Refused) {
		t.Errorf("got %v, want the refusal of a stale event", err)
	}
}

func TestCommonWritesNeedNoReplay(t *testing.T) {
	f := newFixture(t, 1)
	old, successor := f.submit(), f.submit()
	reviewer := f.as("reviewer-1")
	outcome := func(view *catalog.Submission, receipt client.Receipt) {
		must(reviewer.Lifecycle.Outcome(f.ctx, receipt, idOf(view)))
	}
	for _, view := range []*catalog.Submission{old, successor} {
		target := must(reviewer.Lifecycle.Target(f.ctx, catalog.Ref(view.SHA256.Short()), catalog.ToChange))
		outcome(view, must(f.approve("reviewer-1", target)))
	}
	outcome(old, must(reviewer.Lifecycle.Dispute(f.ctx, old, events.Dispute{Reason: "synthetic"})))
	outcome(old, must(reviewer.Lifecycle.Supersede(f.ctx, old, successor, events.Supersede{Reason: "synthetic"})))

	event := &events.Event{
		Predicate: events.Predicate{Withdraw: &events.Withdraw{Ban: events.BanBytes, Reason: "synthetic"}},
		Subjects:  []events.Subject{successor.Subject()},
	}
	bundle := must(reviewer.Sign(f.ctx, event))
	first := must(reviewer.Send(f.ctx, event, bundle, nil))
	outcome(successor, first)
	if again := must(reviewer.Send(f.ctx, event, bundle, nil)); !again.Repeat || again.Index != first.Index {
		t.Errorf("the same event again gave %+v, want a repeat of event %d", again, first.Index)
	}
	if calls := f.liar.Calls(string(wire.Entries)); calls != 0 {
		t.Errorf("the log was read %d times", calls)
	}
}

func TestAVoteIsNeverTakenForAnActInForce(t *testing.T) {
	f := newFixture(t, 1)
	claim := func(lacks int64) {
		fpmtest.Alter(f.liar, wire.Append, func(receipt *wire.Receipt) { receipt.Lacks = lacks })
	}
	claim(1)
	f.caught("an act in force is said to wait", failure(f.enrol("early", events.Lab)))
	f.caught("a submission is said to wait", failure(fpmtest.Submit(f.ctx, f.as("lab-a"), synthetic.Table{}.Files())))
	f.liar.Reset()

	f.needTwoAdmins()
	for _, lacks := range []int64{0, -1, 2} {
		claim(lacks)
		f.caught(fmt.Sprint("a first vote is said to lack ", lacks), failure(f.enrol(fmt.Sprint("new", lacks), events.Lab)))
	}
	claim(0)
	if again := must(f.enrol("new0", events.Lab)); !again.Repeat || again.Lacks != 1 {
		t.Errorf("a repeated vote gave %+v, want it to lack 1", again)
	}

	// Another event between the replay and the vote leaves the lie no room either.
	fpmtest.Answer(f.liar, wire.Append, func(request wire.AppendRequest) (*wire.Receipt, error) {
		f.liar.Reset()
		f.seed++
		f.submit()
		receipt, err := fpmtest.Ask(f.liar, wire.Append, request)
		f.submit()
		receipt.Lacks = 0
		return receipt, err
	})
	f.caught("a vote among other events is said to be in force", failure(f.enrol("late", events.Lab)))
}

func TestVotesAreCountedByTheClient(t *testing.T) {
	f := newFixture(t, 1)
	f.needTwoAdmins()
	admin := f.as("admin")
	event := &events.Event{
		Predicate: events.Predicate{Settings: &events.Settings{Access: events.Public}},
		Subjects:  []events.Subject{events.About(events.AboutArchive, f.ID)},
	}
	bundle := must(admin.Sign(f.ctx, event))
	lacks := func() int64 { return must(admin.Send(f.ctx, event, bundle, nil)).Lacks }
	if first, again := lacks(), lacks(); first != 1 || again != 1 {
		t.Errorf("a vote lacks %d admins, and %d when it is sent again; want 1", first, again)
	}
	if second := must(f.as("second").Admin.SetSettings(f.ctx, *event.Settings)); second.Lacks != 0 || lacks() != 0 {
		t.Errorf("the act still lacks votes after the second: %+v", second)
	}
}

func TestAnAdminWhoStepsDownNeedsToReadNothingAfterwards(t *testing.T) {
	f := newFixture(t, 1)
	must(f.enrol("second", events.Admin))
	fpmtest.Alter(f.liar, wire.Append, func(*wire.Receipt) {
		fpmtest.Answer(f.liar, wire.Hello, func(wire.HelloRequest) (*wire.HelloReply, error) {
			return nil, fault.Refused.Errorf("the key is no longer that of a member")
		})
	})
	if _, err := f.enrol("admin", events.Lab); err != nil {
		t.Error(err)
	}
}
