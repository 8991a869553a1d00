package checkout

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// The sources format lists a dataset's reviewed and withdrawn tables by their digests:
//
//	{"reviewed": {SHA256: RECORD}, "withdrawn": {SHA256: REASON}, "successors": {SHA256: SUBMISSION}}
//
// SourcesFile writes it, and ReadSources reads it. The successors are for people, and are not read.
const (
	reviewedList  = "reviewed"
	withdrawnList = "withdrawn"
)

// SourcesFile is the sources format on its way out. Encode it as JSON.
type SourcesFile struct {
	Reviewed   map[string]jsontext.Value `json:"reviewed"`
	Withdrawn  map[string]string         `json:"withdrawn"`
	Successors map[string]string         `json:"successors,omitempty"`
}

// NewSourcesFile returns one whose lists are empty.
func NewSourcesFile() *SourcesFile {
	return &SourcesFile{Reviewed: map[string]jsontext.Value{}, Withdrawn: map[string]string{}, Successors: map[string]string{}}
}

// AddReviewed lists a table with its review record, as that was saved.
func (f *SourcesFile) AddReviewed(table digest.Digest, record []byte) error {
	text, err := document.Text(record)
	if err != nil {
		return err
	}
	f.Reviewed[table.String()] = text
	return nil
}

// AddRedacted lists a reviewed table whose review record has been redacted.
func (f *SourcesFile) AddRedacted(table digest.Digest) {
	f.Reviewed[table.String()] = jsontext.Value(`{"redacted":true}`)
}

// AddWithdrawn lists a withdrawn table. The successor is empty if there is none.
func (f *SourcesFile) AddWithdrawn(table digest.Digest, reason, successor string) {
	f.Withdrawn[table.String()] = reason
	if successor != "" {
		f.Successors[table.String()] = successor
	}
}

// Sources is a file in the sources format that has been read.
type Sources struct {
	File      string
	Reviewed  map[digest.Digest]document.Object
	Withdrawn map[digest.Digest]string
}

// ReadSources refuses a file whose lists are malformed or contradict each other.
func ReadSources(file blob.File) (*Sources, error) {
	s := &Sources{File: file.Name, Reviewed: map[digest.Digest]document.Object{}, Withdrawn: map[digest.Digest]string{}}
	if err := s.read(file.Blob); err != nil {
		return nil, fault.Refused.Errorf("%s: %v", file.Name, err).
			Hintf(`it must hold {"reviewed": {SHA256: RECORD}, "withdrawn": {SHA256: REASON}}, with each digest once`)
	}
	return s, nil
}

func (s *Sources) read(content *blob.Blob) error {
	object, err := admission.ReadObject(content)
	if err != nil {
		return err
	}
	for _, list := range []string{reviewedList, withdrawnList} {
		entries := document.As[document.Object](object, list)
		if entries == nil {
			return fmt.Errorf("%s is %s, and must be an object", list, document.Describe(object, list))
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if err := s.readEntry(list, key, entries[key]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sources) readEntry(list, key string, value any) error {
	table, err := digest.Parse(strings.TrimSpace(key))
	switch {
	case err != nil || table.IsZero():
		return fmt.Errorf("%s: %.80q is not a table's SHA-256", list, key)
	case s.Reviewed[table] != nil && list == withdrawnList:
		return fmt.Errorf("table %s is both reviewed and withdrawn", table)
	case s.Reviewed[table] != nil || s.Withdrawn[table] != "":
		return fmt.Errorf("%s: table %s is listed twice", list, table)
	}
	if list == reviewedList {
		record := document.As[document.Object](value)
		if record == nil {
			return fmt.Errorf("%s.%s is %s, and must be a review record", list, key, document.Show(value))
		}
		s.Reviewed[table] = record
		return nil
	}
	reason := document.As[string](value)
	if strings.TrimSpace(reason) == "" || len(reason) > events.MaxReason {
		return fmt.Errorf("%s.%s is %s, and must be a reason of 1 to %d bytes", list, key, document.Show(value), events.MaxReason)
	}
	s.Withdrawn[table] = reason
	return nil
}

// reviewedField is how a finding names a table's review record.
func reviewedField(table digest.Digest) string { return reviewedList + "." + table.String() }

// Judge says what the lists have against a table, which lies at path. The record is nil unless it is there and sound.
// Only a table that a policy governs needs one: a dataset's lists need not cover its other models.
func (s *Sources) Judge(report *admission.Report, path string) (document.Object, admission.Findings) {
	if report.Main().Blob == nil {
		return nil, nil
	}
	table := report.Main().SHA256
	record := s.Reviewed[table]
	switch reason := s.Withdrawn[table]; {
	case reason != "":
		return nil, problem("withdrawn", path, "", "take it out of the current tables",
			"%s lists this table as withdrawn: %s", s.File, reason)
	case record == nil && report.IsGoverned():
		return nil, problem("unreviewed", path, "", "add its review record, or take the table out",
			"%s has no review record for %s", s.File, table)
	case record == nil || report.Findings.Refuses():
		return nil, nil
	}
	findings := report.CheckRecord(record, s.File, report.TierOf(record))
	for i := range findings {
		findings[i].File = s.File
		findings[i].Field = strings.TrimSuffix(reviewedField(table)+"."+findings[i].Field, ".")
		findings[i].Hint = "correct the review record"
	}
	if findings.Refuses() {
		record = nil
	}
	return record, findings
}
