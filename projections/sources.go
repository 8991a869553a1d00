package projections

import (
	"example.com/fpm/digest"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// Source is a table's entry in REVIEWED or in WITHDRAWN.
type Source struct {
	Table     digest.Digest
	Reviewed  bool
	Record    digest.Digest // the stored review record
	Redacted  bool          // the record is gone
	Reason    string
	Successor string // a submission id
}

// SourceOf returns the entry that a submission gives its table. Of several claims on one table only one gives it.
func (s *State) SourceOf(submission ledger.Submission, size int64) (Source, bool) {
	standing := submission.Standing
	if standing.Status != ledger.Reviewed && !standing.BansTable() {
		return Source{}, false
	}
	if submission.IsRun { // the sets are of tables
		return Source{}, false
	}
	claims := s.WithTable(submission.Table)
	if len(claims) > 1 && s.chooseClaims(claims, size, catalog.ToRead)[0].Number != submission.Number {
		return Source{}, false
	}
	if standing.Status == ledger.Reviewed {
		record := standing.Record()
		return Source{Table: submission.Table, Reviewed: true, Record: record, Redacted: s.Redaction(record) != 0}, true
	}
	source := Source{Table: submission.Table, Reason: standing.Reason}
	if standing.Successor != 0 {
		source.Successor = s.nameOf(standing.Successor)
	}
	return source, true
}
