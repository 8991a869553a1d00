package ledger_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
)

func (a *archive) itself() events.Subject {
	return events.About(events.AboutArchive, a.state.Archive().ID)
}

func (a *archive) size() int64 { return a.state.Tree.Size() }

func (a *archive) settings(by string, settings events.Settings) *events.Event {
	return a.draft(by, events.Predicate{Settings: &settings}, a.itself())
}

func (a *archive) member(by string, member events.Member) *events.Event {
	return a.draft(by, events.Predicate{Member: &member}, member.Subjects()...)
}

// person is a member whose name is also their organisation and their key.
func person(name string, roles ...events.Role) events.Member {
	return events.Member{Name: name, Org: name, Roles: roles, Keys: []events.PublicKey{events.PublicKey(name)}}
}

// changeKey retires a member's key, and revokes it too unless from is 0.
func (a *archive) changeKey(by, member string, from int64, keep ...int64) *events.Event {
	change := &events.KeyChange{Member: member, From: from, Keep: keep, Reason: "stolen"}
	return a.draft(by, events.Predicate{Key: change}, events.KeySubjects(events.PublicKey(member))...)
}

func (a *archive) confirm(by string, indexes ...int64) *events.Event {
	return a.draft(by, events.Predicate{Confirm: &events.Confirm{Events: indexes, Reason: "sound"}}, a.itself())
}

func (a *archive) dispute(by string, dispute events.Dispute) *events.Event {
	dispute.Reason += "in doubt"
	return a.draft(by, events.Predicate{Dispute: &dispute}, a.about(1)...)
}

func (a *archive) attest(by string) *events.Event {
	attest := &events.Attest{System: "synthetic"}
	return a.draft(by, events.Predicate{Attest: attest}, attest.Subjects()...)
}

func (a *archive) spec(by string, memory float64) *events.Event {
	spec := &events.Spec{ID: "synthetic", Name: "Synthetic", Sources: "made up", MemoryGB: memory}
	return a.draft(by, events.Predicate{Spec: spec}, spec.Subjects()...)
}

func (a *archive) policy(by, source string) *events.Event {
	policy := &events.Policy{Name: "house", Source: []byte(source)}
	return a.draft(by, events.Predicate{Policy: policy}, events.About(events.AboutPolicy, hash(source)))
}

func (a *archive) redact(by string, table int) *events.Event {
	predicate := events.Predicate{Redact: &events.Redact{Reason: "private"}}
	return a.draft(by, predicate, events.About(events.AboutFile, hash(events.RoleTable, table)))
}

func (a *archive) imports(table int, imported events.Import) *events.Event {
	event := a.submission("admin", table, 0)
	event.Submit.Import = &imported
	if imported.IsReviewed() {
		imported.Files = 1
		event.Subjects = append(event.Subjects, file(events.RoleRecord, table))
	}
	return event
}

// scene is an archive under the newest rules, in which submission 1 is table 0 from lab-a.
type scene struct {
	*archive
	t *testing.T
}

func withScene(t *testing.T, use func(scene)) {
	withArchive(t, 1, func(a *archive) {
		must(t, a.send(a.upgrade()), a.submit("lab-a", 0, 0))
		use(scene{archive: a, t: t})
	})
}

// log sends an event that must be taken, and returns its index.
func (s scene) log(event *events.Event) int64 {
	s.t.Helper()
	index := s.size()
	must(s.t, s.send(event))
	return index
}

// addReviewed submits a table as lab-b, has it approved and returns its number.
func (s scene) addReviewed(table int, tier events.Tier) int {
	s.log(s.submission("lab-b", table, 0))
	n := int(s.state.Archive().Submissions)
	s.log(s.review("r1", n, string(tier)))
	return n
}

// addThief enrols an admin whose key will be revoked, and returns the index of their first event.
func (s scene) addThief() int64 { return s.log(s.member("admin", person("thief", events.Admin))) + 1 }

