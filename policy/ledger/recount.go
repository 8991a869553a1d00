package ledger

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/fpm/events"
)

// recount is one pass over the submissions, after the authority of some who signed for them has changed.
type recount struct {
	*decision
	authority        *authority
	voidAttestations map[int64]bool
}

func (d *decision) recountSubmissions(a *authority, voidAttestations map[int64]bool) {
	r := recount{decision: d, authority: a, voidAttestations: voidAttestations}
	var judged, endedAgain []*Submission
	for n := Number(1); n <= d.Archive.Submissions; n++ {
		s := d.read(n)
		if r.undoReversals(s) {
			endedAgain = append(endedAgain, s)
		}
		r.dropVotes(s)
		if r.sortVerdicts(s) {
			judged = append(judged, s)
		}
		if doubts := r.doubtsOf(s); !slices.Equal(doubts, s.Standing.Unconfirmed) {
			d.edit(s).Unconfirmed = doubts
		}
	}
	for _, s := range endedAgain {
		r.endCopies(s)
	}
	r.endNamedCopies(endedAgain)
	r.tallyAll(judged)
}

// tallyAll first takes away each quorum that is lost, and then gives them in the order in which they were reached.
// So the table that was current before a revocation is current again after the confirmation.
func (r recount) tallyAll(judged []*Submission) {
	judged = slices.DeleteFunc(judged, func(s *Submission) bool { return !s.Standing.Status.IsLive() })
	for _, s := range judged {
		r.dropLostQuorum(s)
	}
	slices.SortStableFunc(judged, func(a, b *Submission) int { return cmp.Compare(r.quorumIndex(a), r.quorumIndex(b)) })
	for _, s := range judged {
		r.tally(s)
	}
}

func (r recount) quorumIndex(s *Submission) int64 {
	verdicts := s.Standing.Verdicts
	if len(verdicts) == 0 {
		return 0
	}
	return verdicts[min(int(r.Archive.Quorum), len(verdicts))-1].Index
}

// sortVerdicts sets aside those that do not count, and brings back those that do. It reports whether any moved.
func (r recount) sortVerdicts(s *Submission) bool {
	all := slices.Concat(s.Standing.Verdicts, s.Standing.SetAside)
	slices.SortFunc(all, func(a, b Verdict) int { return cmp.Compare(a.Index, b.Index) })
	var counted, setAside []Verdict
	for _, verdict := range all {
		if r.counts(s, verdict) {
			counted = append(counted, verdict)
		} else {
			setAside = append(setAside, verdict)
		}
	}
	if slices.Equal(counted, s.Standing.Verdicts) {
		return false
	}
	standing := r.edit(s)
	standing.Verdicts, standing.SetAside = counted, setAside
	return true
}

func (r recount) counts(s *Submission, verdict Verdict) bool {
	if verdict.Imported {
		return r.authority.allows(verdict.signature(), events.Admin)
	}
	if !r.mayJudge(verdict.signature(), s) {
		return false
	}
	// A rejection ends with its author's role. Those on a submission that had ended were never looked at again.
	isHistory := !s.Standing.Status.IsLive() && slices.Contains(s.Standing.Verdicts, verdict)
	return verdict.Approve || isHistory || r.authority.hasKept(verdict.Member, events.Reviewer, verdict.Index)
}

// mayJudge reports whether a signature was that of a reviewer from another organisation than the submission's.
func (r recount) mayJudge(signature Signature, s *Submission) bool {
	a := r.authority
	org := a.rightsAt(signature.Member, signature.Index).org
	return a.allows(signature, events.Reviewer) &&
		!SameName(org, a.rightsAt(s.Submitter, s.Index).org) &&
		!SameName(org, a.rightsAt(s.Submitter, signature.Index).org)
}

func (r recount) dropVotes(s *Submission) {
	isVoid := func(v Vote) bool {
		return !r.mayJudge(v.signature(), r.read(v.Successor))
	}
	if slices.ContainsFunc(s.Standing.Votes, isVoid) {
		r.edit(s).Votes = slices.DeleteFunc(s.Standing.Votes, isVoid)
	}
}

// undoReversals brings back the endings and disputes that were lifted or weakened with no right. It reports whether an
// ending came back.
func (r recount) undoReversals(s *Submission) (endedAgain bool) {
	for _, reversal := range slices.Clone(s.Standing.Reversals) {
		if r.wasRightful(reversal) {
			continue
		}
		standing := r.edit(s)
		standing.Reversals = slices.DeleteFunc(standing.Reversals, func(other Reversal) bool {
			return other.By == reversal.By
		})
		standing.Doubts = append(standing.Doubts, fmt.Sprintf(
			"what %s lifted at event %d holds again since event %d, because that rests on a revoked key",
			reversal.By.Member, reversal.By.Index, r.index))
		if reversal.Dispute.Index != 0 {
			standing.Disputes = append(standing.Disputes, reversal.Dispute)
			continue
		}
		if r.endAgain(s, reversal.Ending) {
			endedAgain = true
		}
	}
	return endedAgain
}

