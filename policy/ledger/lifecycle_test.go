package ledger_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
)

// trial takes the same random steps in the model and in the ledger.
type trial struct {
	t        *rapid.T
	m        *model
	a        *archive
	accepted map[string]int
	past     map[int64][]string
}

func (x *trial) pick(options ...string) string { return rapid.SampledFrom(options).Draw(x.t, "choice") }

func (x *trial) claims(least, most int) (numbers []int, chosen []*claim) {
	if len(x.m.claims) < 2 {
		x.t.Skip()
	}
	numbers = rapid.SliceOfNDistinct(rapid.IntRange(1, len(x.m.claims)), least, most, rapid.ID).Draw(x.t, "claims")
	for _, n := range numbers {
		chosen = append(chosen, x.m.claims[n-1])
	}
	return numbers, chosen
}

func (x *trial) agree(action string, allowed bool, err error) {
	if allowed != (err == nil) {
		x.t.Fatalf("%s: the model allows it: %v; the ledger says: %v", action, allowed, err)
	}
	if allowed {
		x.accepted[action]++
	}
}

func (x *trial) submit(t *rapid.T) {
	lab := x.pick("lab-a", "lab-b", "lab-a", "r1")
	table, sidecar := rapid.IntRange(0, 5).Draw(t, "table"), rapid.IntRange(0, 1).Draw(t, "sidecar")
	x.agree("submit", x.m.submit(lab, table, sidecar), x.a.submit(lab, table, sidecar))
}

func (x *trial) review(*rapid.T) {
	n, c := x.claims(1, 1)
	by, word := x.pick("r1", "r2", "r4", "colleague", "lab-b"), x.pick("serving", "serving", "development", "reject")
	x.agree("review", x.m.review(by, c[0], word), x.a.send(x.a.review(by, n[0], word)))
}

func (x *trial) supersede(*rapid.T) {
	n, c := x.claims(2, 2)
	by := x.pick("r1", "r2", "colleague", "admin")
	x.agree("supersede", x.m.supersede(by, c[0], c[1]), x.a.send(x.a.supersede(by, n[0], n[1])))
}

func (x *trial) withdraw(t *rapid.T) {
	n, c := x.claims(1, 2)
	by, ban := x.pick("r1", "lab-a", "lab-b", "admin"), rapid.SampledFrom(events.Bans).Draw(t, "ban")
	x.agree("withdraw", x.m.withdraw(by, c, ban, nil), x.a.send(x.a.withdraw(by, ban, x.a.about(n...)...)))
}

func (x *trial) withdrawRows(t *rapid.T) {
	n, c := x.claims(1, 1)
	by := x.pick("r3", "colleague", "lab-a", "lab-b")
	rows := rapid.SampledFrom([]events.RowList{nil, {1}, {2}, {1, 2}}).Draw(t, "rows")
	action := "withdraw rows"
	if !c[0].live() {
		action = "withdraw again"
	}
	x.agree(action, x.m.withdraw(by, c, events.BanMeasurements, rows), x.a.send(x.a.withdrawRows(by, rows, n...)))
}

func (x *trial) reinstate(*rapid.T) {
	n, c := x.claims(1, 2)
	by := x.pick("admin", "admin", "r1")
	x.agree("reinstate", x.m.reinstate(by, c), x.a.send(x.a.reinstate(by, n...)))
}

func (x *trial) setRole(*rapid.T) {
	by, name := x.pick("admin", "deputy", "deputy", "third"), x.pick("r1", "r2", "r4", "r4", "third")
	role := events.Role(x.pick("reviewer", "reviewer", "reviewer", "auditor"))
	if name == "third" && role == events.Reviewer {
		role = events.Admin
	}
	predicate, subject := memberEvent(name, role)
	x.agree("member", x.m.setRole(by, name, role), x.a.do(by, predicate, subject))
}

// revoke plays the first release, too: before the upgrade, only that could log a revocation.
func (x *trial) revoke(t *rapid.T) {
	name, from := x.pick("deputy", "third"), rapid.Int64Range(1, x.m.index).Draw(t, "from")
	if earlier, revoked := x.m.revoked[name]; (revoked && earlier <= from) || len(x.m.grants) < firstGrants+3 {
		t.Skip()
	}
	predicate := events.Predicate{Key: &events.KeyChange{Member: name, From: from, Reason: "stolen"}}
	event := x.a.draft("admin", predicate, events.KeySubjects(events.PublicKey(name))...)
	x.agree("revoke", x.m.upgraded, x.a.send(event))
	if !x.m.upgraded {
		x.agree("revoke under rules 1", true, x.a.replay(event))
	}
	x.m.reconsiders = true
	x.m.revoke(name, from)
}

