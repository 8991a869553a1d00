package client_test

import (
	"reflect"
	"slices"
	"testing"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

func TestALookupCannotChangeTheTarget(t *testing.T) {
	f := newFixture(t, 1)
	wanted, other := f.submit(), f.submit()
	approval := must(f.approve("reviewer-1", wanted))
	ban := must(f.withdraw(events.BanBytes, &catalog.Submission{SHA256: digest.Of([]byte("synthetic"))}))
	lies := map[string]func(*catalog.Found){
		"another submission":       func(found *catalog.Found) { *found = *f.found(other) },
		"another id":               func(found *catalog.Found) { found.View.ID = other.ID },
		"another id and its index": func(found *catalog.Found) { found.View.ID, found.View.Index = other.ID, other.Index },
		"another with this table": func(found *catalog.Found) {
			*found = *f.found(other)
			found.View.SHA256, found.View.Files = wanted.SHA256, wanted.Files
		},
		"a bare digest":     func(found *catalog.Found) { found.View.ID, found.View.Index = "", ban.Index },
		"other files":       func(found *catalog.Found) { found.View.Files = found.View.Files[:1] },
		"another submitter": func(found *catalog.Found) { found.View.Submitter = "lab-b" },
		"no such event":     func(found *catalog.Found) { found.View.Index = 1 << 40 },
	}
	for name, lie := range lies {
		fpmtest.Alter(f.liar, wire.Find, lie)
		for _, ref := range []string{wanted.ID, wanted.ID[:8], wanted.SHA256.String(), approval.Event.Short()} {
			for _, intent := range []catalog.Intent{catalog.ToRead, catalog.ToChange} {
				f.caught(name+" for "+ref, failure(f.as("reviewer-1").Lifecycle.Target(f.ctx, catalog.Ref(ref), intent)))
			}
		}
	}
}

func TestALookupCannotHideAWarning(t *testing.T) {
	f := newFixture(t, 1)
	spike := synthetic.Table{Columns: map[string]any{"latency_ms": synthetic.At(29, 1000.0)}}
	receipt := must(fpmtest.Submit(f.ctx, f.as("lab-a"), spike.Files()))
	fpmtest.Alter(f.liar, wire.Find, func(found *catalog.Found) { found.View.Findings = nil })
	f.caught("no findings", failure(f.as("reviewer-1").Catalog.Show(f.ctx, receipt.Event)))
}

func TestASubmissionThatIsDeniedIsStillTheTarget(t *testing.T) {
	f := newFixture(t, 1)
	wanted := f.submit()
	fpmtest.Alter(f.liar, wire.Find, func(found *catalog.Found) { found.View = nil })
	fpmtest.Alter(f.liar, wire.FindEvents, func(indexes *[]int64) { *indexes = nil })
	for _, ref := range []string{wanted.ID, wanted.SHA256.String()} {
		target := must(f.as("reviewer-1").Lifecycle.Target(f.ctx, catalog.Ref(ref), catalog.ToChange))
		if target.ID != wanted.ID {
			t.Errorf("%s names %v, want submission %s", ref, target.Subject(), wanted.ID)
		}
	}
}

func TestAnEndedClaimCannotStandInForALiveOne(t *testing.T) {
	f := newFixture(t, 1)
	ended := f.submit()
	must(f.withdraw(events.BanNone, ended))
	f.seed--
	live := f.submit()
	fpmtest.Alter(f.liar, wire.Find, func(found *catalog.Found) { *found = *f.found(ended) })
	target := must(f.as("reviewer-1").Lifecycle.Target(f.ctx, catalog.Ref(live.SHA256.String()), catalog.ToChange))
	if target.ID != live.ID {
		t.Errorf("the table's digest names %s, want the live claim %s", target.ID, live.ID)
	}
}

func TestALieCannotWeakenTheDefaultBan(t *testing.T) {
	f := newFixture(t, 1)
	reviewed, waiting := f.submit(), f.submit()
	must(f.approve("reviewer-1", reviewed))
	fpmtest.Alter(f.liar, wire.Find, func(found *catalog.Found) { found.View.Admission = "" })
	lab := f.as("lab-a")
	target := must(lab.Lifecycle.Target(f.ctx, refOf(reviewed), catalog.ToChange))
	if ban := must(lab.Lifecycle.DefaultBan([]*catalog.Submission{target})); ban != events.BanMeasurements {
		t.Errorf("a lab that is told of no review bans %s", ban)
	}

	fpmtest.Alter(f.liar, wire.Hello, func(hello *wire.HelloReply) { hello.Member.Roles = []events.Role{events.Lab} })
	if _, err := f.as("reviewer-2").Lifecycle.Target(f.ctx, refOf(waiting), catalog.ToChange); !fault.Is(err, fault.Unavailable) {
		t.Errorf("a reviewer who is called a lab got %v, want to be told so", err)
	}
}

func TestWhatIsRestatedOrSelectedComesFromTheLog(t *testing.T) {
	f := newFixture(t, 1)
	first, second := f.submit(), f.submit()
	fpmtest.Alter(f.liar, wire.Members, func(members *[]ledger.Member) {
		for i := range *members {
			(*members)[i].Roles = []events.Role{events.Admin}
			(*members)[i].Keys = []ledger.Key{{Credential: events.Credential{Key: f.Keys["lab-b"].Public()}}}
		}
	})
	fpmtest.Alter(f.liar, wire.List, func(page *catalog.Page) { *page = catalog.Page{} })
	admin := f.as("admin")

	member, _, err := admin.Replayed.FindMember(f.ctx, "LAB-A")
	want := events.Member{Name: "lab-a", Org: "a", Roles: []events.Role{events.Lab}, Keys: []events.PublicKey{f.Keys["lab-a"].Public()}}
	if err != nil || !reflect.DeepEqual(member, want) {
		t.Errorf("lab-a is restated as %+v, %v", member, err)
	}
	if _, key, err := admin.Replayed.FindKey(f.ctx, "lab-a"); err != nil || !key.Is(want.Credentials()[0]) {
		t.Errorf("the key of lab-a is given as %s, %v", key.Credential, err)
	}
	all := must(admin.Replayed.Gather(f.ctx, catalog.Query{Where: `submitter == "lab-a"`, Statuses: ledger.LiveStatuses}, 1))
	if !slices.Equal(all.Numbers, []ledger.Number{first.Number, second.Number}) || len(all.Views) != 1 {
		t.Errorf("a recall selects %v and describes %d, want both and 1", all.Numbers, len(all.Views))
	}
	if claims := must(admin.Replayed.ClaimsOn(f.ctx, []digest.Digest{second.SHA256})); len(claims[second.SHA256]) != 1 {
		t.Errorf("the claims on a table are %v, want one", claims)
	}
}

func TestAnOutcomeNeverContradictsTheReceipt(t *testing.T) {
	f := newFixture(t, 2)
	table, successor := f.submit(), f.submit()
	must(f.approve("reviewer-1", successor))
	must(f.approve("reviewer-2", successor))
	reviewer := f.as("reviewer-1")
	for _, step := range []struct {
		name  string
		write write
	}{
		{"reject", func() (client.Receipt, error) {
			return reviewer.Review(f.ctx, table, events.Review{Reason: "synthetic"}, nil)
		}},
		{"first approval", func() (client.Receipt, error) { return f.approve("reviewer-1", table) }},
		{"second approval", func() (client.Receipt, error) { return f.approve("reviewer-2", table) }},
		{"dispute", func() (client.Receipt, error) {
			return reviewer.Lifecycle.Dispute(f.ctx, table, events.Dispute{Reason: "synthetic"})
		}},
		{"first vote to supersede", func() (client.Receipt, error) {
			return reviewer.Lifecycle.Supersede(f.ctx, table, successor, events.Supersede{Reason: "synthetic"})
		}},
		{"withdraw", func() (client.Receipt, error) { return f.withdraw(events.BanBytes, table) }},
		{"repeat", func() (client.Receipt, error) { return f.withdraw(events.BanBytes, table) }},
		{"reinstate", func() (client.Receipt, error) { return f.reinstate(table) }},
	} {
		before := *f.found(table).View
		receipt := must(step.write())
		want := f.found(table).View
		lies := []func(*catalog.Found){
			func(found *catalog.Found) { found.View = &before },
			func(found *catalog.Found) { found.View = nil },
		}
		for _, status := range ledger.Statuses {
			if step.name != "dispute" || !status.IsLive() { // a dispute says only that the table is live
				lies = append(lies, func(found *catalog.Found) { found.View.Status = status })
			}
		}
		for i, lie := range lies {
			fpmtest.Alter(f.liar, wire.Find, lie)
			got := must(reviewer.Lifecycle.Outcome(f.ctx, receipt, idOf(table)))
			if got.Standing() != want.Standing() || len(got.Reviews) != len(want.Reviews) || got.Disputed != want.Disputed {
				t.Errorf("%s, lie %d: the outcome is %q, want %q", step.name, i, got.Standing(), want.Standing())
			}
		}
		f.liar.Reset()
	}
}
