package projections

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// addRelatives tells reviewers about other submissions of the same measurements.
func (s *State) addRelatives(v *catalog.Submission, submission ledger.Submission, size int64) {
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
		if other.Work != submission.Work && submission.Source == 0 && other.Source == 0 && other.Standing.Status.IsLive() {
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

// peer is a submission of a configuration. Its organisation and its work are kept as short hashes.
type peer struct {
	Number    ledger.Number
	Org, Work uint32
	Pace      int64
}

func short(d digest.Digest) uint32 { return binary.BigEndian.Uint32(d[:]) }

func orgOf(s *ledger.Submission) uint32 { return short(digest.Of([]byte(ledger.FoldName(s.Org)))) }

// putPeer keeps the newest few of each organisation, so that one busy lab crowds out no other.
func (s *State) putPeer(submission *ledger.Submission, facts events.Facts) {
	const perOrg, most = 4, 32
	if submission.Borrowed {
		return
	}
	peers, _ := byConfiguration.Get(s.tx, facts.Configuration[:])
	added := peer{submission.Number, orgOf(submission), short(facts.Work), facts.Pace}
	isOwn := func(p peer) bool { return p.Org == added.Org }
	if oldest := slices.IndexFunc(peers, isOwn); len(peers)-len(slices.DeleteFunc(slices.Clone(peers), isOwn)) >= perOrg {
		peers = slices.Delete(peers, oldest, oldest+1)
	}
	byConfiguration.Put(s.tx, facts.Configuration[:], append(peers[max(0, len(peers)+1-most):], added))
}

// peers returns the live measurements of a submission's configuration that are not its own and that keep allows.
func (s *State) peers(submission ledger.Submission, size int64, keep func(peer) bool) iter.Seq2[peer, ledger.Submission] {
	return func(yield func(peer, ledger.Submission) bool) {
		all, _ := byConfiguration.Get(s.tx, submission.Configuration[0][:])
		for _, p := range slices.Backward(all) {
			if p.Number == submission.Number || !keep(p) {
				continue
			}
			other, made := s.SubmissionAt(p.Number, size)
			if made && other.Standing.Status.IsLive() && other.Standing.HoldsLabels() && other.Fingerprint != submission.Fingerprint && !yield(p, other) {
				return
			}
		}
	}
}

// Reproductions describes each other organisation's newest measurement of a submission's configuration.
func (s *State) Reproductions(submission ledger.Submission, size int64) (views []*catalog.Submission) {
	if submission.IsBare() {
		return nil
	}
	listed := map[uint32]bool{orgOf(&submission): true}
	for p, other := range s.peers(submission, size, func(p peer) bool { return !listed[p.Org] }) {
		if other.Source != submission.Number && submission.Source != other.Number {
			views, listed[p.Org] = append(views, s.View(other, size)), true
		}
	}
	return views
}

// addPace notes a result that is far from the other live results of the same work on the same model of GPU.
func (s *State) addPace(v *catalog.Submission, submission ledger.Submission, pace, size int64) {
	const far = 1.25
	isFar := func(other int64) bool { return float64(max(pace, other)) > far*float64(min(pace, other)) }
	isComparable := func(p peer) bool { return pace > 0 && p.Pace > 0 && p.Work == short(submission.Work) }
	var paces []int64
	// Most results are near all their peers, and then none has to be read.
	for range s.peers(submission, size, func(p peer) bool { return isComparable(p) && isFar(p.Pace) }) {
		for p := range s.peers(submission, size, isComparable) {
			paces = append(paces, p.Pace)
		}
		break
	}
	// With two in the middle, being near either is enough.
	if slices.Sort(paces); paces != nil && isFar(paces[len(paces)/2]) && isFar(paces[(len(paces)-1)/2]) {
		v.Findings = append(v.Findings, events.Finding{Rule: "far-from-others", Severity: events.Note, Message: fmt.Sprintf(
			"it takes about %.2g times as long as other submissions of the same work on this model of GPU (the median of %d)", float64(pace)/float64(paces[len(paces)/2]), len(paces))})
	}
}
