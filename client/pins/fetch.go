package pins

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/store/blob"
)

// MayFetch refuses development tables without the opt-in.
func (l *Lock) MayFetch(o Options) error {
	for _, name := range l.Names() {
		p := l.Profiles[name]
		if p.isDevelopment() && !o.Development {
			return fault.Refused.Errorf("profile %s is admitted for %.40s, not for serving", name, p.Admission).
				Hintf("add --allow-development to use it")
		}
	}
	return nil
}

// has reports whether a root holds a pinned file, unchanged.
func has(root string, file File) bool {
	content, err := blob.FromFile(filepath.Join(root, file.Target))
	return err == nil && content.SHA256 == file.SHA256
}

// delivery is the fetch of one profile.
type delivery struct {
	profile *Profile
	root    string
	tables  []Standing
	earlier receipt
	fetched []blob.File
}

// Fetch learns the standing of every table. If they all stand, it writes each profile's files under a root of its own.
func (l *Lock) Fetch(ctx context.Context, c *client.Client, dir string, o Options) (all []Standing, _ error) {
	err := c.Newest(ctx, func(v *client.Verified) (err error) {
		all, err = l.standings(v, o)
		if err != nil {
			return err
		}
		deliveries, err := l.deliveries(c, v, dir, all)
		if err != nil {
			return err
		}
		if verdict := Verdict(all); verdict != nil {
			return errors.Join(verdict, markRefused(c, v, deliveries))
		}
		if err := c.Memory().Follow(); err != nil {
			return err
		}
		return deliver(ctx, c, v, deliveries)
	})
	return all, err
}

// deliveries refuses a root whose last fetch, perhaps from another home, knew more of the log than this one does.
func (l *Lock) deliveries(c *client.Client, v *client.Verified, dir string, all []Standing) ([]*delivery, error) {
	var deliveries []*delivery
	for _, name := range l.Names() {
		d := &delivery{profile: l.Profiles[name], root: filepath.Join(dir, name)}
		d.earlier = readReceipt(d.root)
		if d.earlier.Archive == c.ID && d.earlier.Size > v.Head.Size {
			return nil, fault.Unavailable.
				Errorf("the last fetch into %s saw the archive with %d events, and this one sees %d",
					d.root, d.earlier.Size, v.Head.Size).
				Hintf("fetch from the archive itself, or from a newer mirror")
		}
		d.tables = slices.DeleteFunc(slices.Clone(all), func(s Standing) bool { return s.Profile != name })
		deliveries = append(deliveries, d)
	}
	return deliveries, nil
}

// receipt records the standing without regard to this fetch's options, since a later fetch may have others.
func (d *delivery) receipt(c *client.Client, v *client.Verified) receipt {
	r := receipt{
		Stands: true, Files: d.profile.Files, Archive: c.ID, Submission: d.profile.Submission,
		Size: v.Head.Size, Checkpoint: string(v.Head.Note),
	}
	for _, s := range d.tables {
		if s.defect != "" {
			r.Stands = false
			r.Problem = s.defect
			continue
		}
		r.Development = r.Development || s.view.Admission != events.Serving
		if s.caveat != "" {
			r.Caveat = s.caveat
		}
	}
	return r
}

// markRefused leaves the bad news beside the files of an earlier fetch, for a home that does not have it.
func markRefused(c *client.Client, v *client.Verified, deliveries []*delivery) error {
	var errs []error
	for _, d := range deliveries {
		if Verdict(d.tables) != nil && slices.Equal(d.earlier.Files, d.profile.Files) {
			errs = append(errs, dataset.Save(d.root, []blob.File{d.receipt(c, v).file()}, true))
		}
	}
	return errors.Join(errs...)
}

// deliver writes nothing until every file is here.
func deliver(ctx context.Context, c *client.Client, v *client.Verified, deliveries []*delivery) error {
	defer func() {
		for _, d := range deliveries {
			inspect.Release(d.fetched)
		}
	}()
	err := parallel.Each(ctx, len(deliveries), nil, func(ctx context.Context, i int) error {
		return deliveries[i].fetchLacking(ctx, v)
	})
	if err != nil {
		return err
	}
	return parallel.Each(ctx, len(deliveries), nil, func(_ context.Context, i int) error {
		d := deliveries[i]
		if err := d.removeEarlier(); err != nil {
			return err
		}
		return dataset.Save(d.root, append(slices.Clone(d.fetched), d.receipt(c, v).file()), true)
	})
}

// removeEarlier takes away an earlier pin's files, which the simulator would find beside the new ones.
func (d *delivery) removeEarlier() error {
	for _, old := range d.earlier.Files {
		kept := slices.ContainsFunc(d.profile.Files, func(f File) bool { return f.Target == old.Target })
		if kept || !events.IsFileName(old.Target) || !has(d.root, old) {
			continue
		}
		if err := os.Remove(filepath.Join(d.root, old.Target)); err != nil {
			return err
		}
	}
	return nil
}

// fetchLacking fetches the files that the root does not have, each checked against a signed event.
func (d *delivery) fetchLacking(ctx context.Context, v *client.Verified) error {
	lacking := slices.DeleteFunc(slices.Clone(d.profile.Files), func(f File) bool { return has(d.root, f) })
	if len(lacking) == 0 {
		return nil
	}
	var signed []events.Subject
	for _, table := range d.tables {
		logged, err := v.EventAt(ctx, table.view.Index)
		if err != nil {
			return err
		}
		signed = append(signed, logged.Files()...)
	}
	for _, file := range lacking {
		i := slices.IndexFunc(signed, func(s events.Subject) bool { return s.Digest.SHA256 == file.SHA256 })
		if i < 0 {
			return fault.Refused.Errorf("profile %s: %s (%s) is not a file of the reviewed submission",
				filepath.Base(d.root), file.Target, file.SHA256.Short()).Hintf(`pin the table again with "fpm pin add"`)
		}
		content, err := v.File(ctx, signed[i])
		if err != nil {
			return err
		}
		d.fetched = append(d.fetched, blob.File{Blob: content, Name: file.Target})
	}
	return nil
}
