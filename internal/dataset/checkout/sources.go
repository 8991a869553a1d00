package checkout

import (
	"maps"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// Sources is a dataset's lists of reviewed and of withdrawn tables, in the form that "fpm sources" prints.
type Sources struct {
	File      string
	Reviewed  map[digest.Digest]document.Object
	Withdrawn map[digest.Digest]string
}

// ReadSources refuses a file whose lists are malformed or contradict each other.
func ReadSources(file blob.File) (*Sources, error) {
	refuse := func(format string, args ...any) error {
		return fault.Refused.Errorf("%s: "+format, append([]any{file.Name}, args...)...).
			Hintf(`it must hold {"reviewed": {SHA256: RECORD}, "withdrawn": {SHA256: REASON}}, with each digest once`)
	}
	object, err := admission.ReadObject(file.Blob)
	if err != nil {
		return nil, refuse("%v", err)
	}
	s := &Sources{File: file.Name, Reviewed: map[digest.Digest]document.Object{}, Withdrawn: map[digest.Digest]string{}}
	for _, list := range []string{"reviewed", "withdrawn"} {
		entries := document.As[document.Object](object, list)
		if entries == nil {
			return nil, refuse("%s is %s, and must be an object", list, document.Describe(object, list))
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			table, err := digest.Parse(strings.TrimSpace(key))
			record, reason := document.As[document.Object](entries, key), document.As[string](entries, key)
			switch {
			case err != nil || table.IsZero():
				return nil, refuse("%s: %.80q is not a table's SHA-256", list, key)
			case s.Reviewed[table] != nil && list == "withdrawn":
				return nil, refuse("table %s is both reviewed and withdrawn", table)
			case s.Reviewed[table] != nil || s.Withdrawn[table] != "":
				return nil, refuse("%s: table %s is listed twice", list, table)
			case list == "reviewed" && record != nil:
				s.Reviewed[table] = record
			case list == "reviewed":
				return nil, refuse("reviewed.%s is %s, and must be a review record", key, document.Show(entries[key]))
			case strings.TrimSpace(reason) == "" || len(reason) > events.MaxReason:
				return nil, refuse("withdrawn.%s is %s, and must be a reason of 1 to %d bytes", key, document.Show(entries[key]), events.MaxReason)
			default:
				s.Withdrawn[table] = reason
			}
		}
	}
	return s, nil
}

// Judge says what the lists have against a table, which lies at path. The record is nil unless it is there and sound.
// Only a table that a policy governs needs one: a dataset's lists need not cover its other models.
func (s *Sources) Judge(report *admission.Report, path string) (document.Object, admission.Findings) {
	if len(report.Files) == 0 {
		return nil, nil
	}
	table := report.Files[0].SHA256
	record := s.Reviewed[table]
	switch reason := s.Withdrawn[table]; {
	case reason != "":
		return nil, problem("withdrawn", path, "", "take it out of the current tables", "%s lists this table as withdrawn: %s", s.File, reason)
	case record == nil && report.IsGoverned():
		return nil, problem("unreviewed", path, "", "add its review record, or take the table out", "%s has no review record for %s", s.File, table)
	case record == nil || report.Findings.Refuses():
		return nil, nil
	}
	findings := report.CheckRecord(record, s.File, report.TierOf(record))
	for i := range findings {
		findings[i].File, findings[i].Field = s.File, strings.TrimSuffix("reviewed."+table.String()+"."+findings[i].Field, ".")
		findings[i].Hint = "correct the review record"
	}
	if findings.Refuses() {
		record = nil
	}
	return record, findings
}

func problem(rule, file, field, hint, format string, args ...any) admission.Findings {
	finding := admission.Problem(rule, file, format, args...)
	finding.Field, finding.Hint = field, hint
	return admission.Findings{finding}
}
