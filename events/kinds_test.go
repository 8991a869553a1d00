package events_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
)

// All the events here are synthetic. The digests one and two are written 01000… and 02000….
var one, two = digest.Digest{1}, digest.Digest{2}

func about(name string) events.Subject { return events.About(name, one) }

func file(role, name string) events.Subject {
	return events.Subject{
		Name:        name,
		Annotations: events.Annotations{Role: role, Size: 10},
		Digest:      events.Digests{SHA256: one, BLAKE3: two},
	}
}

// sample returns a sound event of a kind.
func sample(t *testing.T, kind events.Kind) *events.Event {
	t.Helper()
	e := &events.Event{Subjects: []events.Subject{about(events.AboutSubmission)}}
	e.Archive, e.Expires, e.Seen = one, 1, events.Seen{Size: 1}
	e.Signer = events.Signer{Credential: events.Credential{Key: []byte("key")}, Member: "lab"}
	archive := []events.Subject{about(events.AboutArchive)}
	switch kind {
	case events.KindGenesis:
		e.Predicate = events.Predicate{Signer: e.Signer}
		e.Genesis = &events.Genesis{LogKey: []byte("log"), Org: "org", Quorum: 2, Rules: 2}
		e.Subjects = events.KeySubjects(e.Genesis.LogKey)
	case events.KindMember:
		e.Member = &events.Member{Name: "ci", Org: "org", Roles: []events.Role{events.Lab}}
		e.Member.Add(e.Signer.Credential)
		e.Member.Add(events.Credential{Identity: events.Identity{Issuer: "issuer", Subject: "ci"}})
		e.Subjects = e.Member.Subjects()
	case events.KindAttest:
		e.Attest = &events.Attest{System: "box"}
		e.Subjects = e.Attest.Subjects()
	case events.KindSpec:
		e.Spec = &events.Spec{ID: "gpu", Name: "GPU", Sources: "made up", PCIIDs: []string{"10de:0000"}}
		e.Subjects = e.Spec.Subjects()
	case events.KindKey:
		e.Key = &events.KeyChange{Member: "ci", From: 3, Keep: events.Indexes{4}, Reason: "why"}
		e.Subjects = []events.Subject{about(events.AboutKey)}
	case events.KindSettings:
		e.Settings, e.Subjects = &events.Settings{Access: events.Public, AdminThreshold: 2}, archive
	case events.KindUpgrade:
		e.Upgrade, e.Subjects = &events.Upgrade{Rules: 2}, archive
	case events.KindConfirm:
		e.Confirm, e.Subjects = &events.Confirm{Events: events.Indexes{3, 4}, Reason: "why"}, archive
	case events.KindRedact:
		e.Redact = &events.Redact{Reason: "why"}
		e.Subjects = []events.Subject{about(events.AboutFile), file(events.RoleTrace, events.TraceName(one))}
	case events.KindPolicy:
		e.Policy, e.Subjects = &events.Policy{Name: "house"}, []events.Subject{about(events.AboutPolicy)}
	case events.KindSubmit:
		facts := events.Facts{Configuration: one, Fingerprint: one, Identity: []byte("{}"), Origin: []byte("{}")}
		e.Submit = &events.Submit{Facts: facts}
		e.Subjects = []events.Subject{file(events.RoleTable, "t"), file(events.RoleSidecar, "s")}
	case events.KindReview:
		e.Review = &events.Review{Approve: true, Admission: events.Serving, Reason: "why"}
		e.Subjects = append(e.Subjects, file(events.RoleRecord, "r"))
	case events.KindWithdraw:
		e.Withdraw = &events.Withdraw{Ban: events.BanMeasurements, Rows: events.RowList{2}, Reason: "why"}
	case events.KindSupersede:
		e.Supersede = &events.Supersede{Reason: "why"}
		e.Subjects = append(e.Subjects, events.About(events.AboutSuccessor, two))
	case events.KindReinstate:
		e.Reinstate = &events.Reinstate{Reason: "why"}
	case events.KindDispute:
		e.Dispute = &events.Dispute{Reason: "why"}
	case events.KindLogin:
		e.Login, e.Subjects, e.Seen = &events.Login{Connection: "c"}, archive, events.Seen{}
	default:
		t.Fatalf("sample has no %s event", kind)
	}
	return e
}

