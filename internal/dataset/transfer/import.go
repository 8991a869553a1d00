package transfer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/dataset/checkout"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/rules"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

// ImportOptions say what to bring in.
type ImportOptions struct {
	Dir     string
	Sources *checkout.Sources
	// Fallback is for an archive that has no policy. Those of them that govern a table of the checkout are set first.
	Fallback []*rules.Policy
	// TrustCatalog takes a table that the catalog lists and the sources do not as reviewed.
	TrustCatalog bool
	DryRun       bool
	Progress     Progress
}

// Imported counts what an import added, or would add.
type Imported struct {
	Policies   []string           `json:"policies_set"`
	Reviewed   int                `json:"reviewed"`
	Unreviewed int                `json:"unreviewed"`
	History    int                `json:"history"`
	Withdrawn  int                `json:"withdrawn"`
	Skipped    int                `json:"skipped"` // tables and digests that the archive had already
	Findings   admission.Findings `json:"findings"`
}

// importer plans every event before it sends the first. The plan leaves out what the archive has, so a second run
// finishes what a first began.
type importer struct {
	ImportOptions
	Imported
	client  *client.Client
	tables  []*checkout.Table
	claims  map[digest.Digest][]*catalog.Submission
	current map[digest.Digest]bool // the digests and the fingerprints of the checkout's current tables
	endings map[ending][]events.Subject
	steps   []*step
	holders map[string]*step                // by configuration path: what an earlier snapshot there gave way to
	traces  map[*checkout.Table]trace.Trace // of the current tables, once one is needed
}

// step is one submit event.
type step struct {
	table     *checkout.Table
	event     *events.Event
	files     []blob.File
	record    *blob.Blob // the review record among the files, if there is one
	id        digest.Digest
	successor *step
}

// Import checks a checkout and brings it in. The result is set, with the findings, even if it is refused.
func Import(ctx context.Context, c *client.Client, o ImportOptions) (*Imported, error) {
	m := &importer{
		ImportOptions: o, client: c, current: map[digest.Digest]bool{},
		endings: map[ending][]events.Subject{}, holders: map[string]*step{},
	}
	if err := c.Catalog.MayImport(ctx); err != nil {
		return &m.Imported, err
	}
	if err := m.prepare(ctx); err != nil {
		return &Imported{Findings: m.Findings}, err
	}
	if m.DryRun {
		return &m.Imported, nil
	}
	return &m.Imported, m.write(ctx)
}

// prepare does all that can refuse the import, and sends nothing.
func (m *importer) prepare(ctx context.Context) error {
	if err := m.check(ctx); err != nil {
		return err
	}
	if err := m.plan(ctx); err != nil {
		return err
	}
	return m.Findings.Err()
}

func (m *importer) check(ctx context.Context) error {
	policies, err := m.client.Catalog.InForce(ctx)
	if err != nil {
		return err
	}
	if len(policies.All) > 0 {
		m.Fallback = nil
	} else {
		policies.All = m.Fallback
	}
	checked, err := checkout.Check(ctx, m.Dir, checkout.Options{
		Policies: policies, Sources: m.Sources, ForImport: true, Progress: m.Progress("checking"),
	})
	m.Findings, m.tables = checked.Findings, checked.Tables
	if err != nil {
		return err
	}
	m.Fallback = slices.DeleteFunc(slices.Clone(m.Fallback), func(p *rules.Policy) bool { return !m.needs(p) })
	for _, p := range m.Fallback {
		m.Policies = append(m.Policies, p.Name)
	}
	return m.Findings.Err()
}

// needs reports whether a policy governs some table of the checkout.
func (m *importer) needs(p *rules.Policy) bool {
	return slices.ContainsFunc(m.tables, func(t *checkout.Table) bool {
		return slices.Contains(t.Submit.Facts.Policies, events.PolicyRef{Name: p.Name, SHA256: p.SHA256})
	})
}

// write sends withdrawals before tables, so that a table which takes the place of a withdrawn one becomes current.
func (m *importer) write(ctx context.Context) error {
	for _, p := range m.Fallback {
		if _, err := m.client.Admin.SetPolicy(ctx, p); err != nil {
			return err
		}
	}
	if err := m.writeWithdrawals(ctx); err != nil {
		return err
	}
	return m.writeTables(ctx)
}

func (m *importer) writeWithdrawals(ctx context.Context) error {
	byReason := func(a, b ending) int { return cmp.Compare(a.Reason, b.Reason) }
	for _, e := range slices.SortedFunc(maps.Keys(m.endings), byReason) {
		for subjects := range slices.Chunk(m.endings[e], events.MaxSubjects) {
			withdraw := &events.Withdraw{Imported: true, Ban: e.Ban, Reason: e.Reason}
			event := &events.Event{Predicate: events.Predicate{Withdraw: withdraw}, Subjects: subjects}
			if _, err := m.client.Publish(ctx, event, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *importer) writeTables(ctx context.Context) error {
	var done, total int64
	for _, s := range m.steps {
		total += blob.TotalSize(s.files)
	}
	progress := m.Progress("importing bytes")
	ctx = client.WithProgress(ctx, func(sent, _ int64) { progress(done+sent, total) })
	for _, s := range m.steps {
		if s.successor != nil {
			s.event.Submit.Import.Successor = s.successor.id
		}
		receipt, err := m.client.Publish(ctx, s.event, s.files)
		if err != nil {
			return fmt.Errorf("%s: %w", s.table.Path, err)
		}
		s.id = receipt.Event
		done += blob.TotalSize(s.files)
		progress(done, total)
	}
	return nil
}
