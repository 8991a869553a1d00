package transfer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/dataset/checkout"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

// layout is a checkout that is yet to be written.
type layout struct {
	entries  []*checkout.Entry
	listings []blob.File // the manifests and the catalog
}

// digests gives the SHA-256 of each file, by its path.
func (l *layout) digests() map[string]digest.Digest {
	files := map[string]digest.Digest{}
	for _, entry := range l.entries {
		for _, file := range entry.Files() {
			files[file.Name] = file.Digest.SHA256
		}
	}
	for _, file := range l.listings {
		files[file.Name] = file.SHA256
	}
	return files
}

// layOut places the entries, and generates what lists them. It takes the origin's archive and time from the log.
func (x *exporter) layOut(ctx context.Context, entries []*checkout.Entry, origin checkout.Origin) (*layout, error) {
	last, err := x.client.Proven.EventAt(ctx, max(origin.LogSize-1, 0))
	if err != nil {
		return nil, err
	}
	origin.ArchiveID = x.client.ID.String()
	origin.Time = time.UnixMilli(last.Entry.Leaf.Time).UTC().Format(time.RFC3339)
	checkout.Place(entries)
	listings, err := checkout.Generate(entries, origin)
	return &layout{entries: entries, listings: listings}, err
}

func asOf(size int64) catalog.Cursor { return catalog.Cursor{At: catalog.Moment{Size: &size}} }

func (x *exporter) currentTables(ctx context.Context, size int64, narrowed string) ([]*catalog.Submission, error) {
	where := `current && kind == "table"`
	if narrowed != "" {
		where += " && (" + narrowed + "\n)"
	}
	return x.client.Catalog.Select(ctx, catalog.Query{Cursor: asOf(size), Statuses: []ledger.Status{ledger.Reviewed}, Where: where})
}

// approved is all that the description of a table depends on.
type approved struct {
	submission string
	approval   int64
}

// described has an entry, or else the redaction that keeps the table out.
type described struct {
	entry    *checkout.Entry
	redacted error
}

// describeAll returns entries that are yet to be placed. It reads no table twice.
func (x *exporter) describeAll(ctx context.Context, views []*catalog.Submission) ([]*checkout.Entry, []LeftOut, error) {
	key := func(view *catalog.Submission) approved {
		return approved{submission: view.ID, approval: view.Approval().Index}
	}
	results := make([]described, len(views))
	err := parallel.Each(ctx, len(views), x.Progress("reading tables"), func(ctx context.Context, i int) error {
		if known, found := x.described[key(views[i])]; found {
			results[i] = known
			return nil
		}
		entry, err := describe(ctx, x.client, views[i])
		if errors.Is(err, inspect.ErrRedacted) {
			results[i].redacted = err
			return nil
		}
		if err != nil {
			return fmt.Errorf("submission %.12s: %w", views[i].ID, err)
		}
		results[i].entry = entry
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	var entries []*checkout.Entry
	var leftOut []LeftOut
	for i, view := range views {
		x.described[key(view)] = results[i]
		if results[i].redacted != nil {
			leftOut = append(leftOut, LeftOut{ID: view.ID, SHA256: view.SHA256, Reason: results[i].redacted.Error()})
			continue
		}
		entries = append(entries, results[i].entry.Clone())
	}
	return entries, leftOut, nil
}

// describe uses the policies under which the table was approved, so that a later one changes nothing.
func describe(ctx context.Context, c *client.Client, view *catalog.Submission) (*checkout.Entry, error) {
	event, err := c.Proven.Event(ctx, view.Subject().Digest.SHA256)
	if err != nil {
		return nil, err
	}
	approval := view.Approval()
	report, err := inspect.Recheck(ctx, c.ForInspection(), event.ID, approval.Index)
	if err != nil {
		return nil, err
	}
	defer inspect.Release(report.Files)
	record, err := c.Proven.Record(ctx, approval)
	if err != nil {
		return nil, err
	}
	date, _, _ := strings.Cut(view.SubmittedAt, "T")
	read := func(file events.Subject) (document.Object, error) { return readDocument(ctx, c, file) }
	entry, err := checkout.Describe(report, record, date, event.ImportedFiles(), read)
	if err != nil {
		return nil, err
	}
	// Measurement files have not been read yet, and the manifests would list one that is gone.
	for _, file := range entry.Files() {
		if view.IsRedacted(file.Digest.SHA256) {
			return nil, fmt.Errorf("the file %s %w", file.Name, inspect.ErrRedacted)
		}
	}
	return entry, nil
}

func readDocument(ctx context.Context, c *client.Client, file events.Subject) (document.Object, error) {
	content, err := c.Proven.File(ctx, file)
	if err != nil {
		return nil, err
	}
	defer content.Remove()
	return admission.ReadObject(content)
}