func TestEachBodyOfThePredicateIsOneKind(t *testing.T) {
	var found []events.Kind
	for field := range reflect.TypeFor[events.Predicate]().Fields() {
		if field.Type.Kind() != reflect.Pointer {
			continue
		}
		var event events.Event
		body := reflect.New(field.Type.Elem())
		reflect.ValueOf(&event.Predicate).Elem().FieldByIndex(field.Index).Set(body)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if event.Kind() != events.Kind(name) {
			t.Errorf("the body %s has the kind %q; see kindTable", name, event.Kind())
		}
		found = append(found, event.Kind())

		if reason := body.Elem().FieldByName("Reason"); reason.IsValid() {
			reason.SetString("why")
			if event.Reason() != "why" {
				t.Errorf("the body %s does not give its reason", name)
			}
		}
	}
	slices.Sort(found)
	if !slices.Equal(found, slices.Sorted(slices.Values(events.Kinds))) {
		t.Errorf("the predicate has %v, and Kinds %v", found, events.Kinds)
	}
}

func TestEachKindSurvivesEncodingAndHasASummary(t *testing.T) {
	summaries := map[events.Kind]string{
		events.KindGenesis:   "started the archive as its admin, with a quorum of 2",
		events.KindMember:    "enrolled ci of org as [lab], with key 2c70e12b7a06, key ",
		events.KindAttest:    "attested box",
		events.KindSpec:      "set the spec of gpu",
		events.KindKey:       "revoked key 010000000000 of ci from event 3 on, and kept the events [4]",
		events.KindSettings:  "set the access to public, the admin threshold to 2",
		events.KindUpgrade:   "upgraded the archive to version 2 of the ledger rules",
		events.KindConfirm:   "confirmed the events [3 4]",
		events.KindRedact:    "redacted file 010000000000",
		events.KindPolicy:    "took away the policy house",
		events.KindSubmit:    "submitted table 010000000000",
		events.KindReview:    "approved 010000000000 for serving",
		events.KindWithdraw:  "withdrew submission 010000000000 (ban: measurements)",
		events.KindSupersede: "voted to supersede 010000000000 by 020000000000",
		events.KindReinstate: "reinstated submission 010000000000",
		events.KindDispute:   "disputed 010000000000",
		events.KindLogin:     "logged in",
	}
	for _, kind := range events.Kinds {
		event := sample(t, kind)
		statement, err := event.Encode()
		if err != nil {
			t.Fatalf("%s: %v", kind, err)
		}
		parsed, err := events.Parse(statement)
		if err != nil {
			t.Fatalf("%s: %v", kind, err)
		}
		if parsed.Kind() != kind || parsed.ID != event.ID || parsed.Reason() != event.Reason() {
			t.Errorf("%s: it is read as %+v", kind, parsed)
		}
		if got, want := parsed.Summary(), summaries[kind]; want == "" || !strings.HasPrefix(got, want) {
			t.Errorf("%s: the summary is %q, want %q", kind, got, want)
		}

		parsed.Signer.Member, parsed.Expires = "another", 2
		if parsed.Act() != event.Act() {
			t.Errorf("%s: its act depends on who signs it, or when", kind)
		}
		event.Subjects = []events.Subject{about("something else")}
		if _, err := event.Encode(); !fault.Is(err, fault.Refused) {
			t.Errorf("%s: with any subject it gives %v", kind, err)
		}
	}
}

