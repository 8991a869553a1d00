package ledger

import (
	"slices"
	"strings"

	"example.com/fpm/events"
)

func (d *decision) review() error {
	if err := d.signer.Need(events.Reviewer, "review"); err != nil {
		return err
	}
	s, err := d.existingTarget(d.event.Target())
	if err != nil {
		return err
	}
	if !s.Standing.Status.IsLive() {
		return d.hasEnded(s)
	}
	if err := d.independentOf(s, "review"); err != nil {
		return err
	}
	verdict := d.verdict()
	isOwn := func(v Verdict) bool { return v.Member == verdict.Member && !v.Imported }
	replaced := s.Standing.Opened
	if i := slices.IndexFunc(s.Standing.Verdicts, isOwn); i >= 0 {
		earlier := s.Standing.Verdicts[i]
		if verdict.saysTheSameAs(earlier) {
			return d.repeats(earlier.Index)
		}
		replaced = earlier.Index
	}
	if err := d.fresh(replaced, "the review of "+s.String()); err != nil {
		return err
	}
	if err := d.mayGiveVerdict(s); err != nil {
		return err
	}
	standing := d.edit(s)
	standing.Verdicts = append(slices.DeleteFunc(standing.Verdicts, isOwn), verdict)
	standing.SetAside = slices.DeleteFunc(standing.SetAside, isOwn)
	d.tally(s)
	return nil
}

// verdict is what a review event says.
func (d *decision) verdict() Verdict {
	r := d.event.Review
	record, _ := d.event.File(events.RoleRecord) // a rejection has none
	return Verdict{
		Index:    d.index,
		Member:   d.signer.Name,
		Key:      d.key,
		Approve:  r.Approve,
		Tier:     r.Admission,
		Reason:   r.Reason,
		Record:   record.Digest.SHA256,
		Accepted: strings.Join(r.Accepted, "\n"),
	}
}

func (v Verdict) saysTheSameAs(other Verdict) bool {
	v.Index = other.Index
	return v == other
}

// mayGiveVerdict has the checks that differ between an approval and a rejection.
func (d *decision) mayGiveVerdict(s *Submission) error {
	if !d.event.Review.Approve {
		if s.Standing.Status == Reviewed {
			return refuse(CodeRejectsReviewed, "%s is reviewed already, and consumers may be using it", s).
				WithDetail(DetailRef, s.Ref())
		}
		return nil
	}
	if err := d.underCurrentPolicies(); err != nil {
		return err
	}
	if earlier := d.reviewedForOthers(s); earlier != nil {
		return refuse(CodeApprovesSecondClaim, "table %s is already reviewed, as submission %s from %s",
			s.Table.Short(), earlier.ID, earlier.Org).
			WithDetail(DetailRef, earlier.Ref())
	}
	return nil
}

// belongsTo reports whether a member is of the submission's organisation, as it was or as the submitter's is now.
func (d *decision) belongsTo(member Member, s *Submission) bool {
	submitter, _ := d.state.Member(s.Submitter)
	return SameName(member.Org, s.Org) || SameName(member.Org, submitter.Org)
}

// isFrom is belongsTo for the signer.
func (d *decision) isFrom(s *Submission) bool { return d.belongsTo(d.signer, s) }

func (d *decision) independentOf(s *Submission, action string) error {
	if !d.isFrom(s) {
		return nil
	}
	return refuse(CodeOwnOrganisation, "%s may not %s %s: it comes from their own organisation, %s",
		d.signer.Name, action, s, d.signer.Org)
}

// approvals counts an imported review as a whole quorum.
func (d *decision) approvals(s *Submission) (all, forServing int64) {
	for _, verdict := range s.Standing.Verdicts {
		if !verdict.Approve {
			continue
		}
		weight := int64(1)
		if verdict.Imported {
			weight = d.Archive.Quorum
		}
		all += weight
		if verdict.Tier == events.Serving {
			forServing += weight
		}
	}
	return all, forServing
}

// tally sets a live submission's status from its verdicts.
func (d *decision) tally(s *Submission) {
	standing := d.edit(s)
	approvals, forServing := d.approvals(s)
	for _, verdict := range standing.Verdicts {
		if !verdict.Approve {
			standing.Status, standing.Reason = Rejected, verdict.Reason
			return
		}
	}
	standing.Reason = ""
	wasReviewed := standing.Status == Reviewed
	if !wasReviewed && (approvals < d.Archive.Quorum || d.reviewedForOthers(s) != nil) {
		standing.Status = Submitted
		return
	}
	standing.Status, standing.Tier = Reviewed, events.Development
	if forServing >= d.Archive.Quorum {
		standing.Tier = events.Serving
	}
	if !wasReviewed {
		d.promote(s)
	}
}

// dropLostQuorum takes a submission's review away if its verdicts no longer bear it out. Call it before tally,
// which never does that, when verdicts have been set aside or brought back.
func (d *decision) dropLostQuorum(s *Submission) {
	approvals, _ := d.approvals(s)
	isRejected := slices.ContainsFunc(s.Standing.Verdicts, func(v Verdict) bool { return !v.Approve })
	if approvals < d.Archive.Quorum || (isRejected && s.Standing.Status == Reviewed) {
		s.Standing.Status = Submitted
		s.Standing.Current = false
		s.Standing.Tier = ""
	}
}

// Awaits reports whether a submission waits for a reviewer's verdict, or for their vote on its successor.
func Awaits(state State, s Submission, reviewer Member) bool {
	d := &decision{state: state, signer: reviewer}
	hasJudged := slices.ContainsFunc(s.Standing.Verdicts, func(v Verdict) bool { return v.Member == reviewer.Name })
	if s.Standing.Status == Submitted && !hasJudged && !d.isFrom(&s) {
		return true
	}
	if slices.ContainsFunc(s.Standing.Votes, func(v Vote) bool { return v.Member == reviewer.Name }) {
		return false
	}
	return slices.ContainsFunc(s.Standing.Votes, func(v Vote) bool {
		successor := d.read(v.Successor)
		return successor.Standing.Status == Reviewed && !d.isFrom(successor)
	})
}
