package compare

import (
	"context"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

// memoryArchive holds tables, each under its own digest as its submission's id.
type memoryArchive struct {
	inspect.Archive
	reports map[digest.Digest]*admission.Report
}

func (a memoryArchive) Event(_ context.Context, id digest.Digest) (*events.Event, error) {
	return a.reports[id].Event(), nil
}

func (a memoryArchive) File(_ context.Context, file events.Subject) (*blob.Blob, error) {
	return a.reports[file.Digest.SHA256].Main().Blob, nil
}

func (a memoryArchive) add(table synthetic.Table, redacted bool) *catalog.Submission {
	report := admission.Check(table.Files())
	id := report.Main().SHA256
	a.reports[id] = report
	return &catalog.Submission{
		ID: id.String(), Kind: events.RoleTable, Files: []catalog.File{{Role: events.RoleTable, SHA256: id, Redacted: redacted}},
	}
}

func TestReproductionsSayHowFarApartTheyAre(t *testing.T) {
	archive := memoryArchive{reports: map[digest.Digest]*admission.Report{}}
	own, redacted := archive.add(synthetic.Table{}, false), archive.add(slower(3, nil), true)
	others := []*catalog.Submission{redacted, archive.add(slower(0.9, nil), false)}
	list, err := Reproductions(t.Context(), archive, own, others)
	if err != nil || len(list) != 1 || list[0].Shared != 60 {
		t.Fatalf("got %+v and %v, want one with 60 shared rows", list, err)
	}
	expectNear(t, "the median difference", list[0].Median, 10)
	if others[0] != redacted || list[0].ID != others[1].ID {
		t.Error("the caller's list has changed")
	}
	if list, err := Reproductions(t.Context(), archive, redacted, others); list != nil || err != nil {
		t.Errorf("a redacted table has %v and %v", list, err)
	}
}

func TestATableKnownOnlyByItsDigestCannotBeFetched(t *testing.T) {
	if _, err := Fetch(t.Context(), memoryArchive{}, &catalog.Submission{}, nil); !fault.Is(err, fault.Refused) {
		t.Errorf("got %v, want a refusal", err)
	}
}