func TestMalformedEventsAreRefused(t *testing.T) {
	type event = events.Event
	for _, c := range []struct {
		kind  events.Kind
		spoil func(*event)
		want  string
	}{
		{events.KindGenesis, func(e *event) { e.Expires = 1 }, "genesis names no archive"},
		{events.KindGenesis, func(e *event) { e.Genesis.Quorum = 0 }, "a quorum of 1"},
		{events.KindLogin, func(e *event) { e.Seen.Size = 1 }, "the checkpoint"},
		{events.KindDispute, func(e *event) { e.Seen.Size = 0 }, "the checkpoint"},
		{events.KindDispute, func(e *event) { e.Dispute = nil }, "exactly one body"},
		{events.KindDispute, func(e *event) { e.Subjects = nil }, "0 subjects"},
		{events.KindDispute, func(e *event) { e.Signer.Root = one }, "either a key"},
		{events.KindDispute, func(e *event) { e.Signer.Identity.Issuer = "issuer" }, "either a key"},
		{events.KindDispute, func(e *event) { e.Signer.Member = "l\u200bab" }, "is not usable"},
		{events.KindDispute, func(e *event) { e.Subjects[0].Digest.BLAKE3 = one }, "SHA-256 alone"},
		{events.KindDispute, func(e *event) { e.Dispute.Rows = events.RowList{2, 2} }, "ascend"},
		{events.KindDispute, func(e *event) { e.Dispute.Rows = make([]int64, events.MaxRowList+1) }, "50001 rows"},
		{events.KindDispute, func(e *event) { e.Dispute.Reason = " " }, "a reason is required"},
		{events.KindDispute, func(e *event) { e.Dispute.Reason = "\xff" }, "not UTF-8"},
		{events.KindDispute, func(e *event) { e.Dispute.Reason = strings.Repeat("x", events.MaxReason+1) }, "2001 bytes"},
		{events.KindMember, func(e *event) { e.Member.Roles = []events.Role{events.Lab, events.Admin} }, "sorted"},
		{events.KindMember, func(e *event) {
			e.Member.Identities[0].Subject = ""
			e.Subjects = e.Member.Subjects()
		}, "an issuer and a subject"},
		{events.KindSpec, func(e *event) { e.Spec.TDP = -1 }, "is not usable"},
		{events.KindKey, func(e *event) { e.Key.From = 0 }, "only a revocation"},
		{events.KindKey, func(e *event) { e.Key.Keep = events.Indexes{0} }, "above 0"},
		{events.KindConfirm, func(e *event) { e.Confirm.Events = events.Indexes{4, 3} }, "ascend"},
		{events.KindSettings, func(e *event) { e.Settings = &events.Settings{} }, "has a setting"},
		{events.KindSettings, func(e *event) { e.Settings.Access = "friends" }, "has a setting"},
		{events.KindPolicy, func(e *event) { e.Policy.Source = []byte("other") }, "their digest"},
		{events.KindRedact, func(e *event) { e.Subjects[1].Name = "other" }, "are traces"},
		{events.KindReview, func(e *event) { slices.Reverse(e.Subjects) }, "files come after"},
		{events.KindReview, func(e *event) { e.Review.Approve = false }, "an approval alone"},
		{events.KindReview, func(e *event) { e.Review.Admission = "" }, "an approval alone"},
		{events.KindWithdraw, func(e *event) { e.Withdraw.Ban = events.BanBytes }, "bad rows"},
		{events.KindWithdraw, func(e *event) { e.Withdraw.Spared = events.Selection{0} }, "spares a selection"},
		{events.KindWithdraw, func(e *event) { e.Subjects = append(e.Subjects, e.Target()) }, "distinct"},
		{events.KindSupersede, func(e *event) { e.Subjects[1] = about(events.AboutSuccessor) }, "itself"},
		{events.KindSubmit, func(e *event) { e.Submit.Source.Relation = events.Derived }, "a source is"},
		{events.KindSubmit, func(e *event) { e.Submit.Facts.Pace = -1 }, "incomplete"},
		{events.KindSubmit, func(e *event) { e.Submit.Findings = []events.Finding{{Row: -1}} }, "incomplete"},
		{events.KindSubmit, func(e *event) { e.Submit.Import = &events.Import{Files: 1} }, "more files"},
		{events.KindSubmit, func(e *event) { e.Submit.Import = &events.Import{Admission: events.Serving} }, "a record"},
		{events.KindSubmit, func(e *event) { e.Submit.Import = &events.Import{Superseded: true} }, "needs a ban"},
		{events.KindSubmit, func(e *event) { e.Submit.Import = &events.Import{Ban: events.BanBytes} }, "a reason"},
	} {
		e := sample(t, c.kind)
		c.spoil(e)
		_, err := e.Encode()
		if !fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want a refusal with %q", c.kind, err, c.want)
			continue
		}
		if refusal := fault.From(err, 0); refusal.Hint == "" && refusal.Code == "" {
			t.Errorf("%q has no hint, and no code to word one from", err)
		}
	}
}

