package ledger

import (
	"slices"

	"example.com/fpm/events"
)

func (d *decision) supersede() error {
	if err := d.signer.Need(events.Reviewer, "supersede"); err != nil {
		return err
	}
	old, err := d.existingTarget(d.event.Target())
	if err != nil {
		return err
	}
	successor, err := d.existingTarget(d.event.Successor())
	if err != nil {
		return err
	}
	if err := d.maySupersede(old, successor); err != nil {
		return err
	}
	own := func(v Vote) bool { return v.Member == d.signer.Name }
	replaced := max(old.Standing.Opened, successor.Standing.Opened)
	if i := slices.IndexFunc(old.Standing.Votes, own); i >= 0 {
		vote := old.Standing.Votes[i]
		if vote.Successor == successor.Number && vote.Index > replaced {
			return d.repeats(vote.Index)
		}
		replaced = max(replaced, vote.Index)
	}
	if err := d.fresh(replaced, "the succession of "+old.String()); err != nil {
		return err
	}
	standing := d.edit(old)
	cast := Vote{Index: d.index, Member: d.signer.Name, Key: d.key, Successor: successor.Number}
	standing.Votes = append(slices.DeleteFunc(standing.Votes, own), cast)
	var votes int64
	for _, vote := range standing.Votes {
		// A vote given before the successor was reinstated was about a review that no longer stands.
		if vote.Successor == successor.Number && vote.Index > successor.Standing.Opened {
			votes++
		}
	}
	if votes < d.Archive.Quorum {
		return nil
	}
	return d.replace(old, successor)
}

// maySupersede also rules out cycles: a successor is reviewed, so it has no successor of its own.
func (d *decision) maySupersede(old, successor *Submission) error {
	s := d.event.Supersede
	isServing := old.Standing.Status == Reviewed && old.Standing.Tier == events.Serving
	switch {
	case old.Standing.Successor != 0:
		return refuse(CodeHasSuccessor, "%s has a successor already, %s", old, d.read(old.Standing.Successor)).
			WithDetail(DetailRef, old.Ref())
	case old.IsRun != successor.IsRun && !old.IsBare():
		return refuse(CodeSuccessorOfOtherKind, "one of %s and %s is a table, and the other a run", old, successor)
	case !successor.Standing.Status.IsLive():
		return d.hasEnded(successor)
	case successor.Standing.Status != Reviewed:
		return refuse(CodeSuccessorUnreviewed, "%s is %s, and a successor must be reviewed",
			successor, successor.Standing.Status).
			WithDetail(DetailRef, successor.Ref())
	case isServing && successor.Standing.Tier == events.Development:
		return refuse(CodeSuccessorOfLowerTier, "%s is admitted for development, and may not displace a serving table",
			successor).
			WithDetail(DetailRef, old.Ref())
	case s.Coverage.Lost > 0 && !s.AllowCoverageLoss:
		return refuse(CodeCoverageLoss, "%s lacks %d of the %d coordinates of %s",
			successor, s.Coverage.Lost, s.Coverage.Lost+s.Coverage.Kept, old)
	}
	return d.independentOf(successor, "choose as a successor")
}

// replace carries out a supersession that has its quorum.
func (d *decision) replace(old, successor *Submission) error {
	standing := d.edit(old)
	ban := events.BanBytes
	if old.Table == successor.Table {
		ban = events.BanNone
	}
	if standing.Status.IsLive() {
		d.end(old, Superseded, d.event.Supersede.Reason, ban)
	} else if !standing.Ban.Covers(ban) {
		standing.Ban = ban
	}
	if hit := d.hitByBan(old); hit != nil {
		return refuse(CodeSupersessionHitsClaim,
			"superseding %s would withdraw its digest, which submission %s from %s also claims",
			old, hit.ID, hit.Submitter).
			WithDetail(DetailRef, hit.Ref())
	}
	standing.Votes = nil
	standing.Ended = d.index
	d.succeed(old, successor)
	d.promote(successor)
	return nil
}

func (d *decision) succeed(old, successor *Submission) {
	d.edit(old).Successor = successor.Number
	standing := d.edit(successor)
	standing.Replaces = append(standing.Replaces, old.Number)
}
