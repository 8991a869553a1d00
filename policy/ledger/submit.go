package ledger

import (
	"cmp"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

func (d *decision) submit() error {
	imported := d.event.Submit.Import
	if err := d.needOrImports(events.Lab, "submit", imported != nil); err != nil {
		return err
	}
	s := d.claim()
	same := d.sameClaim(s)
	if same != nil && !d.declaresMore(same) {
		return d.repeats(same.Index)
	}
	if err := d.underCurrentPolicies(); err != nil {
		return err
	}
	if err := d.citesOwnHardware(); err != nil {
		return err
	}
	if imported.IsHistory() {
		return d.importHistory(s)
	}
	if err := d.mayClaim(s); err != nil {
		return err
	}
	d.create(s)
	if imported.IsReviewed() {
		d.importReview(s)
	}
	if same != nil {
		return d.redeclare(same, s)
	}
	return nil
}

// declaresMore reports whether the event names a source that the signer's earlier claim on the same files does not.
func (d *decision) declaresMore(same *Submission) bool {
	declared := d.event.Submit.Source
	if declared.Relation == "" || !d.refusesAsRules2() {
		return false
	}
	return same.Relation != declared.Relation || d.read(same.Source).ID != declared.Submission
}

// redeclare lets a claim that names its source take the place of one that did not. A reviewed one stays, since consumers
// may be using it, until reviewers supersede it. They learn at once that it is borrowed.
func (d *decision) redeclare(earlier, s *Submission) error {
	if err := d.needRules2("declaring a source for files that are submitted already"); err != nil {
		return err
	}
	if s.Source == earlier.Number {
		return refuse("%s has these very files, so it cannot be their source", earlier).Hintf("name the submission that the measurements come from")
	}
	if earlier.Standing.Status != Reviewed {
		d.end(earlier, Withdrawn, "submitted again with its source, as "+s.String(), events.BanNone)
	} else if s.Borrowed {
		d.edit(earlier).DeclaredBorrowed = true
	}
	return nil
}

// sameClaim returns the signer's earlier submission of these files. Of several it prefers one with the event's source.
func (d *decision) sameClaim(s *Submission) *Submission {
	imported := d.event.Submit.Import
	isSame := func(other *Submission) bool {
		return other.Submitter == s.Submitter && other.Files == s.Files && other.Imported == s.Imported &&
			other.Standing.Status.IsLive() != imported.IsHistory() && (!imported.IsReviewed() || other.Standing.Status == Reviewed)
	}
	claims := d.state.WithTable(s.Table)
	if same := d.find(claims, func(other *Submission) bool { return isSame(other) && !d.declaresMore(other) }); same != nil {
		return same
	}
	return d.find(claims, isSame)
}

func (d *decision) mayClaim(s *Submission) error {
	if err := cmp.Or(d.notBanned(s), d.takeSource(s)); err != nil {
		return err
	}
	if earlier := d.reviewedForOthers(s); earlier != nil {
		return refuse("table %s is already reviewed, as submission %s from %s", s.Table.Short(), earlier.ID, earlier.Org).
			Hintf(`see it with "fpm show %s"; to reproduce it, submit your own measurements`, earlier.Ref())
	}
	return nil
}

// takeSource records where the measurements come from, and refuses archived ones under new labels that do not say.
func (d *decision) takeSource(s *Submission) error {
	if declared := d.event.Submit.Source; declared.Relation != "" {
		source, err := d.existingTarget(events.About(events.AboutSubmission, declared.Submission))
		if err == nil {
			s.Source, s.Relation, s.Borrowed = source.Number, declared.Relation, source.Borrowed || declared.Relation == events.Borrowed
		}
		return err
	}
	same := d.state.WithMeasurements(s.Fingerprint)
	if s.Imported || d.find(same, func(other *Submission) bool {
		return !other.Borrowed && (other.Table == s.Table || other.Work == s.Work)
	}) != nil {
		return nil
	}
	if other := d.find(same, func(other *Submission) bool { return other.Standing.HoldsLabels() }); other != nil {
		return Relabelled("the measurements of table "+s.Table.Short(), other)
	}
	return nil
}

// HoldsLabels reports whether the archive still takes these measurements to be of what their labels say.
func (s Standing) HoldsLabels() bool { return s.Status != Withdrawn && s.Status != Rejected }

// Relabelled is the refusal for measurements that the archive has under other labels.
func Relabelled(what string, other *Submission) error {
	return refuse("%s are those of submission %s from %s, under other labels", what, other.ID, other.Submitter).
		Hintf("if its labels were wrong, add --corrects %[1]s; if they stand in for something that you did not measure, add --borrowed-from %[1]s", other.Ref())
}

func (d *decision) claim() *Submission {
	facts := d.event.Submit.Facts
	return &Submission{
		ID: d.event.ID, Table: d.event.Subjects[0].Digest.SHA256, Fingerprint: facts.Fingerprint, Work: facts.Work,
		Files: filesDigest(d.event.Subjects[:d.event.OwnFiles()]), Configuration: append([]digest.Digest{facts.Configuration}, facts.Slots...),
		Submitter: d.signer.Name, Key: d.key, Org: d.signer.Org, Attestation: d.event.Submit.Attestation, Imported: d.event.Submit.Import != nil,
		IsRun: d.event.Subjects[0].Annotations.Role == events.RoleRun, Rows: facts.Rows.Prefill + facts.Rows.Decode,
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

// reviewedForOthers returns a reviewed submission of the same table from another organisation, or nil.
func (d *decision) reviewedForOthers(s *Submission) *Submission {
	return d.find(d.state.WithTable(s.Table), func(other *Submission) bool {
		return other.Standing.Status == Reviewed && !SameName(other.Org, s.Org)
	})
}
