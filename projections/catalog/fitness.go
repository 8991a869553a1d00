package catalog

import (
	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
)

// Unfit is nil if a submission is reviewed and its measurements are still in the archive. Otherwise it says why not.
func (v *Submission) Unfit() error {
	if v.Status != ledger.Reviewed {
		return v.Unusable()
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
func (v *Submission) Unusable() *fault.Error {
	if v.Status == ledger.Submitted {
		return fault.Refused.Errorf("table %s is submitted, and not reviewed yet", v.SHA256.Short()).
			Hintf(`a reviewer can run "fpm review %.12s --approve"`, v.ID)
	}
	refusal := fault.Refused.Errorf("table %s is %s: %s", v.SHA256.Short(), v.Status, v.Reason)
	if v.Successor != "" {
		return refusal.Hintf(`its successor is %s; fetch it with "fpm get %.12s -o DIR"`, v.Successor, v.Successor)
	}
	return refusal.Hintf(`it has no successor; "fpm list --status reviewed" shows the tables that are fit to use`)
}
