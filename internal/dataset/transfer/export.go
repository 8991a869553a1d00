// Package transfer moves whole checkouts into and out of an archive.
package transfer

import (
	"context"
	"fmt"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/dataset/checkout"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

// Progress makes the reporter for one step of the work.
type Progress func(step string) func(done, total int64)

// ExportOptions say what to write, and where.
type ExportOptions struct {
	Dir       string
	At        catalog.Moment
	DatasetID string // default: the imported one, or the one in Dir, or the archive's origin
	Where     string // narrows the current tables
	Overwrite bool
	DryRun    bool
	Progress  Progress
}

// Exported is the outcome of an export, or what it would be.
type Exported struct {
	Tables    int    `json:"tables"`
	Size      int64  `json:"size"` // of the log
	Dir       string `json:"dir"`
	DatasetID string `json:"dataset_id"`
	DryRun    bool   `json:"dry_run"`
	// Complete is false if a current table is left out.
	Complete bool      `json:"complete"`
	LeftOut  []LeftOut `json:"left_out"`
	Caveats  []string  `json:"caveats"`
	Changes
}

// LeftOut is a current table that cannot be exported, since a file that it needs has been redacted.
type LeftOut struct {
	ID     string        `json:"id"`
	SHA256 digest.Digest `json:"sha256"`
	Reason string        `json:"reason"`
}

// exporter is one export.
type exporter struct {
	ExportOptions
	client    *client.Client
	described map[approved]described
}

// Export writes the current tables as a checkout. It changes the folder as a whole or not at all, and never
// removes bytes that the archive lacks.
func Export(ctx context.Context, c *client.Client, o ExportOptions) (*Exported, error) {
	x := &exporter{ExportOptions: o, client: c, described: map[approved]described{}}
	target, err := openTarget(o.Dir, o.DryRun)
	if err != nil {
		return nil, err
	}
	defer target.close()
	present, err := target.list(o.Overwrite)
	if err != nil {
		return nil, err
	}
	planned, result, err := x.plan(ctx)
	if err != nil {
		return nil, err
	}
	result.Changes, err = x.survey(ctx, present, planned)
	if err != nil {
		return nil, err
	}
	if o.DryRun {
		return result, nil
	}
	write := func(staged string) error { return x.write(ctx, staged, planned) }
	return result, target.replace(present, result.Changes, write)
}

// plan works out the checkout that is asked for, and writes nothing.
func (x *exporter) plan(ctx context.Context) (*layout, *Exported, error) {
	size, err := x.client.Catalog.SizeAt(ctx, x.At)
	if err != nil {
		return nil, nil, err
	}
	views, err := x.currentTables(ctx, size, x.Where)
	if err != nil {
		return nil, nil, err
	}
	entries, leftOut, err := x.describeAll(ctx, views)
	if err != nil {
		return nil, nil, err
	}
	result := &Exported{Tables: len(entries), Size: size, Dir: x.Dir, DryRun: x.DryRun, LeftOut: leftOut}
	result.Complete = len(leftOut) == 0
	for _, view := range views {
		if view.Caveat() != "" {
			result.Caveats = append(result.Caveats, fmt.Sprintf("submission %.12s is %s", view.ID, view.Caveat()))
		}
	}
	if err := x.chooseDatasetID(ctx, result, views); err != nil {
		return nil, nil, err
	}
	origin := checkout.Origin{DatasetID: result.DatasetID, LogSize: size}
	for _, table := range leftOut {
		origin.LeftOut = append(origin.LeftOut, table.SHA256.String())
	}
	planned, err := x.layOut(ctx, entries, origin)
	return planned, result, err
}

// write puts a checkout's files into an empty folder.
func (x *exporter) write(ctx context.Context, dir string, planned *layout) error {
	save := func(files []blob.File) error { return dataset.Save(dir, files, false) }
	err := parallel.Each(ctx, len(planned.entries), x.Progress("writing tables"), func(ctx context.Context, i int) error {
		return withFiles(ctx, x.client, planned.entries[i].Files(), save)
	})
	if err != nil {
		return err
	}
	return save(planned.listings)
}

func withFiles(ctx context.Context, c *client.Client, subjects []events.Subject, use func([]blob.File) error) error {
	files, err := inspect.Fetch(ctx, c.ForInspection(), subjects)
	if err != nil {
		return err
	}
	defer inspect.Release(files)
	return use(files)
}
