package audit

import (
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// Unfit is nil if a submission is reviewed and its measurements are still in the archive. Otherwise it says why not.
func Unfit(v *catalog.Submission) error {
	if v.Status != ledger.Reviewed {
		return Unusable(v)
	}
	if v.IsRedacted(v.SHA256) {
		return Erased(v.SHA256)
	}
	return nil
}

// Erased is the refusal for a table whose own bytes have been redacted.
func Erased(table digest.Digest) error {
	return fault.Refused.Errorf("the bytes of table %s have been redacted", table.Short()).
		Hintf(`stop using it, and delete your copies; "fpm log" shows why`)
}

// Unusable explains the standing of a submission that is not reviewed.
func Unusable(v *catalog.Submission) *fault.Error {
	switch {
	case v.Status == ledger.Submitted:
		return fault.Refused.Errorf("table %s is submitted, and not reviewed yet", v.SHA256.Short()).
			Hintf(`a reviewer can run "fpm review %.12s --approve"`, v.ID)
	case v.Successor != "":
		return fault.Refused.Errorf("table %s is %s: %s", v.SHA256.Short(), v.Status, v.Reason).
			Hintf(`its successor is %s; fetch it with "fpm get %.12s -o DIR"`, v.Successor, v.Successor)
	}
	return fault.Refused.Errorf("table %s is %s: %s", v.SHA256.Short(), v.Status, v.Reason).
		Hintf(`it has no successor; "fpm list --status reviewed" shows the tables that are fit to use`)
}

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

// BestClaim picks, from submissions of one table, the one that gives that table's standing. The claims are oldest
// first, and there is at least one.
func BestClaim(claims []*catalog.Submission) *catalog.Submission {
	isWhole := func(v *catalog.Submission) bool {
		return !slices.ContainsFunc(v.Files, func(f catalog.File) bool { return f.Redacted })
	}
	for _, preferred := range []func(*catalog.Submission) bool{
		func(v *catalog.Submission) bool { return v.Status == ledger.Reviewed },
		func(v *catalog.Submission) bool { return v.Status.IsLive() },
		func(v *catalog.Submission) bool { return v.Ban != "" && v.Ban != events.BanNone },
		func(v *catalog.Submission) bool { return v.Successor != "" },
		isWhole,
		func(v *catalog.Submission) bool { return v.Current },
	} {
		if slices.ContainsFunc(claims, preferred) {
			claims = slices.DeleteFunc(slices.Clone(claims), func(v *catalog.Submission) bool { return !preferred(v) })
		}
	}
	if claims[0].Status.IsLive() {
		return claims[0]
	}
	return claims[len(claims)-1]
}
