package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/ledger"
)

// Standing says in a few words how a submission stands.
func (v *Submission) Standing() string {
	text := string(v.Status)
	if v.Status == ledger.Reviewed {
		text += " for " + string(v.Admission)
		if v.Approval().Imported {
			text += " (imported)"
		}
		if v.Current {
			text += ", current"
		} else {
			text += ", not current"
		}
	}
	if v.Status == ledger.Withdrawn && v.Ban != "" {
		text += ", ban: " + string(v.Ban)
	}
	if caveat := v.Caveat(); caveat != "" {
		text += ", " + caveat
	}
	if v.Successor != "" {
		text += fmt.Sprintf(", successor %.12s", v.Successor)
	}
	return text
}

// Configuration says in a few words what was measured.
func (v *Submission) Configuration() string {
	identity, _ := document.ParseObject(v.Identity)
	if len(identity) == 0 {
		return ""
	}
	if v.Kind == events.RoleRun {
		system := cmp.Or(document.As[string](identity, "system"), "an unnamed GPU")
		return fmt.Sprintf("%v on %v, a run of %v", identity["model_path"], system, identity["tool"])
	}
	return fmt.Sprintf("%v on %v, %v %v, %v, tp%v", identity["model_path"], identity["system"], identity["backend"],
		identity["backend_version"], identity["weight_quantization"], identity["tp"])
}

// Caveat is what a consumer should know of a live submission, if anything.
func (v *Submission) Caveat() string {
	var caveats []string
	if v.Disputed {
		caveats = append(caveats, "disputed")
	}
	if v.Borrowed {
		caveats = append(caveats, "borrowed")
	}
	return strings.Join(caveats, " and ")
}

// Warnings lists the rules that the submission has warnings under.
func (v *Submission) Warnings() (rules []string) {
	for _, finding := range v.Findings {
		if finding.Severity == events.Warning {
			rules = append(rules, finding.Rule)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(rules)))
}
