package pins

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/audit"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// Options are what a consumer accepts.
type Options struct {
	Development bool // tables that are admitted for development alone
	Strict      bool // and no table that is disputed or borrowed
}

// Standing is what a replay of the log says of a pinned table.
type Standing struct {
	Profile   string        `json:"profile"`
	OK        bool          `json:"ok"`
	ID        string        `json:"id"`
	SHA256    digest.Digest `json:"sha256"`
	Status    string        `json:"status"`
	Reason    string        `json:"reason"`
	Successor string        `json:"successor"` // the last in the line
	Problem   string        `json:"problem"`
	Warnings  []string      `json:"warnings"`

	view, successor *projections.View
}

func (o Options) refusal(v *projections.View) string {
	switch {
	case v.Status != ledger.Reviewed:
		return audit.Unusable(v).Message
	case v.Kind != events.RoleTable:
		return "it is a run, and the simulator reads tables"
	case v.Admission != events.Serving && !o.Development:
		return "it is admitted for development alone, which needs --allow-development"
	case o.Strict && v.Caveat() != "":
		return "it is " + v.Caveat()
	}
	return ""
}

func replayed(ctx context.Context, c *client.Client, read func(*projections.State, int64) error) error {
	return c.Replay(ctx, false, func(v *client.Verified) error {
		return v.View(func(state *projections.State) error { return read(state, v.Head.Size) })
	})
}

// Check learns the standing of every pinned table. One that is pinned for development may stay at that tier.
func (l *Lock) Check(ctx context.Context, c *client.Client, o Options) (all []Standing, _ error) {
	err := replayed(ctx, c, func(state *projections.State, size int64) error {
		all = nil
		for _, name := range l.Names() {
			p := l.Profiles[name]
			for _, table := range p.tables() {
				s := p.standing(state, size, table, Options{o.Development || p.isDevelopment(), o.Strict})
				s.Profile, s.OK = name, s.Problem == ""
				all = append(all, s)
			}
		}
		return nil
	})
	return all, err
}

func (p *Profile) isDevelopment() bool {
	return p.Admission != "" && p.Admission != string(events.Serving)
}

func (p *Profile) pins(file digest.Digest) bool {
	return slices.ContainsFunc(p.Files, func(f File) bool { return f.SHA256 == file })
}

// claim picks the submission that a pin means: by its id, or else the best claim on the table with the pinned sidecar.
func (p *Profile) claim(state *projections.State, table digest.Digest) *projections.View {
	claims := state.Claims(table)
	if !p.Submission.IsZero() {
		claims = slices.DeleteFunc(claims, func(v *projections.View) bool { return v.ID != p.Submission.String() })
	}
	rank := func(v *projections.View) (rank int) {
		for _, good := range []bool{p.hasSidecarOf(v), v.Status == ledger.Reviewed, v.Status.IsLive(), v.Ban != events.BanNone} {
			if rank *= 2; good {
				rank++
			}
		}
		return rank
	}
	if len(claims) == 0 {
		return nil
	}
	return slices.MaxFunc(claims, func(a, b *projections.View) int { return rank(a) - rank(b) })
}

func (p *Profile) hasSidecarOf(v *projections.View) bool {
	return len(v.Files) > 1 && p.pins(v.Files[1].SHA256)
}

func (p *Profile) standing(state *projections.State, size int64, table File, o Options) Standing {
	v := p.claim(state, table.SHA256)
	if v == nil {
		return Standing{SHA256: table.SHA256, Status: "unknown", Problem: "the archive has no such submission of table " + table.SHA256.Short()}
	}
	s := Standing{ID: v.ID, SHA256: table.SHA256, Status: string(v.Status), Reason: v.Reason, Problem: o.refusal(v), view: v}
	for last := state.Submission(v.Number); last.Standing.Successor != 0; {
		last = state.Submission(last.Standing.Successor)
		s.successor, s.Successor = state.View(last, size), last.ID.String()
	}
	if s.successor != nil {
		s.Problem += fmt.Sprintf("; its successor is %s (%s)", s.Successor, s.successor.Status)
	}
	if s.Problem != "" {
		return s
	}
	if !p.hasSidecarOf(v) && !p.Submission.IsZero() {
		s.Problem = "the pinned files are not those of its submission"
	} else if !p.hasSidecarOf(v) {
		s.Warnings = append(s.Warnings, "the sidecar that was reviewed is not pinned")
	}
	for _, finding := range v.Findings {
		if finding.Rule == "disputed" || finding.Rule == "revoked-key" {
			s.Warnings = append(s.Warnings, finding.Message)
		}
	}
	if v.Borrowed {
		s.Warnings = append(s.Warnings, "its measurements are borrowed from another configuration")
	}
	return s
}

// Verdict is nil if every table stands.
func Verdict(all []Standing) error {
	var problems []string
	hint := `see the table with "fpm show", and pin another with "fpm pin add"`
	for _, s := range all {
		if !s.OK {
			problems = append(problems, s.Profile+": "+s.Problem)
		}
		if s.Successor != "" {
			hint = `"fpm pin update FILE" follows the successors`
		}
	}
	if problems == nil {
		return nil
	}
	return fault.Refused.Errorf("%s", strings.Join(problems, "\n")).Hintf("%s", hint)
}

// Add pins reviewed tables, and returns their profiles. name, if set, is the profile of the only one.
func (l *Lock) Add(ctx context.Context, c *client.Client, refs []projections.Ref, name string, o Options) (names []string, _ error) {
	err := replayed(ctx, c, func(state *projections.State, size int64) error {
		names = nil
		for _, ref := range refs {
			submission, found, err := state.Resolve(ref, size, projections.ToRead)
			if err != nil || !found {
				return cmp.Or(err, projections.NoMatch(ref))
			}
			v := state.View(submission, size)
			if v.Status != ledger.Reviewed {
				return audit.Unusable(v)
			} else if refusal := o.refusal(v); refusal != "" {
				return fault.Refused.Errorf("%s: %s", ref, refusal).Hintf(`"fpm list --where current" shows the tables to use`)
			}
			names = append(names, cmp.Or(name, l.nameFor(v)))
			l.Profiles[names[len(names)-1]] = profileOf(v)
		}
		if err := l.validate(); err != nil {
			return fault.Refused.Errorf("%v", err).Hintf(`give --profile letters, digits, ".", "_" and "-"`)
		}
		return nil
	})
	return names, err
}

// Follow moves each pin to its last successor if that is fit to use, and returns those that it moved.
func (l *Lock) Follow(all []Standing, o Options) (moved []Standing) {
	for _, s := range all {
		if s.successor != nil && (Options{o.Development || l.Profiles[s.Profile].isDevelopment(), o.Strict}).refusal(s.successor) == "" {
			l.Profiles[s.Profile], moved = profileOf(s.successor), append(moved, s)
		}
	}
	return moved
}
