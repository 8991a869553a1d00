package projections

import (
	"encoding/binary"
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
		isLive := other.Standing.Status.IsLive()
		if isLive && other.Table == submission.Table {
			v.OtherClaims = append(v.OtherClaims, other.ID.String())
			v.Findings = append(v.Findings,
				warning("other-claim", "%s also claims this table, as submission %s", other.Submitter, other.ID))
		}
		if isLive && other.Work != submission.Work && submission.Source == 0 && other.Source == 0 {
			v.Findings = append(v.Findings, warning("same-measurements",
				"submission %s from %s has the same measurements under another GPU or other labels", other.ID, other.Submitter))
		}
		for _, verdict := range other.Standing.Verdicts {
			if !verdict.Approve && n < submission.Number {
				v.Findings = append(v.Findings, warning("rejected-before",
					"%s rejected the same measurements in submission %s: %s", verdict.Member, other.ID, verdict.Reason))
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

// How many peers a configuration keeps.
const (
	maxPeers       = 32
	maxPeersPerOrg = 4
)

// putPeer keeps the newest few of each organisation, so that one busy lab crowds out no other.
func (s *State) putPeer(submission *ledger.Submission, facts events.Facts) {
	if submission.Borrowed {
		return
	}
	added := peer{Number: submission.Number, Org: orgOf(submission), Work: short(facts.Work), Pace: facts.Pace}
	peers, _ := byConfiguration.Get(s.tx, facts.Configuration[:])
	var own []int // the places of the same organisation's, oldest first
	for i, p := range peers {
		if p.Org == added.Org {
			own = append(own, i)
		}
	}
	if len(own) >= maxPeersPerOrg {
		peers = slices.Delete(peers, own[0], own[0]+1)
	}
	peers = append(peers, added)
	byConfiguration.Put(s.tx, facts.Configuration[:], peers[max(0, len(peers)-maxPeers):])
}

// peers yields, newest first, the other live measurements of a submission's configuration that keep allows.
func (s *State) peers(submission ledger.Submission, size int64, keep func(peer) bool) iter.Seq2[peer, ledger.Submission] {
	return func(yield func(peer, ledger.Submission) bool) {
		all, _ := byConfiguration.Get(s.tx, submission.Configuration[0][:])
		for _, p := range slices.Backward(all) {
			if p.Number == submission.Number || !keep(p) {
				continue
			}
			other, made := s.SubmissionAt(p.Number, size)
			if !made || !other.Standing.Status.IsLive() || !other.Standing.HoldsLabels() {
				continue
			}
			if other.Fingerprint != submission.Fingerprint && !yield(p, other) {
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
			views = append(views, s.View(other, size))
			listed[p.Org] = true
		}
	}
	return views
}

// addPace notes a result that is far from the other live results of the same work on the same model of GPU.
func (s *State) addPace(v *catalog.Submission, submission ledger.Submission, pace, size int64) {
	const far = 1.25
	isFar := func(other int64) bool { return float64(max(pace, other)) > far*float64(min(pace, other)) }
	isComparable := func(p peer) bool { return pace > 0 && p.Pace > 0 && p.Work == short(submission.Work) }
	// Most results are near all their peers, and then none has to be read.
	if isEmpty(s.peers(submission, size, func(p peer) bool { return isComparable(p) && isFar(p.Pace) })) {
		return
	}
	var paces []int64
	for p := range s.peers(submission, size, isComparable) {
		paces = append(paces, p.Pace)
	}
	slices.Sort(paces)
	// With two in the middle, being near either is enough.
	lower, upper := paces[(len(paces)-1)/2], paces[len(paces)/2]
	if isFar(lower) && isFar(upper) {
		v.Findings = append(v.Findings, note("far-from-others",
			"it takes about %.2g times as long as other submissions of the same work on this model of GPU (the median of %d)",
			float64(pace)/float64(upper), len(paces)))
	}
}

func isEmpty[K, V any](all iter.Seq2[K, V]) bool {
	for range all {
		return false
	}
	return true
}