func (r recount) wasRightful(reversal Reversal) bool {
	if reversal.As == events.Admin {
		return !r.authority.void[reversal.By.Index]
	}
	return r.authority.allows(reversal.By, reversal.As)
}

// endAgain puts an ending back, unless the submission has ended since on terms that cover it.
func (r recount) endAgain(s *Submission, ending Ending) bool {
	standing := &s.Standing
	isCovered := standing.Ban.Covers(ending.Ban)
	if standing.Ban == ending.Ban {
		isCovered = coversRows(standing.BadRows, ending.BadRows)
	}
	if !standing.Status.IsLive() && isCovered {
		return false
	}
	r.setEnding(s, ending)
	if ending.Successor != 0 && standing.Successor == 0 {
		r.succeed(s, r.read(ending.Successor))
	}
	return true
}

func (r recount) setEnding(s *Submission, ending Ending) {
	standing := r.edit(s)
	standing.Status = ending.Status
	standing.Current = false
	standing.Reason = ending.Reason
	standing.Ban = ending.Ban
	standing.BadRows = ending.BadRows
	standing.Ended = r.index
	standing.setEnder(ending.By)
}

// endCopies withdraws the copies that came in while a ban was wrongly lifted.
func (r recount) endCopies(s *Submission) {
	ending := s.Standing.ending()
	ending.Status = Withdrawn
	ending.Ban = events.BanBytes
	ending.BadRows = nil
	for _, hit := range r.hitsOfBan(s) {
		r.setEnding(hit, ending)
	}
}

// endNamedCopies withdraws the copies that the event names. Only their bytes show that they are copies,
// so the ledger cannot find them itself.
func (r recount) endNamedCopies(endedAgain []*Submission) {
	named := r.event.EndedCopies()
	if named == nil || len(endedAgain) == 0 {
		return
	}
	for _, n := range named.Numbers() {
		if Number(n) > r.Archive.Submissions {
			return
		}
		s := r.read(Number(n))
		if !s.Standing.Status.IsLive() {
			continue
		}
		const reason = "it is a copy of banned measurements, whose ban was lifted through a revoked key"
		r.end(s, Withdrawn, reason, events.BanBytes)
		r.endCopies(s)
	}
}

// doubtsOf says what of a submission rests on events that do not count. What a revoked key signed itself is in Doubts.
func (r recount) doubtsOf(s *Submission) (doubts []string) {
	a := r.authority
	doubt := func(what string, signature Signature, consequence string) {
		if !a.isRevoked(signature) {
			doubts = append(doubts, fmt.Sprintf(
				"%s at event %d was signed by %s, whose right to do so rests on a revoked key%s",
				what, signature.Index, signature.Member, consequence))
		}
	}
	submitted := s.signature()
	if !s.IsBare() && !a.allows(submitted, events.Lab, events.Admin) {
		doubt("its submission", submitted, "")
	}
	ended := s.Standing.ending().By
	if !s.Standing.Status.IsLive() && !a.allows(ended, events.Reviewer, events.Lab, events.Admin) {
		doubt("its withdrawal or supersession", ended, "")
	}
	for _, verdict := range s.Standing.SetAside {
		if verdict.Approve || !r.mayJudge(verdict.signature(), s) {
			doubt("a review", verdict.signature(), noLongerCounts)
		}
	}
	if cited, found := r.state.Attestation(s.Attestation); found && r.voidAttestations[cited.Index] {
		hardware := fmt.Sprintf("the hardware that it cites, attested at event %d, rests on a revoked key", cited.Index)
		doubts = append(doubts, hardware+noLongerCounts)
	}
	checked := r.lastJudged(s)
	if s.isGoverned() && s.Standing.Status.IsLive() && a.isUnderFalsePolicies(checked) {
		doubts = append(doubts,
			fmt.Sprintf("it was last checked at event %d, under policies that rest on a revoked key", checked))
	}
	return doubts
}

// lastJudged is the index of the last event at which the policies admitted a submission.
func (r recount) lastJudged(s *Submission) int64 {
	index := s.Index
	for _, verdict := range s.Standing.Verdicts {
		if verdict.Approve {
			index = verdict.Index
		}
	}
	return index
}
