// Package transfer moves whole checkouts into and out of an archive.
package transfer

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/checkout"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/document"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store"
)

// Progress makes the reporter for one step of the work.
type Progress func(step string) func(done, total int64)

// ExportOptions say what to write, and where.
type ExportOptions struct {
	Dir       string
	At        api.Moment
	DatasetID string // default: the archive's origin
	Where     string // narrows the current tables
	Overwrite bool
	Progress  Progress
}

// Exported is the outcome of an export.
type Exported struct {
	Tables  int      `json:"tables"`
	Size    int64    `json:"size"` // of the log
	Dir     string   `json:"dir"`
	Caveats []string `json:"caveats"`
}

// Export writes the current tables as a checkout. What it writes depends on the log alone.
func Export(ctx context.Context, c *client.Client, o ExportOptions) (_ *Exported, err error) {
	size, err := c.SizeAt(ctx, o.At)
	if err != nil {
		return nil, err
	}
	last, err := c.EventAt(ctx, max(size-1, 0))
	if err != nil {
		return nil, err
	}
	where := `current && kind == "table"`
	if o.Where != "" {
		where += " && (" + o.Where + "\n)"
	}
	views, err := c.Select(ctx, api.ListRequest{Cursor: api.Cursor{At: api.Moment{Size: &size}}, Statuses: []ledger.Status{ledger.Reviewed}, Where: where})
	if err != nil {
		return nil, err
	}
	staging, err := dataset.Stage(o.Dir, o.Overwrite, "data", "catalog")
	if err != nil {
		return nil, err
	}
	defer staging.Discard()

	entries := make([]*checkout.Entry, len(views))
	if err := parallel.Each(ctx, len(views), o.Progress("reading tables"), func(ctx context.Context, i int) (err error) {
		if entries[i], err = describe(ctx, c, views[i]); err != nil {
			err = fmt.Errorf("submission %.12s: %w", views[i].ID, err)
		}
		return err
	}); err != nil {
		return nil, err
	}
	checkout.Place(entries)
	generated, err := checkout.Generate(entries, document.Object{
		"dataset_id": cmp.Or(o.DatasetID, store.Origin(c.ID)),
		"source": document.Object{
			"commit_time": time.UnixMilli(last.Entry.Leaf.Time).UTC().Format(time.RFC3339), "archive_id": c.ID.String(), "log_size": size,
		},
	})
	if err != nil {
		return nil, err
	}
	err = parallel.Each(ctx, len(entries), o.Progress("writing tables"), func(ctx context.Context, i int) error {
		return withFiles(ctx, c, entries[i].Files, func(files []blob.File) error { return dataset.Save(staging.Dir, files, false) })
	})
	if err == nil {
		err = dataset.Save(staging.Dir, generated, false)
	}
	if err == nil {
		err = staging.Commit()
	}
	result := &Exported{Tables: len(entries), Size: size, Dir: o.Dir}
	for _, view := range views {
		if view.Caveat() != "" {
			result.Caveats = append(result.Caveats, fmt.Sprintf("submission %.12s is %s", view.ID, view.Caveat()))
		}
	}
	return result, err
}

func withFiles(ctx context.Context, c *client.Client, subjects []events.Subject, use func([]blob.File) error) error {
	files, err := door.Fetch(ctx, c, subjects)
	if err != nil {
		return err
	}
	defer door.Release(files)
	return use(files)
}

// describe uses the policies under which the table was approved, so that a later one changes nothing.
func describe(ctx context.Context, c *client.Client, view *projections.View) (*checkout.Entry, error) {
	approval := view.Approval()
	report, err := door.Recheck(ctx, c, view.Subject().Digest.SHA256, approval.Index)
	if err != nil {
		return nil, err
	}
	defer door.Release(report.Files)
	record, err := c.Record(ctx, approval)
	if err != nil {
		return nil, err
	}
	event, err := c.Event(ctx, view.Subject().Digest.SHA256)
	if err != nil {
		return nil, err
	}
	date := view.SubmittedAt[:len(time.DateOnly)]
	return checkout.Describe(report, record, date, event.Subjects[event.OwnFiles():], func(file events.Subject) (object document.Object, err error) {
		err = withFiles(ctx, c, []events.Subject{file}, func(files []blob.File) (err error) {
			object, err = admission.ReadObject(files[0].Blob)
			return err
		})
		return object, err
	})
}
