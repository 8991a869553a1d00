package projections

import "example.com/fpm/policy/ledger"

// Lacks counts the admins who have yet to sign an act. It is 0 for no motion, and for one that is done.
func (s *State) Lacks(motion *ledger.Motion) int64 {
	if motion == nil || len(motion.Votes) == 0 {
		return 0
	}
	// A threshold that has been lowered since enacts nothing by itself.
	return max(1, s.Archive().AdminThreshold-int64(len(motion.Votes)))
}
