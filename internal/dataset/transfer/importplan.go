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

// plan puts the current tables before the history, whose events name them as successors.
func (m *importer) plan(ctx context.Context) error {
	var current, history []*checkout.Table
	concerned := slices.Collect(maps.Keys(m.Sources.Withdrawn))
	inHistory := map[digest.Digest]bool{}
	for _, t := range m.tables {
		concerned = append(concerned, t.SHA256)
		if t.History {
			history = append(history, t)
			inHistory[t.SHA256] = true
			continue
		}
		current = append(current, t)
		m.current[t.SHA256] = true
		m.current[t.Submit.Facts.Fingerprint] = true
	}
	slices.SortFunc(concerned, digest.Compare)
	concerned = slices.Compact(concerned)

	claims, err := m.client.Replayed.ClaimsOn(ctx, concerned)
	if err != nil {
		return err
	}
	m.claims = claims
	for _, table := range concerned {
		m.planEnding(table, inHistory[table])
	}
	for _, t := range slices.Concat(current, history) {
		if err := m.planTable(ctx, t); err != nil {
			return err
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
	case subjects != nil || !listed: // ending the live submissions, if any, is all
	case banned && !inHistory:
		m.Skipped++
	case !banned && (!inHistory || len(m.claims[table]) > 0): // otherwise the table's own import bans it
		subjects = append(subjects, events.About(events.AboutTable, table))
	}
	if subjects != nil {
		m.Withdrawn++
		m.endings[ending] = append(m.endings[ending], subjects...)
	}
}

func (m *importer) planTable(ctx context.Context, t *checkout.Table) error {
	s := &step{table: t}
	imported, extras := &events.Import{}, t.Extras
	record := m.recordOf(t)
	switch {
	case t.History:
		imported = m.ending(t)
		s.successor = m.holders[t.Configuration]
	case record != nil:
		imported.Admission = t.Tier
		s.record = blob.FromBytes(document.Format(record))
		extras = append([]blob.File{{Blob: s.record, Name: "imported/record.json", Role: events.RoleRecord}}, extras...)
	}
	if !t.History && m.holders[t.Configuration] == nil {
		m.holders[t.Configuration] = s
	}
	s.id = m.held(t, imported)
	if !s.id.IsZero() {
		m.Skipped++
		return nil
	}
	if imported.Ban == events.BanMeasurements && m.hasCurrentCopy(t) {
		imported.Ban = events.BanBytes
	}
	imported.Files = int64(len(extras))
	s.files = slices.Concat(t.Files, extras)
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
	err := m.dryRun(ctx, s)
	if fault.Is(err, fault.Refused) {
		m.Findings = append(m.Findings, admission.LedgerFinding(t.Path, err))
		return nil
	}
	return err
}

// recordOf returns the record under which a table counts as reviewed, or nil.
func (m *importer) recordOf(t *checkout.Table) document.Object {
	if t.Record == nil && m.TrustCatalog && t.Role != "quarantined" {
		return t.Draft
	}
	return t.Record
}

// ending says how a table of an earlier snapshot ended. It bans no more than the sources do, and never the
// measurements of a table that is current.
func (m *importer) ending(t *checkout.Table) *events.Import {
	reason := m.Sources.Withdrawn[t.SHA256]
	if reason == "" {
		return &events.Import{Ban: events.BanNone, Reason: earlierSnapshot, Superseded: true}
	}
	superseded := strings.HasPrefix(strings.ToLower(reason), "superseded")
	ending := &events.Import{Ban: events.BanMeasurements, Reason: reason, Superseded: superseded}
	if superseded || m.current[t.Submit.Facts.Fingerprint] {
		ending.Ban = events.BanBytes
	}
	return ending
}

// held returns the submission that makes it needless to import a table: one that is reviewed, or an earlier import of
// it, whatever has become of that since.
func (m *importer) held(t *checkout.Table, imported *events.Import) (id digest.Digest) {
	for _, claim := range m.claims[t.SHA256] {
		sidecar, hasSidecar := claim.File(events.RoleSidecar)
		same := claim.Imported && hasSidecar && sidecar.SHA256 == t.File(events.RoleSidecar).SHA256
		gainsReview := imported.IsReviewed() && claim.Status == ledger.Submitted && len(claim.Reviews) == 0
		if (same && !gainsReview) || (claim.Status == ledger.Reviewed && !t.History) {
			id = claim.Subject().Digest.SHA256
		}
	}
	return id
}

// dryRun finds now what would otherwise stop the import half way.
func (m *importer) dryRun(ctx context.Context, s *step) error {
	if err := m.client.Draft(s.event); err != nil {
		return err
	}
	if s.record != nil && s.record.Size > inspect.MaxRecord {
		return fault.Refused.Errorf("its review record is larger than the limit of %d bytes", inspect.MaxRecord).
			Hintf("shorten the record")
	}
	if err := m.client.Catalog.DryRun(ctx, s.event); err != nil {
		return err
	}
	return m.checkCopies(ctx, s)
}

// ending is what the tables of one withdrawal share.
type ending struct {
	Ban    events.Ban
	Reason string
}