// refusals makes, for each code, an event that is refused with it.
var refusals = map[fault.Code]func(s scene) *events.Event{
	ledger.CodeOtherArchive: func(s scene) *events.Event {
		event := s.attest("lab-a")
		event.Archive = hash("other")
		return event
	},
	ledger.CodeExpired: func(s scene) *events.Event {
		event := s.attest("lab-a")
		s.now = event.Expires + 1
		return event
	},
	ledger.CodeOtherHistory: func(s scene) *events.Event {
		event := s.attest("lab-a")
		event.Seen.Root = hash("other")
		return event
	},
	ledger.CodeOtherTrustedRoot: func(s scene) *events.Event {
		event := s.attest("lab-a")
		event.Signer.Credential = events.Credential{Identity: events.Identity{Issuer: "issuer", Subject: "ci"}}
		event.Signer.Root = hash("other")
		return event
	},
	ledger.CodeNotRecoveryKey: func(s scene) *events.Event {
		heir := person("heir", events.Admin)
		heir.Recovery = true
		return s.member(events.RecoverySigner, heir)
	},
	ledger.CodeRetiredKey: func(s scene) *events.Event {
		s.log(s.changeKey("lab-a", "lab-a", 0))
		return s.attest("lab-a")
	},
	ledger.CodeSuspendedKey: func(s scene) *events.Event {
		from := s.addThief()
		s.log(s.member("thief", person("friend", events.Lab)))
		s.log(s.changeKey("admin", "thief", from))
		return s.attest("friend")
	},
	ledger.CodeUnknownKey: func(s scene) *events.Event { return s.attest("stranger") },
	ledger.CodeLacksRole:  func(s scene) *events.Event { return s.attest("r1") },
	ledger.CodeStale: func(s scene) *events.Event {
		held := s.submission("lab-a", 2, 0)
		s.log(s.policy("admin", "strict"))
		return held
	},
	ledger.CodeUnknownRules: func(s scene) *events.Event {
		event := s.upgrade()
		event.Upgrade.Rules++
		return event
	},
	ledger.CodeNoAdmissionVersion: func(s scene) *events.Event {
		event := s.submission("lab-a", 2, 0)
		event.Submit.AdmissionVersion = 0
		return event
	},

	ledger.CodeSecondGenesis: func(s scene) *events.Event {
		genesis := &events.Genesis{LogKey: events.PublicKey("log"), Org: "other", Quorum: 1, Rules: 1}
		predicate := events.Predicate{Genesis: genesis, Signer: s.upgrade().Signer}
		return &events.Event{Predicate: predicate, Subjects: events.KeySubjects(genesis.LogKey)}
	},
	ledger.CodeReservedName: func(s scene) *events.Event { return s.member("admin", person("Recovery Key")) },
	ledger.CodeNameTaken:    func(s scene) *events.Event { return s.member("admin", person("LAB-A")) },
	ledger.CodeKeyTaken: func(s scene) *events.Event {
		twin := person("r1")
		twin.Name = "twin"
		return s.member("admin", twin)
	},
	ledger.CodeSharedRecoveryKey: func(s scene) *events.Event {
		return s.settings("admin", events.Settings{RecoveryKey: events.PublicKey("r1")})
	},
	ledger.CodeNoTrustedRoot: func(s scene) *events.Event {
		ci := person("ci")
		ci.Identities = []events.Identity{{Issuer: "issuer", Subject: "ci"}}
		return s.member("admin", ci)
	},
	ledger.CodeNoSuchKey: func(s scene) *events.Event { return s.changeKey("admin", "stranger", 0) },
	ledger.CodeTooFewAdmins: func(s scene) *events.Event {
		return s.settings("admin", events.Settings{AdminThreshold: 2})
	},
	ledger.CodeOldLogKey: func(s scene) *events.Event {
		s.log(s.settings("admin", events.Settings{LogKey: events.PublicKey("next")}))
		return s.settings("admin", events.Settings{LogKey: events.PublicKey("log")})
	},
	ledger.CodePolicyNotInForce: func(s scene) *events.Event { return s.policy("admin", "") },
	ledger.CodeRedactedBytes: func(s scene) *events.Event {
		s.log(s.redact("admin", 0))
		return s.submission("lab-b", 0, 0)
	},

	ledger.CodeRevokesFromFuture: func(s scene) *events.Event { return s.changeKey("admin", "r1", s.size()+1) },
	ledger.CodeRevokesLastAdmin:  func(s scene) *events.Event { return s.changeKey("admin", "admin", s.size()) },
	ledger.CodeNotSuspended:      func(s scene) *events.Event { return s.confirm("admin", 1) },
	ledger.CodeUnsoundAdmin: func(s scene) *events.Event {
		from := s.addThief()
		s.log(s.member("thief", person("friend", events.Admin)))
		return s.changeKey("friend", "thief", from)
	},
	ledger.CodeNoSoundAdmin: func(s scene) *events.Event {
		return s.changeKey("heir", "admin", s.log(s.member("admin", person("heir", events.Admin))))
	},
	ledger.CodeConfirmsWhileRevoked: func(s scene) *events.Event {
		from := s.addThief()
		return s.changeKey("thief", "thief", from, s.log(s.member("thief", person("friend", events.Admin))))
	},

	ledger.CodeNoSuchSubmission: func(s scene) *events.Event {
		return s.withdraw("r1", events.BanBytes, events.About(events.AboutSubmission, hash("other")))
	},
	ledger.CodeNoSuchNumber: func(s scene) *events.Event {
		selection := events.Select([]int64{2})
		event := s.withdraw("r1", events.BanBytes, selection.Subjects()...)
		event.Withdraw.Selection = selection
		return event
	},
	ledger.CodeEnded: func(s scene) *events.Event {
		s.log(s.withdrawRows("r1", nil, 1))
		return s.review("r1", 1, "serving")
	},
	ledger.CodeReplaced: func(s scene) *events.Event {
		s.log(s.supersede("r1", 1, s.addReviewed(2, events.Serving)))
		return s.dispute("r1", events.Dispute{})
	},
	ledger.CodeBanned: func(s scene) *events.Event {
		s.log(s.withdrawRows("r1", nil, 1))
		return s.submission("lab-b", 1, 0)
	},
	ledger.CodeBannedAndReplaced: func(s scene) *events.Event {
		s.log(s.supersede("r1", 1, s.addReviewed(2, events.Serving)))
		return s.submission("lab-b", 0, 0)
	},
	ledger.CodeReviewedForOthers: func(s scene) *events.Event {
		s.log(s.review("r1", 1, "serving"))
		return s.submission("lab-b", 0, 0)
	},
	ledger.CodeRelabelled: func(s scene) *events.Event {
		event := s.submission("lab-b", 1, 0)
		event.Submit.Facts.Work = hash("other labels")
		return event
	},
	ledger.CodeOwnSource: func(s scene) *events.Event {
		event := s.submission("lab-a", 0, 0)
		event.Submit.Source = events.Source{Relation: events.Borrowed, Submission: s.state.Submission(1).ID}
		return event
	},
	ledger.CodeOthersAttestation: func(s scene) *events.Event {
		attestation := s.attest("lab-b")
		s.log(attestation)
		event := s.submission("lab-a", 2, 0)
		event.Submit.Attestation = attestation.ID
		return event
	},
	ledger.CodeSuspendedAttestation: func(s scene) *events.Event {
		mate := person("mate", events.Lab)
		mate.Org = orgs["lab-a"]
		s.log(s.member("admin", mate))
		attestation := s.attest("mate")
		s.log(s.changeKey("admin", "mate", s.log(attestation)))
		event := s.submission("lab-a", 2, 0)
		event.Submit.Attestation = attestation.ID
		return event
	},
	ledger.CodeImportNeedsOneAdmin: func(s scene) *events.Event {
		s.log(s.member("admin", person("second", events.Admin)))
		s.log(s.settings("admin", events.Settings{AdminThreshold: 2}))
		return s.imports(2, events.Import{})
	},
	ledger.CodeHistoryHitsClaim: func(s scene) *events.Event {
		return s.imports(1, events.Import{Ban: events.BanMeasurements, Reason: "wrong"})
	},

	ledger.CodeOwnOrganisation: func(s scene) *events.Event { return s.review("colleague", 1, "serving") },
	ledger.CodeRejectsReviewed: func(s scene) *events.Event {
		s.log(s.review("r1", 1, "serving"))
		return s.review("r2", 1, "reject")
	},
	ledger.CodeApprovesSecondClaim: func(s scene) *events.Event {
		s.log(s.submission("lab-b", 0, 0))
		s.log(s.review("r1", 1, "serving"))
		return s.review("r1", 2, "serving")
	},
	ledger.CodeTooManyDisputes: func(s scene) *events.Event {
		for i := range 16 {
			s.log(s.dispute("r1", events.Dispute{Reason: fmt.Sprint(i)}))
		}
		return s.dispute("r1", events.Dispute{})
	},
	ledger.CodeNoSuchDispute: func(s scene) *events.Event { return s.dispute("r1", events.Dispute{Resolves: 1}) },
	ledger.CodeNoSuchRow:     func(s scene) *events.Event { return s.withdrawRows("r1", events.RowList{4}, 1) },

	ledger.CodeLabCannotBan: func(s scene) *events.Event { return s.withdrawRows("lab-a", nil, 1) },
	ledger.CodeNothingToWithdraw: func(s scene) *events.Event {
		return s.withdraw("r1", events.BanNone, events.About(events.AboutTable, hash("other")))
	},
	ledger.CodeWeakensWithdrawal: func(s scene) *events.Event {
		s.log(s.withdrawRows("r1", nil, 1))
		return s.withdrawRows("colleague", events.RowList{1}, 1)
	},
	ledger.CodeSparesEnded: func(s scene) *events.Event {
		event := s.withdrawRows("r1", nil, 1)
		event.Withdraw.Spared = events.Select([]int64{1})
		return event
	},
	ledger.CodeBanHitsClaims: func(s scene) *events.Event {
		s.log(s.submission("lab-b", 0, 0))
		return s.withdrawRows("r1", nil, 1)
	},
	ledger.CodeNothingToReinstate: func(s scene) *events.Event { return s.reinstate("admin", 1) },
	ledger.CodeStillBanned: func(s scene) *events.Event {
		s.log(s.submission("lab-b", 0, 0))
		s.log(s.withdrawRows("r1", nil, 1, 2))
		return s.reinstate("admin", 2)
	},

	ledger.CodeHasSuccessor: func(s scene) *events.Event {
		s.log(s.supersede("r1", 1, s.addReviewed(2, events.Serving)))
		return s.supersede("r1", 1, s.addReviewed(4, events.Serving))
	},
	ledger.CodeSuccessorOfOtherKind: func(s scene) *events.Event {
		run := s.submission("lab-b", 2, 0)
		run.Subjects = []events.Subject{file(events.RoleRun, 2)}
		s.log(run)
		return s.supersede("r1", 1, 2)
	},
	ledger.CodeSuccessorUnreviewed: func(s scene) *events.Event {
		return s.supersede("r1", s.addReviewed(2, events.Serving), 1)
	},
	ledger.CodeSuccessorOfLowerTier: func(s scene) *events.Event {
		s.log(s.review("r1", 1, "serving"))
		return s.supersede("r1", 1, s.addReviewed(2, events.Development))
	},
	ledger.CodeCoverageLoss: func(s scene) *events.Event {
		event := s.supersede("r1", 1, s.addReviewed(2, events.Serving))
		event.Supersede.Coverage.Lost = 1
		return event
	},
	ledger.CodeSupersessionHitsClaim: func(s scene) *events.Event {
		successor := s.addReviewed(2, events.Serving)
		s.log(s.submission("lab-b", 0, 0))
		return s.supersede("r1", successor+1, successor)
	},
}

