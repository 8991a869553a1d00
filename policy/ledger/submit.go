package ledger

import (
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

func (d *decision) submit() error {
	if err := d.need(events.Lab, "submit"); err != nil {
		return err
	}
	s := d.claim()
	if same := d.find(d.state.WithTable(s.Table), func(other *Submission) bool {
		return other.Standing.Status.IsLive() && other.Submitter == s.Submitter && other.Files == s.Files
	}); same != nil {
		return d.repeats(same.Index)
	}
	if err := d.notBanned(s); err != nil {
		return err
	}
	if earlier := d.reviewedForOthers(s); earlier != nil {
		return refuse("table %s is already reviewed, as submission %s from %s", s.Table.Short(), earlier.ID, earlier.Org).
			Hintf(`see it with "fpm show %s"; to reproduce it, submit your own measurements`, earlier.Ref())
	}
	d.create(s)
	return nil
}

func (d *decision) claim() *Submission {
	facts := d.event.Submit.Facts
	return &Submission{
		ID: d.event.ID, Table: d.event.Subjects[0].Digest.SHA256, Fingerprint: facts.Fingerprint,
		Files: filesDigest(d.event.Subjects), Configuration: []digest.Digest{facts.Configuration},
		Submitter: d.signer.Name, Org: d.signer.Org,
	}
}

// filesDigest ignores names and order: a renamed file is the same file.
func filesDigest(files []events.Subject) digest.Digest {
	lines := make([]string, len(files))
	for i, file := range files {
		lines[i] = string(file.Digest.SHA256[:]) + file.Annotations.Role
	}
	slices.Sort(lines)
	return digest.Of([]byte(strings.Join(lines, "\n")))
}

// banOn returns the ended submission that keeps this one's table or measurements out, or nil.
func (d *decision) banOn(s *Submission) *Submission {
	if banned := d.find(d.state.WithTable(s.Table), func(other *Submission) bool { return other.Standing.BansTable() }); banned != nil {
		return banned
	}
	return d.find(d.state.WithMeasurements(s.Fingerprint), func(other *Submission) bool {
		return other.Standing.Ban == events.BanMeasurements
	})
}

func (d *decision) notBanned(s *Submission) error {
	banned := d.banOn(s)
	if banned == nil {
		return nil
	}
	what := "the digest of table " + s.Table.Short() + " is withdrawn"
	if banned.Table != s.Table {
		what = "table " + s.Table.Short() + " holds withdrawn measurements"
	}
	cause := d.hasEnded(banned)
	return refuse("%s: %v", what, cause).Hintf("measure again and submit the new table; %s", cause.Hint)
}

// reviewedForOthers returns a reviewed submission of the same table from another organisation, or nil.
func (d *decision) reviewedForOthers(s *Submission) *Submission {
	return d.find(d.state.WithTable(s.Table), func(other *Submission) bool {
		return other.Standing.Status == Reviewed && !sameName(other.Org, s.Org)
	})
}
