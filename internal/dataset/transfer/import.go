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
	id        digest.Digest
	successor *step
}

// Import checks a checkout and brings it in. The result is set, with the findings, even if it is refused.
func Import(ctx context.Context, c *client.Client, o ImportOptions) (*Imported, error) {
	m := &importer{
		ImportOptions: o, client: c, current: map[digest.Digest]bool{},
		endings: map[ending][]events.Subject{}, holders: map[string]*step{},
	}
	if err := c.MayImport(ctx); err != nil {
		return &m.Imported, err
	}
	err := m.check(ctx)
	if err == nil {
		err = m.plan(ctx)
	}
	if err = cmp.Or(err, m.Findings.Err()); err != nil {
		return &Imported{Findings: m.Findings}, err
	} else if !m.DryRun {
		err = m.write(ctx)
	}
	return &m.Imported, err
}

func (m *importer) check(ctx context.Context) error {
	policies, err := m.client.InForce(ctx)
	if err != nil {
		return err
	}
	if len(policies.All) > 0 {
		m.Fallback = nil
	} else {
		policies.All = m.Fallback
	}
	checked, err := checkout.Check(ctx, m.Dir, checkout.Options{Policies: policies, Sources: m.Sources, ForImport: true, Progress: m.Progress("checking")})
	if m.Findings, m.tables = checked.Findings, checked.Tables; err != nil {
		return err
	}
	m.Fallback = slices.DeleteFunc(slices.Clone(m.Fallback), func(p *rules.Policy) bool {
		return !slices.ContainsFunc(m.tables, func(t *checkout.Table) bool {
			return slices.Contains(t.Submit.Facts.Policies, events.PolicyRef{Name: p.Name, SHA256: p.SHA256})
		})
	})
	for _, p := range m.Fallback {
		m.Policies = append(m.Policies, p.Name)
	}
	return m.Findings.Err()
}

// write sends withdrawals before tables, so that a table which takes the place of a withdrawn one becomes current.
func (m *importer) write(ctx context.Context) error {
	for _, p := range m.Fallback {
		if _, err := m.client.SetPolicy(ctx, p); err != nil {
			return err
		}
	}
	for _, ending := range slices.SortedFunc(maps.Keys(m.endings), func(a, b ending) int { return cmp.Compare(a.Reason, b.Reason) }) {
		for subjects := range slices.Chunk(m.endings[ending], events.MaxSubjects) {
			if _, err := m.client.Publish(ctx, &events.Event{Predicate: events.Predicate{Withdraw: &events.Withdraw{Imported: true, Ban: ending.Ban, Reason: ending.Reason}}, Subjects: subjects}, nil); err != nil {
				return err
			}
		}
	}
	var done, total int64
	for _, s := range m.steps {
		total += blob.TotalSize(s.files)
	}
	progress := m.Progress("importing bytes")
	for _, s := range m.steps {
		if s.successor != nil {
			s.event.Submit.Import.Successor = s.successor.id
		}
		receipt, err := m.client.Publish(client.WithProgress(ctx, func(sent, _ int64) { progress(done+sent, total) }), s.event, s.files)
		if err != nil {
			return fmt.Errorf("%s: %w", s.table.Path, err)
		}
		s.id, done = receipt.Event, done+blob.TotalSize(s.files)
		progress(done, total)
	}
	return nil
}
