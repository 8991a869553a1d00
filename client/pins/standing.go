package pins

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/admission"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

const unknownStatus = "unknown"

// Options are what a consumer accepts.
type Options struct {
	// Development accepts tables that are admitted for development alone.
	Development bool
	// Strict refuses a table that is disputed or borrowed, or that has a redacted file.
	Strict bool
}

// forProfile lets a table that is pinned for development stay at that tier.
func (o Options) forProfile(p *Profile) Options {
	o.Development = o.Development || p.isDevelopment()
	return o
}

// unwanted says why the options refuse a table that stands, or is empty.
func (o Options) unwanted(development bool, caveat string) string {
	switch {
	case development && !o.Development:
		return "it is admitted for development alone, which needs --allow-development"
	case o.Strict:
		return caveat
	}
	return ""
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
	Size      int64         `json:"size"` // of the log that was replayed

	view, successor *catalog.Submission
	defect          string // why no options accept it
	caveat          string // why Strict does not
}

// Check learns the standing of every pinned table.
func (l *Lock) Check(ctx context.Context, c *client.Client, o Options) (all []Standing, _ error) {
	err := c.Newest(ctx, func(v *client.Verified) (err error) {
		all, err = l.standings(v, o)
		return err
	})
	return all, err
}

func (l *Lock) standings(v *client.Verified, o Options) (all []Standing, _ error) {
	err := v.View(func(state *projections.State) error {
		for _, name := range l.Names() {
			all = append(all, l.standingsOf(name, state, o)...)
		}
		return nil
	})
	return all, err
}

// standingsOf gives the standing of each table of one profile.
func (l *Lock) standingsOf(name string, state *projections.State, o Options) []Standing {
	var all []Standing
	p := l.Profiles[name]
	for _, table := range p.tables() {
		s := p.standing(state, table, o.forProfile(p))
		s.Profile = name
		s.OK = s.Problem == ""
		s.Size = state.Tree.Size()
		all = append(all, s)
	}
	return all
}

func (p *Profile) isDevelopment() bool {
	return p.Admission != "" && p.Admission != string(events.Serving)
}

func (p *Profile) hasSidecarOf(v *catalog.Submission) bool {
	sidecar, found := v.File(events.RoleSidecar)
	return found && slices.ContainsFunc(p.Files, func(f File) bool { return f.SHA256 == sidecar.SHA256 })
}

// claim picks the submission that a pin means: by its id, or else the best claim on the table with the pinned sidecar.
func (p *Profile) claim(state *projections.State, table digest.Digest) *catalog.Submission {
	claims := state.Claims(table)
	if !p.Submission.IsZero() {
		claims = slices.DeleteFunc(claims, func(v *catalog.Submission) bool { return v.ID != p.Submission.String() })
	}
	if slices.ContainsFunc(claims, p.hasSidecarOf) {
		claims = slices.DeleteFunc(claims, func(v *catalog.Submission) bool { return !p.hasSidecarOf(v) })
	}
	return catalog.BestClaim(claims)
}

// defect says why nobody may use the profile's files as this submission's, or is empty.
func (p *Profile) defect(state *projections.State, v *catalog.Submission) string {
	if err := v.Unfit(); err != nil {
		return err.Error()
	}
	if !admission.KindOf(v.Kind).HasRows() {
		return "it is a run, and the simulator reads tables"
	}
	for _, file := range p.Files {
		if state.Redaction(file.SHA256) != 0 {
			return fmt.Sprintf("the pinned file %s has been redacted", file.Target)
		}
	}
	if !p.hasSidecarOf(v) && !p.Submission.IsZero() {
		return "the pinned files are not those of its submission"
	}
	return ""
}

// judge gives the standing of the profile's files as a submission's, without its successor.
func (p *Profile) judge(state *projections.State, v *catalog.Submission, o Options) Standing {
	s := Standing{ID: v.ID, SHA256: v.SHA256, Status: string(v.Status), Reason: v.Reason, view: v}
	s.defect = p.defect(state, v)
	if s.defect != "" {
		s.Problem = s.defect
		return s
	}
	var caveats, redactions []string
	if v.Caveat() != "" {
		caveats = append(caveats, "it is "+v.Caveat())
	}
	for _, name := range audit.RedactedSupport(state, v) {
		redactions = append(redactions, name+" has been redacted")
	}
	s.caveat = strings.Join(append(caveats, redactions...), "; ")
	s.Problem = o.unwanted(v.Admission != events.Serving, s.caveat)
	if s.Problem == "" {
		s.Warnings = append(p.warnings(v), redactions...)
	}
	return s
}

func (p *Profile) warnings(v *catalog.Submission) []string {
	var warnings []string
	if !p.hasSidecarOf(v) {
		warnings = append(warnings, "the sidecar that was reviewed is not pinned")
	}
	for _, finding := range v.Findings {
		if finding.Rule == "disputed" || finding.Rule == "revoked-key" {
			warnings = append(warnings, finding.Message)
		}
	}
	if v.Borrowed {
		warnings = append(warnings, "its measurements are borrowed from another configuration")
	}
	return warnings
}

// standing gives the standing of one pinned table, with the last of its successors.
func (p *Profile) standing(state *projections.State, table File, o Options) Standing {
	v := p.claim(state, table.SHA256)
	if v == nil {
		defect := "the archive has no such submission of table " + table.SHA256.Short()
		return Standing{SHA256: table.SHA256, Status: unknownStatus, Problem: defect, defect: defect}
	}
	s := p.judge(state, v, o)
	last := state.Submission(v.Number)
	for last.Standing.Successor != 0 {
		last = state.Submission(last.Standing.Successor)
	}
	if last.Number != v.Number {
		s.successor = state.View(last, state.Tree.Size())
		s.Successor = last.ID.String()
		s.Problem += fmt.Sprintf("; its successor is %s (%s)", s.Successor, s.successor.Status)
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
			hint = `"fpm pin update FILE" follows the successors, if the last of them is reviewed`
		}
	}
	if problems == nil {
		return nil
	}
	return fault.Refused.Errorf("%s", strings.Join(problems, "\n")).Hintf("%s", hint)
}
