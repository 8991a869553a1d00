package audit

import (
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// RedactedSupport names the sidecar, the evidence and the review records of a submission that have been redacted.
// The measurements stand without them, but can no longer be checked against them.
func RedactedSupport(state *projections.State, v *catalog.Submission) []string {
	var names []string
	for _, file := range v.Files {
		if file.Redacted && file.SHA256 != v.SHA256 {
			names = append(names, file.Name)
		}
	}
	for _, review := range v.Reviews {
		if !review.Record.IsZero() && !v.IsRedacted(review.Record) && state.Redaction(review.Record) != 0 {
			names = append(names, "the review record of "+review.Reviewer)
		}
	}
	return names
}
