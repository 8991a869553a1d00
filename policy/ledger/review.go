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
	s, err := d.existingTarget(d.event.Subjects[0])
	if err != nil {
		return err
	}
	if !s.Standing.Status.IsLive() {
		return d.hasEnded(s)
	}
	if err := d.independentOf(s, "review"); err != nil {
		return err
	}
	r := d.event.Review
	verdict := Verdict{Member: d.signer.Name, Key: d.key, Approve: r.Approve, Tier: r.Admission, Reason: r.Reason, Accepted: strings.Join(r.Accepted, "\n")}
	if r.Approve {
		verdict.Record = d.event.Subjects[1].Digest.SHA256
	}
	own := func(v Verdict) bool { return v.Member == verdict.Member && !v.Imported }
	replaced := s.Standing.Opened
	if i := slices.IndexFunc(s.Standing.Verdicts, own); i >= 0 {
		replaced = s.Standing.Verdicts[i].Index
		if verdict.Index = replaced; verdict == s.Standing.Verdicts[i] {
			return d.repeats(replaced)
		}
	}
	if err := d.fresh(replaced, "the review of "+s.String()); err != nil {
		return err
	}
	if err := d.underCurrentPolicies(); r.Approve && err != nil {
		return err
	}
	if !r.Approve && s.Standing.Status == Reviewed {
		return refuse("%s is reviewed already, and consumers may be using it", s).
			Hintf(`take it back with "fpm withdraw %s --reason TEXT"`, s.Ref())
	}
	if earlier := d.reviewedForOthers(s); r.Approve && earlier != nil {
		return refuse("table %s is already reviewed, as submission %s from %s", s.Table.Short(), earlier.ID, earlier.Org).
			Hintf(`reject this claim, or first withdraw that one with "fpm withdraw %s --ban none --reason TEXT"`, earlier.Ref())
	}
	verdict.Index = d.index
	standing := d.edit(s)
	standing.Verdicts = append(slices.DeleteFunc(standing.Verdicts, own), verdict)
	standing.SetAside = slices.DeleteFunc(standing.SetAside, own)
	d.tally(s)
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
	return refuse("%s may not %s %s: it comes from their own organisation, %s", d.signer.Name, action, s, d.signer.Org).
		Hintf("ask a reviewer from another organisation")
}

// approvals counts an imported review as a whole quorum.
func (d *decision) approvals(s *Submission) (all, forServing int64) {
	for _, verdict := range s.Standing.Verdicts {
		weight := int64(1)
		if !verdict.Approve {
			continue
		} else if verdict.Imported {
			weight = d.Archive.Quorum
		}
		if all += weight; verdict.Tier == events.Serving {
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

// dropLostQuorum comes before tally for a submission whose verdicts have been taken away, or brought back.
func (d *decision) dropLostQuorum(s *Submission) {
	approvals, _ := d.approvals(s)
	isRejected := slices.ContainsFunc(s.Standing.Verdicts, func(v Verdict) bool { return !v.Approve })
	if approvals < d.Archive.Quorum || (isRejected && s.Standing.Status == Reviewed) {
		s.Standing.Status, s.Standing.Current, s.Standing.Tier = Submitted, false, ""
	}
}
