package pins

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"example.com/fpm/client"
	"example.com/fpm/fault"
	"example.com/fpm/policy/admission"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// reservePause is the time between two tries for a lock file that another command has.
const reservePause = 10 * time.Millisecond

// Reserve keeps other commands from changing a lock file until release, so that one who reads it, changes it and saves
// it loses nobody's pins. It locks the file's folder: saving replaces the file, and a file of its own would be litter.
func Reserve(ctx context.Context, path string) (release func(), _ error) {
	lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, reservePause); err != nil {
		return nil, fault.Refused.Errorf("cannot change %s: %v", path, err).
			Hintf("choose a folder that exists and that you can write to")
	}
	return func() { _ = lock.Close() }, nil
}

// newProfile pins a submission, unless the options refuse it.
func newProfile(state *projections.State, v *catalog.Submission, o Options) (*Profile, error) {
	if err := v.Unfit(); err != nil {
		return nil, err
	}
	p := &Profile{}
	if admission.KindOf(v.Kind).HasRows() {
		p = profileOf(v)
	}
	if s := p.judge(state, v, o); s.Problem != "" {
		return nil, fault.Refused.Errorf("%.12s: %s", v.ID, s.Problem).
			Hintf(`"fpm list --where current" shows the tables to use`)
	}
	return p, nil
}

// Add pins reviewed tables, and returns their profiles. name, if set, is the profile of the only one.
func (l *Lock) Add(ctx context.Context, c *client.Client, refs []catalog.Ref, name string, o Options) ([]string, error) {
	var names []string
	err := c.Newest(ctx, func(v *client.Verified) error {
		names = nil
		return v.View(func(state *projections.State) error {
			for _, ref := range refs {
				added, err := l.add(state, ref, name, o)
				if err != nil {
					return err
				}
				names = append(names, added)
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	if err := l.validate(); err != nil {
		return nil, fault.Refused.Errorf("%v", err).Hintf(`give --profile letters, digits, ".", "_" and "-"`)
	}
	return names, nil
}

func (l *Lock) add(state *projections.State, ref catalog.Ref, name string, o Options) (string, error) {
	size := state.Tree.Size()
	submission, found, err := state.Resolve(ref, size, catalog.ToRead)
	if err != nil {
		return "", err
	}
	if !found {
		return "", catalog.NoMatch(ref)
	}
	v := state.View(submission, size)
	p, err := newProfile(state, v, o)
	if err != nil {
		return "", err
	}
	if name == "" {
		name = l.nameFor(v)
	}
	l.Profiles[name] = p
	return name, nil
}

// Update moves each pin to its last successor, if that is fit to use. It returns the old standing of those that it
// moved, and then the standing of all.
func (l *Lock) Update(ctx context.Context, c *client.Client, o Options) (moved, all []Standing, _ error) {
	err := c.Newest(ctx, func(v *client.Verified) error {
		before, err := l.standings(v, o)
		if err != nil {
			return err
		}
		err = v.View(func(state *projections.State) error {
			for _, s := range before {
				if l.follow(state, s, o) {
					moved = append(moved, s)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		all, err = l.standings(v, o)
		return err
	})
	return moved, all, err
}

// follow reports whether it has moved a pin to its successor.
func (l *Lock) follow(state *projections.State, s Standing, o Options) bool {
	if s.successor == nil {
		return false
	}
	p, refusal := newProfile(state, s.successor, o.forProfile(l.Profiles[s.Profile]))
	if refusal != nil {
		return false
	}
	l.Profiles[s.Profile] = p
	return true
}
