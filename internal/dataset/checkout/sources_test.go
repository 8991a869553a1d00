package checkout

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

func readText(text []byte) (*Sources, error) {
	return ReadSources(blob.File{Blob: blob.FromBytes(text), Name: "sources.json"})
}

func TestSourcesAreReadAsTheyWereWritten(t *testing.T) {
	reviewed, redacted, withdrawn := digest.Of([]byte("a")), digest.Of([]byte("b")), digest.Of([]byte("c"))
	file := NewSourcesFile()
	if text := string(synthetic.Must(json.Marshal(file))); text != `{"reviewed":{},"withdrawn":{}}` {
		t.Errorf("empty lists are written as %s", text)
	}
	synthetic.Must(0, file.AddReviewed(reviewed, []byte("\ufeff"+`{"synthetic": true}`)))
	file.AddRedacted(redacted)
	file.AddWithdrawn(withdrawn, "a wrong timer", "its-successor")
	s, err := readText(synthetic.Must(json.Marshal(file)))
	if err != nil {
		t.Fatal(err)
	}
	if s.Reviewed[reviewed]["synthetic"] != true || s.Reviewed[redacted]["redacted"] != true || s.Withdrawn[withdrawn] != "a wrong timer" {
		t.Errorf("got %+v", s)
	}
}

func TestMalformedSourcesAreRefused(t *testing.T) {
	sum := digest.Of([]byte("a")).String()
	for text, want := range map[string]string{
		`[]`:               "must hold a JSON object",
		`{"reviewed": {}}`: "withdrawn is missing",
		`{"reviewed": {"abc": {}}, "withdrawn": {}}`:             "is not a table's SHA-256",
		`{"reviewed": {"SUM": 1}, "withdrawn": {}}`:              "must be a review record",
		`{"reviewed": {"SUM": {}, " SUM": {}}, "withdrawn": {}}`: "is listed twice",
		`{"reviewed": {"SUM": {}}, "withdrawn": {"SUM": "why"}}`: "both reviewed and withdrawn",
		`{"reviewed": {}, "withdrawn": {"SUM": " "}}`:            "must be a reason",
	} {
		_, err := readText([]byte(strings.ReplaceAll(text, "SUM", sum)))
		if !fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want a refusal with %q", text, err, want)
		}
	}
}

func TestARecordCountsOnlyIfItIsOfItsTable(t *testing.T) {
	report := admission.Check(synthetic.Table{}.Files()).Under(admission.Policies{})
	sum := report.Main().SHA256
	record := synthetic.Must(report.DraftRecord(report.TierOf(nil)))
	s := &Sources{File: "sources.json", Reviewed: map[digest.Digest]document.Object{sum: record}}
	if got, findings := s.Judge(report, "table"); got == nil || findings.Refuses() {
		t.Errorf("a sound record gives %v", findings)
	}
	other := admission.Check(synthetic.Table{Rows: 24}.Files()).Under(admission.Policies{})
	s.Reviewed[sum] = synthetic.Must(other.DraftRecord(other.TierOf(nil)))
	got, findings := s.Judge(report, "table")
	if got != nil || len(findings) == 0 || !strings.HasPrefix(findings[0].Field, reviewedField(sum)) {
		t.Errorf("another table's record gives %v and %v", got, findings)
	}
}
