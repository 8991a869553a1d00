package ledger_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store/merkle"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.steps": "120", "rapid.nofailfile": "true"} {
		synthetic.Must(0, flag.Set(name, value))
	}
	os.Exit(m.Run())
}

// archive is the rules on the real projections. Keys are just names: the ledger checks no signatures.
type archive struct {
	state *projections.State
	now   int64
}

func withArchive(t *testing.T, quorum int, use func(*archive)) {
	db := synthetic.Must(kv.Open(filepath.Join(t.TempDir(), "db"), "test"))
	defer db.Close()
	synthetic.Must(0, db.Update(func(tx *kv.Tx) error {
		a := &archive{state: projections.Open(tx)}
		genesis := &events.Genesis{LogKey: events.PublicKey("log"), Org: "admin", Quorum: int64(quorum), Rules: 1}
		must(t, a.do("admin", events.Predicate{Genesis: genesis}, events.KeySubjects(genesis.LogKey)...))
		for _, name := range []string{"lab-a", "lab-b"} {
			must(t, a.setMember(name, events.Lab))
		}
		for _, name := range []string{"colleague", "r1", "r2"} {
			must(t, a.setMember(name, events.Reviewer))
		}
		use(a)
		return nil
	}))
}

func (a *archive) draft(by string, predicate events.Predicate, subjects ...events.Subject) *events.Event {
	a.now++
	event := &events.Event{Predicate: predicate, Subjects: subjects}
	event.Signer = events.Signer{Member: by, Credential: events.Credential{Key: events.PublicKey(by)}}
	if size := a.state.Tree.Size(); size > 0 {
		root, _ := a.state.Root(size)
		if stated := event.StatedAdmission(); stated != nil && a.state.Archive().Rules > 1 {
			*stated = 2
		}
		event.Archive, event.Seen, event.Expires = a.state.Archive().ID, events.Seen{Size: size, Root: root}, a.now+1000
	}
	return event
}

func (a *archive) send(event *events.Event) error {
	if _, err := event.Encode(); err != nil {
		return err
	}
	change, err := a.state.Decide(event, a.now)
	if err == nil && change.Repeats == nil {
		a.state.Record(event, merkle.Leaf{Event: event.ID, Time: a.now}, change)
	}
	return err
}

func (a *archive) do(by string, predicate events.Predicate, subjects ...events.Subject) error {
	return a.send(a.draft(by, predicate, subjects...))
}

func memberEvent(name string, roles ...events.Role) (events.Predicate, events.Subject) {
	key := events.PublicKey(name)
	member := &events.Member{Name: name, Org: orgs[name], Roles: roles, Keys: []events.PublicKey{key}}
	return events.Predicate{Member: member}, events.KeySubjects(key)[0]
}

func (a *archive) setMember(name string, roles ...events.Role) error {
	predicate, subject := memberEvent(name, roles...)
	return a.do("admin", predicate, subject)
}

func hash(parts ...any) digest.Digest { return digest.Of(fmt.Append(nil, parts...)) }

func file(role string, n int) events.Subject {
	return events.Subject{
		Name:        role,
		Digest:      events.Digests{SHA256: hash(role, n), BLAKE3: hash(n)},
		Annotations: events.Annotations{Role: role},
	}
}

func (a *archive) submission(lab string, table, sidecar int) *events.Event {
	facts := events.Facts{
		Configuration: hash("configuration", table%2), Fingerprint: hash("measurements", table/2),
		Identity: []byte("{}"), Origin: []byte("{}"), Rows: events.Rows{Decode: 3},
	}
	predicate := events.Predicate{Submit: &events.Submit{Facts: facts}}
	return a.draft(lab, predicate, file(events.RoleTable, table), file(events.RoleSidecar, sidecar))
}

func (a *archive) submit(lab string, table, sidecar int) error {
	return a.send(a.submission(lab, table, sidecar))
}

func (a *archive) about(numbers ...int) (subjects []events.Subject) {
	for _, n := range numbers {
		submission := a.state.Submission(ledger.Number(n))
		subjects = append(subjects, submission.Subject())
	}
	return subjects
}

func (a *archive) review(by string, n int, verdict string) *events.Event {
	if verdict == "reject" {
		return a.draft(by, events.Predicate{Review: &events.Review{}}, a.about(n)...)
	}
	approval := &events.Review{Approve: true, Admission: events.Tier(verdict)}
	return a.draft(by, events.Predicate{Review: approval}, append(a.about(n), file(events.RoleRecord, 0))...)
}

func (a *archive) withdraw(by string, ban events.Ban, subjects ...events.Subject) *events.Event {
	return a.draft(by, events.Predicate{Withdraw: &events.Withdraw{Ban: ban, Reason: fmt.Sprint("cause ", a.now)}}, subjects...)
}

func (a *archive) reinstate(by string, numbers ...int) *events.Event {
	return a.draft(by, events.Predicate{Reinstate: &events.Reinstate{Reason: "a mistake"}}, a.about(numbers...)...)
}

func (a *archive) supersede(by string, old, successor int) *events.Event {
	return a.draft(by, events.Predicate{Supersede: &events.Supersede{Reason: "better"}},
		a.about(old)[0], events.About(events.AboutSuccessor, a.about(successor)[0].Digest.SHA256))
}

