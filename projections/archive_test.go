package projections_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/merkle"
)

// archive folds synthetic events, unsigned and with no files behind them, under the ledger's real rules.
type archive struct {
	*projections.State
	t   *testing.T
	now int64
}

// withArchive starts with an admin, three labs and a reviewer, at the indexes 0 to 4. Each is their own organisation.
func withArchive(t *testing.T, use func(*archive)) {
	t.Helper()
	db, err := kv.Open(filepath.Join(t.TempDir(), "db"), projections.Layout)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	err = db.Update(func(tx *kv.Tx) error {
		a := &archive{State: projections.Open(tx), t: t}
		logKey := events.PublicKey("log")
		genesis := &events.Genesis{LogKey: logKey, Org: "admin", Quorum: 1, Rules: 2}
		a.do("admin", events.Predicate{Genesis: genesis}, events.KeySubjects(logKey)...)
		for _, name := range []string{"lab-a", "lab-b", "lab-c"} {
			a.enrol(name, events.Lab)
		}
		a.enrol("reviewer", events.Reviewer)
		use(a)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func (a *archive) size() int64 { return a.Tree.Size() }

func (a *archive) draft(by string, predicate events.Predicate, subjects ...events.Subject) *events.Event {
	a.t.Helper()
	a.now++
	event := &events.Event{Predicate: predicate, Subjects: subjects}
	event.Signer = events.Signer{Member: by, Credential: events.Credential{Key: events.PublicKey(by)}}
	if a.size() > 0 {
		root, _ := a.Root(a.size())
		event.Archive = a.Archive().ID
		event.Seen = events.Seen{Size: a.size(), Root: root}
		event.Expires = a.now + 1000
	}
	if _, err := event.Encode(); err != nil {
		a.t.Fatalf("event %d is malformed: %v", a.size(), err)
	}
	return event
}

func (a *archive) entryOf(event *events.Event) merkle.Entry {
	return merkle.Entry{Index: a.size(), Leaf: merkle.Leaf{Event: event.ID, Time: a.now}}
}

func (a *archive) do(by string, predicate events.Predicate, subjects ...events.Subject) *events.Event {
	a.t.Helper()
	event := a.draft(by, predicate, subjects...)
	if err := a.Replay(a.entryOf(event), event); err != nil {
		a.t.Fatal(err)
	}
	return event
}

func (a *archive) enrol(name string, role events.Role) {
	a.t.Helper()
	key := events.PublicKey(name)
	member := &events.Member{Name: name, Org: name, Roles: []events.Role{role}, Keys: []events.PublicKey{key}}
	a.do("admin", events.Predicate{Member: member}, events.KeySubjects(key)...)
}

func hash(parts ...any) digest.Digest { return digest.Of(fmt.Appendln(nil, parts...)) }

func file(role string, seed int) events.Subject {
	return events.Subject{
		Name:        role,
		Digest:      events.Digests{SHA256: hash(role, seed), BLAKE3: hash(seed)},
		Annotations: events.Annotations{Role: role, Size: 100},
	}
}

// made describes a synthetic table. The same seed gives the same digest and measurements.
type made struct {
	seed          int
	model, system string
	pace          int64
	attestation   digest.Digest
}

func tableDigest(seed int) digest.Digest { return hash(events.RoleTable, seed) }

func (a *archive) submit(lab string, m made) ledger.Number {
	a.t.Helper()
	facts := events.Facts{
		Configuration: hash(m.model, m.system),
		Work:          hash("work", m.model, m.system),
		Fingerprint:   hash("measurements", m.seed),
		Identity:      fmt.Appendf(nil, `{"model_path":%q,"system":%q}`, m.model, m.system),
		Origin:        []byte("{}"),
		Pace:          m.pace,
		Rows:          events.Rows{Decode: 3},
	}
	submit := &events.Submit{AdmissionVersion: 2, Facts: facts, Attestation: m.attestation}
	a.do(lab, events.Predicate{Submit: submit}, file(events.RoleTable, m.seed), file(events.RoleSidecar, m.seed))
	return a.Archive().Submissions
}

func (a *archive) about(n ledger.Number) events.Subject {
	submission := a.Submission(n)
	return submission.Subject()
}

func (a *archive) approve(n ledger.Number) *events.Event {
	a.t.Helper()
	review := &events.Review{Approve: true, Admission: events.Serving, AdmissionVersion: 2}
	return a.do("reviewer", events.Predicate{Review: review}, a.about(n), file(events.RoleRecord, int(n)))
}

func (a *archive) withdraw(by string, ban events.Ban, subjects ...events.Subject) {
	a.t.Helper()
	a.do(by, events.Predicate{Withdraw: &events.Withdraw{Ban: ban, Reason: "synthetic cause"}}, subjects...)
}

func (a *archive) supersede(old, successor ledger.Number) *events.Event {
	a.t.Helper()
	return a.do("reviewer", events.Predicate{Supersede: &events.Supersede{Reason: "better"}},
		a.about(old), events.About(events.AboutSuccessor, a.Submission(successor).ID))
}

func (a *archive) view(n ledger.Number, size int64) *catalog.Submission {
	submission, _ := a.SubmissionAt(n, size)
	return a.View(submission, size)
}

func rulesOf(findings []events.Finding) (rules []string) {
	for _, finding := range findings {
		rules = append(rules, finding.Rule)
	}
	return rules
}

// same compares two values as they print.
func same(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: got %v, want %s", what, got, want)
	}
}
