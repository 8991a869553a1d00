package ledger_test

import (
	"errors"
	"slices"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
)

func (s scene) decide(event *events.Event) ledger.Change {
	s.t.Helper()
	_, err := event.Encode()
	must(s.t, err)
	change, err := s.state.Decide(event, s.now)
	must(s.t, err)
	return change
}

func (s scene) has(name string, role events.Role) bool {
	member, _ := s.state.Member(name)
	return member.Has(role)
}

// sound makes an event of each kind that the ledger takes in a scene where submission 2 is reviewed and 3 withdrawn,
// and where the event at index suspended waits to be confirmed.
func (s scene) sound(suspended int64) []*events.Event {
	return []*events.Event{
		s.member("admin", person("new", events.Lab)),
		s.attest("lab-a"),
		s.spec("admin", 80),
		s.changeKey("admin", "r2", 0),
		s.changeKey("r2", "r2", 0),
		s.settings("admin", events.Settings{Access: events.Public}),
		s.confirm("admin", suspended),
		s.redact("admin", 0),
		s.policy("admin", "strict"),
		s.submission("lab-a", 6, 0),
		s.review("r1", 1, "serving"),
		s.withdrawRows("r1", nil, 1),
		s.supersede("r1", 1, 2),
		s.reinstate("admin", 3),
		s.dispute("r1", events.Dispute{}),
	}
}

func TestMayNeedVotesAgreesWithTheRules(t *testing.T) {
	withScene(t, func(s scene) {
		s.addReviewed(2, events.Serving)
		s.log(s.withdrawRows("r1", nil, s.addReviewed(4, events.Serving)))
		from := s.addThief()
		s.log(s.changeKey("admin", "thief", s.log(s.member("thief", person("friend", events.Lab)))))
		s.log(s.member("admin", person("second", events.Admin)))
		s.log(s.settings("admin", events.Settings{AdminThreshold: 2}))

		// No log takes a second genesis or a login, and the scene is upgraded already.
		tried := []events.Kind{events.KindGenesis, events.KindLogin, events.KindUpgrade}
		for _, event := range s.sound(from) {
			tried = append(tried, event.Kind())
			isVote := s.decide(event).Motion != nil
			if isVote != ledger.MayNeedVotes(event) {
				t.Errorf("a %s event by %s is a vote: %v", event.Kind(), event.Signer.Member, isVote)
			}
		}
		for _, kind := range events.Kinds {
			if !slices.Contains(tried, kind) {
				t.Errorf("scene.sound has no %s event", kind)
			}
		}
		if !ledger.MayNeedVotes(s.upgrade()) {
			t.Error("an upgrade is an act of the admins")
		}
	})
}

func TestAnActWaitsForEnoughAdmins(t *testing.T) {
	withScene(t, func(s scene) {
		s.log(s.member("admin", person("second", events.Admin)))
		s.log(s.settings("admin", events.Settings{AdminThreshold: 2}))
		newcomer := person("new", events.Lab)

		first := s.log(s.member("admin", newcomer))
		if again := s.decide(s.member("admin", newcomer)); again.Repeats == nil || *again.Repeats != first {
			t.Errorf("one admin's second vote gives %+v", again)
		}
		const eightDays = 8 * 24 * 60 * 60 * 1000
		s.now += eightDays
		s.log(s.member("second", newcomer))
		if s.has("new", events.Lab) {
			t.Fatal("a lapsed vote has completed the act")
		}
		s.log(s.member("admin", newcomer))
		if !s.has("new", events.Lab) {
			t.Error("two open votes have not completed the act")
		}
	})
}

func TestSayingItAgainChangesNothing(t *testing.T) {
	for name, draft := range map[string]func(s scene) *events.Event{
		"attest":   func(s scene) *events.Event { return s.attest("lab-a") },
		"spec":     func(s scene) *events.Event { return s.spec("admin", 80) },
		"policy":   func(s scene) *events.Event { return s.policy("admin", "strict") },
		"redact":   func(s scene) *events.Event { return s.redact("admin", 0) },
		"settings": func(s scene) *events.Event { return s.settings("admin", events.Settings{Access: events.Public}) },
		"dispute":  func(s scene) *events.Event { return s.dispute("r1", events.Dispute{}) },
		"import":   func(s scene) *events.Event { return s.imports(2, events.Import{Admission: events.Serving}) },
		"history": func(s scene) *events.Event {
			return s.imports(2, events.Import{Ban: events.BanBytes, Reason: "old"})
		},
	} {
		withScene(t, func(s scene) {
			index := s.log(draft(s))
			if change := s.decide(draft(s)); change.Repeats == nil || *change.Repeats != index {
				t.Errorf("%s: the second event gives %+v", name, change)
			}
		})
	}
}

func TestARevocationTakesBackWhatItsKeyDid(t *testing.T) {
	withScene(t, func(s scene) {
		s.log(s.spec("admin", 80))
		s.log(s.policy("admin", "strict"))
		s.log(s.withdrawRows("r1", nil, 1))
		from := s.addThief()
		s.log(s.spec("thief", 1))
		s.log(s.policy("thief", "lax"))
		opening := s.log(s.settings("thief", events.Settings{Access: events.Public, TrustedRoot: []byte("false")}))
		s.log(s.reinstate("thief", 1))
		s.log(s.submission("lab-b", 1, 0))

		revocation := s.changeKey("admin", "thief", from)
		planned, err := ledger.DryRunChange(s.state, revocation, s.size())
		if err != nil || len(planned.Submissions) != 2 || planned.Archive.Public {
			t.Errorf("the dry run gives %+v, %v", planned, err)
		}
		s.log(revocation)

		spec, _ := s.state.Spec("synthetic")
		policy, _ := s.state.Policy("house")
		archive := s.state.Archive()
		if spec.MemoryGB != 80 || policy.SHA256 != hash("strict") || archive.Public || !archive.TrustedRoot.IsZero() {
			t.Errorf("afterwards there are %+v, %+v and %+v", spec, policy, archive)
		}
		if banned, copied := s.standing(1), s.standing(2); banned.Ban != events.BanMeasurements || copied.Status.IsLive() {
			t.Errorf("the table has the ban %q, and its copy is %s", banned.Ban, copied.Status)
		}
		s.log(s.confirm("admin", opening))
		if !s.state.Archive().Public {
			t.Error("the confirmed settings are not in force")
		}
	})
}