func (a *archive) describe(size int64) (lines []string) {
	sets := map[int]string{}
	for n := range a.state.Archive().Submissions {
		s, made := a.state.SubmissionAt(n+1, size)
		if !made {
			break
		}
		standing := s.Standing
		lines = append(lines, fmt.Sprint(standing.Status, " current=", standing.Current,
			" serving=", standing.Status == ledger.Reviewed && standing.Tier == events.Serving, " successor=", standing.Successor,
			" ban=", standing.Ban, standing.BadRows, " by ", standing.EndedBy))
		if source, listed := a.state.SourceOf(s, size); listed {
			table := slices.IndexFunc([]int{0, 1, 2, 3, 4, 5}, func(t int) bool { return hash(events.RoleTable, t) == source.Table })
			if source.Reviewed {
				sets[table] += "REVIEWED"
			} else {
				sets[table] += "WITHDRAWN"
			}
		}
	}
	return append(lines, fmt.Sprint(sets))
}

func TestRefusals(t *testing.T) {
	ok := func(err error) { synthetic.Must(0, err) }
	for name, c := range map[string]struct {
		event func(a *archive) *events.Event
		want  string
	}{
		"another archive": {func(a *archive) *events.Event {
			e := a.review("r1", 1, "serving")
			e.Archive = hash("other")
			return e
		}, "is for archive"},
		"expired": {func(a *archive) *events.Event {
			e := a.review("r1", 1, "serving")
			a.now = e.Expires + 1
			return e
		}, "expired"},
		"another history": {func(a *archive) *events.Event {
			e := a.review("r1", 1, "serving")
			e.Seen.Root[0]++
			return e
		}, "no prefix"},
		"a future checkpoint": {func(a *archive) *events.Event {
			e := a.review("r1", 1, "serving")
			e.Seen.Size++
			return e
		}, "no prefix"},
		"another member's name": {func(a *archive) *events.Event {
			e := a.review("lab-b", 1, "serving")
			e.Signer.Member = "r1"
			return e
		}, "unknown key"},
		"a verdict that its author has since changed": {func(a *archive) *events.Event {
			held := a.review("r1", 1, "serving")
			ok(a.send(a.review("r1", 1, "reject")))
			return held
		}, "stale"},
		"an approval from before a reinstatement": {func(a *archive) *events.Event {
			held := a.review("r1", 1, "serving")
			ok(a.send(a.withdraw("r2", events.BanBytes, a.about(1)...)))
			ok(a.send(a.reinstate("admin", 1)))
			return held
		}, "stale"},
		"a withdrawal from before a reinstatement": {func(a *archive) *events.Event {
			held := a.withdraw("r1", events.BanBytes, a.about(1)...)
			ok(a.send(a.withdraw("r2", events.BanBytes, a.about(1)...)))
			ok(a.send(a.reinstate("admin", 1)))
			return held
		}, "stale"},
		"a reinstatement from before the withdrawal": {func(a *archive) *events.Event {
			held := a.reinstate("admin", 1)
			ok(a.send(a.withdraw("r2", events.BanBytes, a.about(1)...)))
			return held
		}, "stale"},
		"a grant from before a removal": {func(a *archive) *events.Event {
			predicate, subject := memberEvent("r1", events.Admin)
			held := a.draft("admin", predicate, subject)
			ok(a.setMember("r1"))
			return held
		}, "stale"},
		"the last admin leaves": {func(a *archive) *events.Event {
			predicate, subject := memberEvent("admin", events.Lab)
			return a.draft("admin", predicate, subject)
		}, "leave 0 admins"},
		"one key for two members": {func(a *archive) *events.Event {
			predicate, subject := memberEvent("r1", events.Reviewer)
			predicate.Member.Name = "r1 again"
			return a.draft("admin", predicate, subject)
		}, "belongs to the member r1"},
		"the same organisation in other letters": {func(a *archive) *events.Event {
			predicate, subject := memberEvent("r1", events.Reviewer)
			predicate.Member.Org = "A"
			ok(a.do("admin", predicate, subject))
			return a.review("r1", 1, "serving")
		}, "own organisation"},
		"a submitter who has moved and become a reviewer": {func(a *archive) *events.Event {
			predicate, subject := memberEvent("lab-a", events.Reviewer)
			predicate.Member.Org = "elsewhere"
			ok(a.do("admin", predicate, subject))
			return a.review("lab-a", 1, "serving")
		}, "own organisation"},
		"a digest ban that hits a live claim": {func(a *archive) *events.Event {
			return a.withdraw("r1", events.BanBytes, events.About(events.AboutTable, hash(events.RoleTable, 0)))
		}, "would also hit"},
		"a lab bans a digest": {func(a *archive) *events.Event {
			return a.withdraw("lab-a", events.BanBytes, events.About(events.AboutTable, hash("x")))
		}, "reviewer role"},
	} {
		t.Run(name, func(t *testing.T) {
			withArchive(t, 1, func(a *archive) {
				ok(a.submit("lab-a", 0, 0))
				if err := a.send(c.event(a)); err == nil || !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %v, want a refusal with %q", err, c.want)
				}
			})
		})
	}
}
