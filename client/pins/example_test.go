package pins_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"example.com/fpm/client"
	"example.com/fpm/client/pins"
	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/projections/catalog"
)

// A consumer pins a reviewed table in a lock file, and fetches the files that it pins.
func Example() {
	ctx := context.Background()
	c, ref, dir, cleanUp := archiveWithATable(ctx) // a program would call client.Dial
	defer cleanUp()

	lock := pins.New(c.ID)
	if _, err := lock.Add(ctx, c, []catalog.Ref{ref}, "baseline", pins.Options{}); err != nil {
		log.Print(err)
		return
	}
	if err := lock.Save(filepath.Join(dir, "fpm.lock")); err != nil {
		log.Print(err)
		return
	}

	// Fetch replays the log, and writes nothing unless every pinned table still stands.
	standings, err := lock.Fetch(ctx, c, filepath.Join(dir, "tables"), pins.Options{})
	if err != nil {
		log.Print(err)
		return
	}
	for _, standing := range standings {
		fmt.Println(standing.Profile, "is", standing.Status)
	}
	for _, file := range lock.Profiles["baseline"].Files {
		fmt.Println(filepath.Base(file.Target))
	}
	// Output:
	// baseline is reviewed
	// fpm_forward_perf.parquet
	// fpm_forward_perf.metadata.json
}

// archiveWithATable starts an archive that has one reviewed synthetic table, in a temporary folder.
func archiveWithATable(ctx context.Context) (c *client.Client, ref catalog.Ref, dir string, cleanUp func()) {
	dir = synthetic.Must(os.MkdirTemp("", "fpm-example"))
	archive := fpmtest.New(dir, 1).Serve()
	lab := archive.Connect("lab-a")
	ref = catalog.Ref(synthetic.Must(fpmtest.Submit(ctx, lab, synthetic.Table{Seed: 1}.Files())).Event.String())
	synthetic.Must(0, lab.Close(ctx))
	c = archive.Connect("reviewer-1")
	target := synthetic.Must(c.Lifecycle.Target(ctx, ref, catalog.ToChange))
	synthetic.Must(c.Review(ctx, target, events.Review{Approve: true}, nil))
	return c, ref, dir, func() {
		_ = c.Close(ctx)
		archive.Stop()
		_ = os.RemoveAll(dir)
	}
}
