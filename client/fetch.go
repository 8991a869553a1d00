package client

import (
	"context"
	"fmt"
	"path/filepath"

	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// FetchOptions say what Fetch may do beyond the usual.
type FetchOptions struct {
	// Force fetches a submission that has been rejected, withdrawn or superseded.
	Force bool
	// Overwrite replaces other files of the same names.
	Overwrite bool
	// Warn, if set, is told what a consumer should know, such as that the table is not reviewed yet.
	Warn func(warning string)
}

// Fetched is a submission whose files have been written.
type Fetched struct {
	// Reported is the server's word on how the submission stands. Verify does not need that word.
	Reported *catalog.Submission
	// Paths are the files. Each has the digests that the submission's proven event gives.
	Paths []string
}

// Fetch writes the files of a submission into a folder. If it fails, it leaves no part of a file.
func (c *Client) Fetch(ctx context.Context, ref catalog.Ref, dir string, options FetchOptions) (*Fetched, error) {
	found, err := c.Catalog.Find(ctx, catalog.Lookup{Ref: ref})
	if err != nil {
		return nil, err
	}
	if err := options.allow(found.View); err != nil {
		return nil, err
	}
	files, err := c.Proven.Files(ctx, found.View, ref)
	if err != nil {
		return nil, err
	}
	defer inspect.Release(files)
	if err := dataset.Save(dir, files, options.Overwrite); err != nil {
		return nil, err
	}
	fetched := &Fetched{Reported: found.View}
	for _, file := range files {
		fetched.Paths = append(fetched.Paths, filepath.Join(dir, file.Name))
	}
	return fetched, nil
}

// allow refuses a submission that must not be fetched, and warns of what is amiss with any other.
func (o FetchOptions) allow(view *catalog.Submission) error {
	unusable := view.Unusable()
	if view.ID == "" {
		return fault.Refused.Errorf("the archive never had the bytes, and %s", unusable.Message).
			Hintf("%s", unusable.Hint)
	}
	if !view.Status.IsLive() && !o.Force {
		return unusable.Hintf("%s; --force fetches this one anyway", unusable.Hint)
	}
	if view.Status != ledger.Reviewed {
		o.warn("%s", unusable.Message)
	}
	if view.Caveat() != "" {
		o.warn(`it is %s; see "fpm show %.12s"`, view.Caveat(), view.ID)
	}
	if view.MainFile().Redacted {
		return fault.Refused.Errorf("the bytes of table %s have been redacted", view.SHA256.Short()).
			Hintf(`"fpm log" shows why`)
	}
	for _, file := range view.Files {
		if file.Redacted {
			o.warn("%s has been redacted, and is left out", file.Name)
		}
	}
	return nil
}

func (o FetchOptions) warn(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(fmt.Sprintf(format, args...))
	}
}
