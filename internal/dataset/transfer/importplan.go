package transfer

import (
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset/checkout"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/store/blob"
)

func (m *importer) plan(ctx context.Context) (err error) {
	past := map[digest.Digest]bool{} // every digest concerned, and whether the history has its bytes
	for _, t := range m.tables {
		if past[t.SHA256] = past[t.SHA256] || t.History; !t.History {
			m.current[t.SHA256], m.current[t.Submit.Facts.Fingerprint] = true, true
		}
	}
	for table := range m.Sources.Withdrawn {
		if !past[table] {
			past[table] = false
		}
	}
	tables := slices.SortedFunc(maps.Keys(past), digest.Compare)
	m.claims, err = m.client.ClaimsOn(ctx, tables)
	if err != nil {
		return err
	}
	for _, table := range tables {
		m.planEnding(table, past[table])
	}
	for _, history := range []bool{false, true} {
		for _, t := range m.tables {
			if t.History == history {
				if err := m.planTable(ctx, t); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

const earlierSnapshot = "an earlier snapshot of the imported dataset"

// planEnding withdraws a digest that the sources list, or an earlier import that the checkout has moved to its history.
func (m *importer) planEnding(table digest.Digest, inHistory bool) {
	ending := ending{Ban: events.BanBytes, Reason: m.Sources.Withdrawn[table]}
	listed := ending.Reason != ""
	if !listed {
		ending.Ban, ending.Reason = events.BanNone, earlierSnapshot
	}
	var subjects []events.Subject
	banned := false
	for _, claim := range m.claims[table] {
		if claim.Status.IsLive() && (listed || (claim.Imported && !m.current[table])) {
			subjects = append(subjects, claim.Subject())
		}
		banned = banned || claim.Ban.Covers(events.BanBytes)
	}
	switch {
	case subjects != nil || !listed:
	case banned && !inHistory:
		m.Skipped++
	case !banned && (!inHistory || len(m.claims[table]) > 0):
		subjects = append(subjects, events.About(events.AboutTable, table))
	}
	if subjects != nil {
		m.Withdrawn++
		m.endings[ending] = append(m.endings[ending], subjects...)
	}
}

func (m *importer) planTable(ctx context.Context, t *checkout.Table) error {
	s := &step{table: t}
	imported, record := &events.Import{}, t.Record
	if record == nil && m.TrustCatalog && t.Role != "quarantined" {
		record = t.Draft
	}
	extras := t.Extras
	if t.History {
		imported, s.successor = m.ending(t), m.holders[t.Configuration]
	} else if record != nil {
		imported.Admission = t.Tier
		extras = append([]blob.File{{Blob: blob.FromBytes(document.Format(record)), Name: "imported/record.json", Role: events.RoleRecord}}, extras...)
	}
	if !t.History && m.holders[t.Configuration] == nil {
		m.holders[t.Configuration] = s
	}
	if s.id = m.held(t, imported); !s.id.IsZero() {
		m.Skipped++
		return nil
	}
	if imported.Ban == events.BanMeasurements && m.hasCurrentCopy(t) {
		imported.Ban = events.BanBytes
	}
	imported.Files, s.files = int64(len(extras)), slices.Concat(t.Files, extras)
	submit := t.Submit
	submit.Import = imported
	s.event = &events.Event{Predicate: events.Predicate{Submit: &submit}, Subjects: blob.Subjects(s.files)}
	m.steps = append(m.steps, s)
	switch {
	case t.History:
		m.History++
	case imported.IsReviewed():
		m.Reviewed++
	default:
		m.Unreviewed++
	}
	return m.foresee(ctx, s)
}

// ending says how a table of an earlier snapshot ended. It bans no more than the sources do, and never the
// measurements of a table that is current.
func (m *importer) ending(t *checkout.Table) *events.Import {
	reason := m.Sources.Withdrawn[t.SHA256]
	if reason == "" {
		return &events.Import{Ban: events.BanNone, Reason: earlierSnapshot, Superseded: true}
	}
	ending := &events.Import{Ban: events.BanMeasurements, Reason: reason, Superseded: strings.HasPrefix(strings.ToLower(reason), "superseded")}
	if ending.Superseded || m.current[t.Submit.Facts.Fingerprint] {
		ending.Ban = events.BanBytes
	}
	return ending
}

// held returns the submission that makes it needless to import a table: one that is reviewed, or an earlier import of
// it, whatever has become of that since.
func (m *importer) held(t *checkout.Table, imported *events.Import) (id digest.Digest) {
	for _, claim := range m.claims[t.SHA256] {
		same := claim.Imported && len(claim.Files) > 1 && claim.Files[1].SHA256 == t.Files[1].SHA256
		gainsReview := imported.IsReviewed() && claim.Status == ledger.Submitted && len(claim.Reviews) == 0
		if (same && !gainsReview) || (claim.Status == ledger.Reviewed && !t.History) {
			id = claim.Subject().Digest.SHA256
		}
	}
	return id
}

// foresee finds now what would otherwise stop the import half way.
func (m *importer) foresee(ctx context.Context, s *step) error {
	err := m.client.Draft(s.event)
	if imported := s.event.Submit.Import; err == nil && imported.IsReviewed() && s.files[len(s.table.Files)].Size > inspect.MaxRecord {
		err = fault.Refused.Errorf("its review record is larger than the limit of %d bytes", inspect.MaxRecord).Hintf("shorten the record")
	}
	if err == nil {
		err = m.client.Foresee(ctx, s.event)
	}
	if err == nil {
		err = m.checkCopies(ctx, s)
	}
	if fault.Is(err, fault.Refused) {
		m.Findings, err = append(m.Findings, admission.LedgerFinding(s.table.Path, err)), nil
	}
	return err
}

// ending is what the tables of one withdrawal share.
type ending struct {
	Ban    events.Ban
	Reason string
}