func (x *trial) upgrade(*rapid.T) {
	x.m.reconsiders = true
	x.m.upgrade()
	x.agree("upgrade", true, x.a.send(x.a.upgrade()))
}

func (x *trial) confirm(t *rapid.T) {
	g := rapid.SampledFrom(x.m.grants[min(firstGrants, len(x.m.grants)-1):]).Draw(t, "grant")
	predicate := events.Predicate{Confirm: &events.Confirm{Events: events.Indexes{g.index}, Reason: "sound"}}
	x.m.reconsiders = true
	x.agree("confirm", x.m.confirm(g), x.a.do("admin", predicate, events.About(events.AboutArchive, x.a.state.Archive().ID)))
}

func (x *trial) compare(t *rapid.T) {
	size := x.a.state.Tree.Size()
	x.m.index, x.m.reconsiders, x.past[size] = size, false, x.m.describe()
	if got := x.a.describe(size); !slices.Equal(got, x.past[size]) {
		t.Fatalf("the ledger has\n%s\nand the model\n%s", strings.Join(got, "\n"), strings.Join(x.past[size], "\n"))
	}
	for _, name := range []string{"r1", "r2", "r4", "third"} {
		if member, _ := x.a.state.Member(name); !slices.Equal(member.Roles, []events.Role{x.m.roleAt(name, size)}) {
			t.Fatalf("%s has the roles %v, and in the model %s", name, member.Roles, x.m.roleAt(name, size))
		}
	}
}

// firstGrants is how many of the model's grants set the archive up.
const firstGrants = 7

func newTrial(t *rapid.T, a *archive, quorum int, accepted map[string]int) *trial {
	m := &model{quorum: quorum, revoked: map[string]int64{}}
	for _, name := range []string{"colleague", "r1", "r2"} {
		member, _ := a.state.Member(name)
		m.grants = append(m.grants, &grant{index: member.Changes[0].Index, by: "admin", name: name, role: events.Reviewer})
	}
	for _, g := range []*grant{
		{name: "r3", role: events.Reviewer}, {name: "r4", role: events.Auditor},
		{name: "deputy", role: events.Admin}, {name: "third", role: events.Auditor},
	} {
		g.index, g.by = a.state.Tree.Size(), "admin"
		if err := a.setMember(g.name, g.role); err != nil {
			t.Fatal(err)
		}
		m.grants = append(m.grants, g)
	}
	return &trial{t: t, m: m, a: a, accepted: accepted, past: map[int64][]string{}}
}

func TestLifecycleAgreesWithModel(outer *testing.T) {
	accepted := map[string]int{}
	rapid.Check(outer, func(t *rapid.T) {
		quorum := rapid.IntRange(1, 2).Draw(t, "quorum")
		withArchive(outer, quorum, func(a *archive) {
			x := newTrial(t, a, quorum, accepted)
			t.Repeat(map[string]func(*rapid.T){
				"":       x.compare,
				"submit": x.submit, "submit more": x.submit,
				"review": x.review, "review more": x.review, "review yet more": x.review, "review the most": x.review,
				"supersede": x.supersede, "supersede more": x.supersede,
				"withdraw": x.withdraw, "withdraw rows": x.withdrawRows, "reinstate": x.reinstate,
				"set a role": x.setRole, "set more roles": x.setRole,
				"revoke": x.revoke, "confirm": x.confirm, "upgrade": x.upgrade,
			})
			for size, want := range x.past {
				if got := a.describe(size); !slices.Equal(got, want) {
					t.Fatalf("at size %d the answer is now %v, and was %v", size, got, want)
				}
			}
			if a.state.Archive().Rules == ledger.Version && a.state.Suspended() != nil {
				accepted["a trial that ends with suspended grants"]++
			}
		})
	})
	for _, action := range []string{
		"submit", "review", "withdraw", "withdraw rows", "withdraw again", "supersede", "reinstate",
		"revoke", "revoke under rules 1", "confirm", "upgrade", "a trial that ends with suspended grants",
	} {
		if accepted[action] < 20 {
			outer.Errorf("%q succeeded only %d times, so the test says little", action, accepted[action])
		}
	}
}