// Each code is reached, and comes with the details that its comment promises. In these cases the next step is always
// about submission 1, and a successor is submission 2.
func TestEachRefusalHasItsCodeAndDetails(t *testing.T) {
	source, err := os.ReadFile("refusals.go")
	must(t, err)
	declaration := regexp.MustCompile(`(?m)fault\.Code = "(.+?)"(?: +// (.+))?$`)
	declared := declaration.FindAllStringSubmatch(string(source), -1)
	if len(declared) <= len(refusals) {
		t.Fatalf("found %d codes for %d cases", len(declared), len(refusals))
	}
	for _, match := range declared {
		code, promised := fault.Code(match[1]), match[2]
		if code == ledger.CodeNeedsUpgrade {
			continue // it takes an older archive, as in withdraw_test.go
		}
		t.Run(string(code), func(t *testing.T) {
			if refusals[code] == nil {
				t.Fatal("no case in this file gives this code")
			}
			withScene(t, func(s scene) { s.checkRefusal(refusals[code](s), code, promised) })
		})
	}
}

func (s scene) checkRefusal(event *events.Event, code fault.Code, promised string) {
	err := s.send(event)
	if err == nil {
		s.t.Fatal("the event is taken")
	}
	got := fault.From(err, 0)
	if got.Kind != fault.Refused || got.Code != code || got.Hint != "" || strings.Contains(got.Message, "%!") {
		s.t.Fatalf("got %#v", got)
	}
	if names := strings.Join(slices.Sorted(maps.Keys(got.Details)), ", "); names != promised {
		s.t.Errorf("it has the details %q, and its comment says %q", names, promised)
	}
	for name, n := range map[string]ledger.Number{ledger.DetailRef: 1, ledger.DetailSuccessor: 2} {
		value, has := got.Details[name]
		if has && value != s.state.Submission(n).ID.Short() {
			s.t.Errorf("its %s is %s, which is not submission %d", name, value, n)
		}
	}
	if value, has := got.Details[ledger.DetailEvents]; has && value != fmt.Sprint(s.size()-1) {
		s.t.Errorf("it names the events %s, and not the last one", value)
	}
}