func TestFilesAreFoundByRole(t *testing.T) {
	e := sample(t, events.KindSubmit)
	evidence, record := file(events.RoleRecord, "evidence"), file(events.RoleRecord, "record")
	e.Subjects = append(e.Subjects, evidence, record)
	e.Submit.Import = &events.Import{Admission: events.Serving, Files: 1}
	if _, err := e.Encode(); err != nil {
		t.Fatal(err)
	}
	sidecar, _ := e.File(events.RoleSidecar)
	if e.MainFile().Name != "t" || sidecar.Name != "s" || e.FileSize() != 40 {
		t.Errorf("the table is %v, the sidecar %v and the size %d", e.MainFile(), sidecar, e.FileSize())
	}
	if got, _ := e.ImportedRecord(); got != record || !slices.Equal(e.Evidence(), []events.Subject{evidence}) {
		t.Errorf("the imported record is %v, and the evidence %v", got, e.Evidence())
	}
	if _, has := e.File(events.RoleRun); has {
		t.Error("a table's submission has a run")
	}

	run := sample(t, events.KindSubmit)
	run.Subjects[0] = file(events.RoleRun, "run")
	if run.MainFile().Name != "run" || len(run.Evidence()) != 1 {
		t.Errorf("the run is %v, and its evidence %v", run.MainFile(), run.Evidence())
	}

	review := sample(t, events.KindReview)
	var none events.Subject
	if _, has := review.ImportedRecord(); has || review.MainFile() != none || review.Successor() != none {
		t.Error("a review has the parts of another kind")
	}
	redaction := sample(t, events.KindRedact)
	if !redaction.TraceOf(one).IsFile() || redaction.TraceOf(two) != none {
		t.Error("a redaction should have a trace of just the table that it erases")
	}
}

func TestAnApprovalAcceptsOnlyTheVeryWarningsThatItNames(t *testing.T) {
	shown := events.Finding{Rule: "spike", Severity: events.Warning, File: "t", Row: 3, Message: "too slow"}
	elsewhere := shown
	elsewhere.Row = 4
	review := &events.Review{Accepted: []string{shown.Acceptance()}}
	if err := review.Accepts([]events.Finding{shown, {Rule: "other", Severity: events.Note}}); err != nil {
		t.Error(err)
	}
	err := review.Accepts([]events.Finding{shown, elsewhere, elsewhere})
	if !errors.Is(err, &fault.Error{Code: events.CodeUnacceptedWarnings}) ||
		!strings.HasSuffix(err.Error(), "accept:\n  t: row 4: too slow [spike]") {
		t.Errorf("got %v", err)
	}
	rules := events.AcceptedRules([]string{shown.Acceptance(), elsewhere.Acceptance(), "copy"})
	if !slices.Equal(rules, []string{"copy", "spike"}) {
		t.Errorf("the accepted rules are %v", rules)
	}
}

func TestListsOfNumbers(t *testing.T) {
	numbers := []int64{1, 2, 300, 1 << 40}
	if got := events.Select(numbers).Numbers(); !slices.Equal(got, numbers) {
		t.Errorf("the selection gives %v", got)
	}
	for _, bad := range []events.Selection{{1, 0}, {0x80}, events.Select([]int64{1 << 53})} {
		if got := bad.Numbers(); got != nil {
			t.Errorf("%x gives %v", []byte(bad), got)
		}
	}
	rows := events.RowList{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	if got := rows.String(); got != "1, 2, 3, 4, 5, 6, 7, 8, 9, 10 and 2 more" {
		t.Errorf("the rows read %q", got)
	}
}