func TestTheRecoveryKeyLeavesOneAdmin(t *testing.T) {
	withScene(t, func(s scene) {
		s.log(s.settings("admin", events.Settings{RecoveryKey: events.PublicKey(events.RecoverySigner)}))
		heir := person("heir", events.Admin)
		heir.Recovery = true
		recovery := s.log(s.member(events.RecoverySigner, heir))
		s.log(s.changeKey("heir", "admin", recovery))
		if s.has("admin", events.Admin) || !s.has("heir", events.Admin) || !s.has("r1", events.Reviewer) {
			t.Errorf("the members are %+v", s.state.Members())
		}
	})
}

func TestADisputeEndsByItsAuthorOrAnIndependentReviewer(t *testing.T) {
	withScene(t, func(s scene) {
		own := s.log(s.dispute("colleague", events.Dispute{}))
		other := s.log(s.dispute("r1", events.Dispute{Rows: events.RowList{3}}))
		refused(t, s.send(s.dispute("colleague", events.Dispute{Resolves: other})), "own organisation")
		s.log(s.dispute("colleague", events.Dispute{Resolves: own}))
		resolution := s.log(s.dispute("r2", events.Dispute{Resolves: other}))
		if open := s.standing(1).Disputes; len(open) != 0 {
			t.Fatalf("still open: %+v", open)
		}
		s.log(s.changeKey("admin", "r2", resolution))
		if open := s.standing(1).Disputes; len(open) != 1 || open[0].Index != other {
			t.Errorf("after its resolver's key is revoked, the open disputes are %+v", open)
		}
	})
}

func TestAnImportStandsAsItDidElsewhere(t *testing.T) {
	withScene(t, func(s scene) {
		reviewed := s.imports(2, events.Import{Admission: events.Serving})
		s.log(reviewed)
		if got := s.standing(2); !got.Current || got.Record() != hash(events.RoleRecord, 2) {
			t.Errorf("the reviewed import has %+v", got)
		}
		s.log(s.imports(4, events.Import{Ban: events.BanBytes, Reason: "old", Superseded: true, Successor: reviewed.ID}))
		if got := s.standing(3); got.Status != ledger.Superseded || got.Successor != 2 {
			t.Errorf("the imported history has %+v", got)
		}
	})
}

func TestADryRunOfASubmissionGivesTheLedgersVerdict(t *testing.T) {
	withScene(t, func(s scene) {
		s.log(s.review("r1", 1, "serving"))
		s.log(s.withdrawRows("r1", nil, s.addReviewed(2, events.Serving)))
		history := events.Import{Ban: events.BanMeasurements, Reason: "wrong"}
		for name, c := range map[string]struct {
			event  *events.Event
			signer string
			want   fault.Code
		}{
			"new":                 {event: s.submission("lab-b", 4, 0), signer: "lab-b"},
			"a repeat":            {event: s.submission("lab-a", 0, 0), signer: "lab-a"},
			"another's":           {event: s.submission("lab-b", 0, 0), signer: "lab-b", want: ledger.CodeReviewedForOthers},
			"perhaps another's":   {event: s.submission("lab-b", 0, 0)},
			"banned for everyone": {event: s.submission("lab-b", 3, 0), want: ledger.CodeBanned},
			"history of a claim":  {event: s.imports(0, history), signer: "admin"},
			"history of a copy":   {event: s.imports(1, history), signer: "admin", want: ledger.CodeHistoryHitsClaim},
		} {
			signer, _ := s.state.Member(c.signer)
			err := ledger.DryRunSubmit(s.state, c.event, signer)
			if (c.want == "" && err != nil) || (c.want != "" && !errors.Is(err, &fault.Error{Code: c.want})) {
				t.Errorf("%s: got %v, want the code %q", name, err, c.want)
			}
		}
	})
}

func TestASubmissionAwaitsOnlyThoseWhoMayStillJudgeIt(t *testing.T) {
	withArchive(t, 2, func(a *archive) {
		must(t, a.submit("lab-a", 0, 0), a.send(a.review("r1", 1, "serving")))
		for name, want := range map[string]bool{"r1": false, "r2": true, "colleague": false} {
			reviewer, _ := a.state.Member(name)
			if got := ledger.Awaits(a.state, a.state.Submission(1), reviewer); got != want {
				t.Errorf("it awaits %s: %v", name, got)
			}
		}
	})
}

func TestTimeGoesBackOnlyForASignerWhoSawTheWholeLog(t *testing.T) {
	const signed, last = 1000, 5000
	event := &events.Event{}
	event.Seen.Size = 7
	event.Expires = signed + events.Lifetime.Milliseconds()
	for _, c := range []struct{ rules, index, want int64 }{{2, 7, signed}, {2, 8, last}, {1, 7, last}} {
		if got := ledger.EarliestTime(ledger.Archive{Rules: c.rules}, event, c.index, last); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
