package wire

import (
	"slices"

	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// isWellFormed reports whether an answer has the parts that every honest one has, so that no caller has to look.
// Whether it is true is for the client to find out.
func (o *outcome[Reply]) isWellFormed() bool {
	if o.Error != nil {
		// The kind becomes the exit code, so a server could otherwise make a failure exit with 0.
		return o.Error.Kind >= fault.Refused && o.Error.Kind <= fault.Integrity
	}
	switch reply := any(&o.Reply).(type) {
	case *catalog.Found:
		return (reply.View == nil || areViews(reply.View)) && areViews(reply.Reproductions...)
	case *catalog.Page:
		return areViews(reply.Views...)
	case *[]*catalog.Submission:
		return areViews(*reply...)
	case *GovernanceReply:
		hasNoVote := func(motion ledger.Motion) bool { return len(motion.Votes) == 0 }
		return len(reply.Archive.LogKeys) > 0 && !slices.ContainsFunc(reply.Motions, hasNoVote)
	}
	return true
}

// areViews reports whether each view is that of a bare digest, or of a submission with its files.
func areViews(views ...*catalog.Submission) bool {
	for _, view := range views {
		if view == nil || !slices.Contains(ledger.Statuses, view.Status) {
			return false
		}
		if view.ID == "" {
			continue
		}
		if view.Subject().Digest.SHA256.String() != view.ID || len(view.Files) == 0 {
			return false
		}
	}
	return true
}
