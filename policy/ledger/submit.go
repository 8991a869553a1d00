package ledger

import (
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

// redeclare lets a claim that names its source take the place of one that did not. A reviewed claim stays until
// reviewers supersede it, since consumers may be using it. It is marked at once if its measurements are borrowed.
func (d *decision) redeclare(earlier, s *Submission) error {
	if err := d.needRules2("declaring a source for files that are submitted already"); err != nil {
		return err
	}
	if s.Source == earlier.Number {
		return refuse(CodeOwnSource, "%s has these very files, so it cannot be their source", earlier)
	}
	if earlier.Standing.Status != Reviewed {
		d.end(earlier, Withdrawn, "submitted again with its source, as "+s.String(), events.BanNone)
		return nil
	}
	if s.Borrowed {
		d.edit(earlier).DeclaredBorrowed = true
	}
	return nil
}

// sameClaim returns the signer's earlier submission of these files. Of several it prefers one with the event's source.
func (d *decision) sameClaim(s *Submission) *Submission {
	imported := d.event.Submit.Import
	isSame := func(other *Submission) bool {
		if other.Submitter != s.Submitter || other.Files != s.Files || other.Imported != s.Imported {
			return false
		}
		switch {
		case imported.IsHistory():
			return !other.Standing.Status.IsLive()
		case imported.IsReviewed():
			return other.Standing.Status == Reviewed
		}
		return other.Standing.Status.IsLive()
	}
	hasSameSource := func(other *Submission) bool { return isSame(other) && !d.declaresMore(other) }
	claims := d.state.WithTable(s.Table)
	if same := d.find(claims, hasSameSource); same != nil {
		return same
	}
	return d.find(claims, isSame)
}

// mayAnyoneClaim has the checks of a new submission that do not depend on its signer.
func (d *decision) mayAnyoneClaim(s *Submission) error {
	if err := d.notBanned(s); err != nil {
		return err
	}
	return d.takeSource(s)
}

func (d *decision) mayClaim(s *Submission) error {
	if err := d.mayAnyoneClaim(s); err != nil {
		return err
	}
	if earlier := d.reviewedForOthers(s); earlier != nil {
		return refuse(CodeReviewedForOthers, "table %s is already reviewed, as submission %s from %s",
			s.Table.Short(), earlier.ID, earlier.Org).
			WithDetail(DetailRef, earlier.Ref())
	}
	return nil
}

// takeSource records the source that a submission declares for its measurements.
// It refuses one that declares none, if the archive has those measurements under other labels.
func (d *decision) takeSource(s *Submission) error {
	declared := d.event.Submit.Source
	if declared.Relation == "" {
		return d.notRelabelled(s)
	}
	source, err := d.existingTarget(events.About(events.AboutSubmission, declared.Submission))
	if err != nil {
		return err
	}
	s.Source = source.Number
	s.Relation = declared.Relation
	s.Borrowed = source.Borrowed || declared.Relation == events.Borrowed
	return nil
}

func (d *decision) notRelabelled(s *Submission) error {
	if s.Imported {
		return nil
	}
	copies := d.state.WithMeasurements(s.Fingerprint)
	hasSameLabels := func(other *Submission) bool {
		return !other.Borrowed && (other.Table == s.Table || other.Work == s.Work)
	}
	if d.find(copies, hasSameLabels) != nil {
		return nil
	}
	if other := d.find(copies, func(other *Submission) bool { return other.Standing.HoldsLabels() }); other != nil {
		return Relabelled("the measurements of table "+s.Table.Short(), other)
	}
	return nil
}

// HoldsLabels reports whether the archive still takes these measurements to be of what their labels say.
func (s Standing) HoldsLabels() bool { return s.Status != Withdrawn && s.Status != Rejected }

// Relabelled is the refusal for measurements that the archive has under other labels.
func Relabelled(what string, other *Submission) error {
	return refuse(CodeRelabelled, "%s are those of submission %s from %s, under other labels",
		what, other.ID, other.Submitter).
		WithDetail(DetailRef, other.Ref())
}

// claim is the submission that a submit event would make. It has no number or standing yet.
func (d *decision) claim() *Submission {
	submit := d.event.Submit
	facts := &submit.Facts
	file := d.event.MainFile()
	return &Submission{
		ID:            d.event.ID,
		Table:         file.Digest.SHA256,
		Fingerprint:   facts.Fingerprint,
		Work:          facts.Work,
		Files:         filesDigest(d.event.Subjects[:d.event.OwnFiles()]),
		Configuration: append([]digest.Digest{facts.Configuration}, facts.Slots...),
		Submitter:     d.signer.Name,
		Key:           d.key,
		Org:           d.signer.Org,
		Attestation:   submit.Attestation,
		Rows:          facts.Rows.Prefill + facts.Rows.Decode,
		Imported:      submit.Import != nil,
		IsRun:         file.Annotations.Role == events.RoleRun,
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
