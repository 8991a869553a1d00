package pins

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"example.com/fpm/events"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/parallel"
)

// receiptName is a file in each profile's root. It lists what a fetch wrote there while the table stood.
const receiptName = ".fpm-pin.json"

// MayFetch refuses development tables without the opt-in.
func (l *Lock) MayFetch(o Options) error {
	for _, name := range l.Names() {
		if p := l.Profiles[name]; p.isDevelopment() && !o.Development {
			return fault.Refused.Errorf("profile %s is admitted for %.40s, not for serving", name, p.Admission).Hintf("add --allow-development to use it")
		}
	}
	return nil
}

func has(root string, file File) bool {
	content, err := blob.FromFile(filepath.Join(root, file.Target))
	return err == nil && content.SHA256 == file.SHA256
}

type receipt struct {
	Stands bool   `json:"stands"`
	Files  []File `json:"files"`
}

func readReceipt(root string) (r receipt) {
	saved, _ := os.ReadFile(filepath.Join(root, receiptName))
	_ = json.Unmarshal(saved, &r)
	return r
}

func (r receipt) file() blob.File {
	text, _ := json.Marshal(r)
	return blob.File{Blob: blob.FromBytes(text), Name: receiptName}
}

// Offline returns nil if an earlier fetch left every pinned file in dir, sound, and none since has found its table ended.
func (l *Lock) Offline(dir string) error {
	for _, name := range l.Names() {
		root := filepath.Join(dir, name)
		if r := readReceipt(root); !r.Stands || !slices.Equal(r.Files, l.Profiles[name].Files) {
			return fmt.Errorf("%s was not fetched while its table stood", root)
		}
		for _, file := range l.Profiles[name].Files {
			if !has(root, file) {
				return fmt.Errorf("%s is missing or damaged", filepath.Join(root, file.Target))
			}
		}
	}
	return nil
}

// Fetch writes each profile's files under a root of its own, if every table stands.
func (l *Lock) Fetch(ctx context.Context, c *client.Client, all []Standing, dir string) error {
	if verdict := Verdict(all); verdict != nil {
		for _, s := range all {
			if root := filepath.Join(dir, s.Profile); !s.OK && readReceipt(root).Stands {
				verdict = errors.Join(verdict, dataset.Save(root, []blob.File{receipt{Files: readReceipt(root).Files}.file()}, true))
			}
		}
		return verdict
	}
	names := l.Names()
	fetched := make([][]blob.File, len(names))
	defer func() { door.Release(slices.Concat(fetched...)) }()
	// Nothing is written until everything is here.
	if err := parallel.Each(ctx, len(names), nil, func(ctx context.Context, i int) (err error) {
		own := slices.DeleteFunc(slices.Clone(all), func(s Standing) bool { return s.Profile != names[i] })
		fetched[i], err = l.Profiles[names[i]].lacking(ctx, c, own, filepath.Join(dir, names[i]))
		return err
	}); err != nil {
		return err
	}
	return parallel.Each(ctx, len(names), nil, func(_ context.Context, i int) error {
		root, files := filepath.Join(dir, names[i]), l.Profiles[names[i]].Files
		// The simulator would find an earlier pin's table beside the new one.
		for _, old := range readReceipt(root).Files {
			if events.IsFileName(old.Target) && !slices.ContainsFunc(files, func(f File) bool { return f.Target == old.Target }) && has(root, old) {
				if err := os.Remove(filepath.Join(root, old.Target)); err != nil {
					return err
				}
			}
		}
		return dataset.Save(root, append(fetched[i], receipt{true, files}.file()), true)
	})
}

// lacking fetches the files that root does not have, each checked against a signed event.
func (p *Profile) lacking(ctx context.Context, c *client.Client, tables []Standing, root string) (files []blob.File, _ error) {
	var signed []events.Subject
	for _, file := range p.Files {
		if has(root, file) {
			continue
		}
		for ; len(tables) > 0; tables = tables[1:] {
			event, err := c.Event(ctx, tables[0].view.Subject().Digest.SHA256)
			if err != nil {
				return files, err
			}
			signed = append(signed, event.Files()...)
		}
		i := slices.IndexFunc(signed, func(s events.Subject) bool { return s.Digest.SHA256 == file.SHA256 })
		if i < 0 {
			return files, fault.Refused.Errorf("profile %s: %s (%s) is not a file of the reviewed submission", filepath.Base(root), file.Target, file.SHA256.Short()).
				Hintf(`pin the table again with "fpm pin add"`)
		}
		content, err := c.File(ctx, signed[i])
		if err != nil {
			return files, err
		}
		files = append(files, blob.File{Blob: content, Name: file.Target})
	}
	return files, nil
}
