package projections

import (
	"fmt"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
)

// addRelatives tells reviewers about other submissions of the same measurements.
func (s *State) addRelatives(v *View, submission ledger.Submission, size int64) {
	for _, n := range s.WithMeasurements(submission.Fingerprint) {
		if n == submission.Number {
			continue
		}
		other, made := s.SubmissionAt(n, size)
		if !made {
			break
		}
		if other.Table == submission.Table && other.Standing.Status.IsLive() {
			v.OtherClaims = append(v.OtherClaims, other.ID.String())
			v.Findings = append(v.Findings, events.Finding{Rule: "other-claim", Severity: events.Warning,
				Message: fmt.Sprintf("%s also claims this table, as submission %s", other.Submitter, other.ID)})
		}
		if other.Work != submission.Work && other.Standing.Status.IsLive() {
			v.Findings = append(v.Findings, events.Finding{Rule: "same-measurements", Severity: events.Warning,
				Message: fmt.Sprintf("submission %s from %s has the same measurements under another GPU or other labels", other.ID, other.Submitter)})
		}
		for _, verdict := range other.Standing.Verdicts {
			if !verdict.Approve && n < submission.Number {
				v.Findings = append(v.Findings, events.Finding{Rule: "rejected-before", Severity: events.Warning,
					Message: fmt.Sprintf("%s rejected the same measurements in submission %s: %s", verdict.Member, other.ID, verdict.Reason)})
			}
		}
	}
}

// maxPeers bounds what is kept of the submissions that did the same work.
const maxPeers = 16

// peer is one of those.
type peer struct {
	Number ledger.Number
	Pace   int64
}

func (s *State) putPeer(n ledger.Number, facts events.Facts) {
	if facts.Pace == 0 {
		return
	}
	// The first ones stay, so that an earlier moment keeps its answer. They are the yardstick for all later ones.
	if peers, _ := byWork.Get(s.tx, facts.Work[:]); len(peers) < maxPeers {
		byWork.Put(s.tx, facts.Work[:], append(peers, peer{n, facts.Pace}))
	}
}

// addPace notes a result that is far from the other live results of the same work on the same model of GPU.
func (s *State) addPace(v *View, submission ledger.Submission, pace, size int64) {
	const far = 1.25
	isFar := func(other int64) bool { return float64(max(pace, other)) > far*float64(min(pace, other)) }
	peers, _ := byWork.Get(s.tx, submission.Work[:])
	if pace == 0 || !slices.ContainsFunc(peers, func(p peer) bool { return isFar(p.Pace) }) {
		return
	}
	var paces []int64
	for _, p := range peers {
		if other, made := s.SubmissionAt(p.Number, size); made && other.Standing.Status.IsLive() && other.Fingerprint != submission.Fingerprint {
			paces = append(paces, p.Pace)
		}
	}
	// With two in the middle, being near either is enough.
	if slices.Sort(paces); paces != nil && isFar(paces[len(paces)/2]) && isFar(paces[(len(paces)-1)/2]) {
		v.Findings = append(v.Findings, events.Finding{Rule: "far-from-others", Severity: events.Note, Message: fmt.Sprintf(
			"it takes about %.2g times as long as other submissions of the same work on this model of GPU (the median of %d)", float64(pace)/float64(paces[len(paces)/2]), len(paces))})
	}
}
