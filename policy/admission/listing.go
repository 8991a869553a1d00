package admission

import (
	"maps"
	"slices"
	"strings"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/rules"
)

// Listing is what a checkout's manifests and catalogs say of a reviewed table.
type Listing struct {
	Identity   document.Object // repeated in both manifests and both catalogs
	Provenance document.Object // of both manifests
	File       document.Object // the rest of its catalog record
}

// Listing works that out from the files, the review record and the policies.
func (r *Report) Listing(record document.Object) (Listing, error) {
	producer := document.As[string](r.Sidecar, "producer_provenance", "aic_revision")
	l := Listing{
		Identity: r.listedIdentity(record, producer),
		Provenance: document.Object{
			"source_repository":         nil,
			"source_revision":           record["source_revision"],
			"producer_revisions":        document.List(Texts(producer)),
			"producer_identity_missing": producer == "",
		},
		File: document.Merge(document.Pick(r.Sidecar, "schema_name", "schema_version"), document.Object{
			"sha256":          r.Main().SHA256.String(),
			"source_sha256":   r.Main().SHA256.String(),
			"bytes":           r.Main().Size,
			"row_count":       int64(r.Table.Rows),
			"source_kind":     "submitted",
			"source_revision": record["source_revision"],
		}),
	}
	for _, run := range r.policyRuns {
		giveRecord(run, record, "", r.TierOf(record))
		fields, err := run.Object(run.Listing)
		if err != nil {
			return l, err
		}
		l.set(fields)
	}
	return l, nil
}

func (r *Report) listedIdentity(record document.Object, producer string) document.Object {
	id := r.Identity
	copied := document.Pick(id, "system", "tp", "pp", "dp", "moe_tp", "moe_ep", "cp", "weight_quantization", "kv_cache_dtype")
	derived := document.Object{
		"model_id":            id["model_path"],
		"model_revision":      r.Sidecar["model_revision"],
		"framework":           id["backend"],
		"framework_version":   id["backend_version"],
		"parallel_strategy":   id["parallel_strategy"],
		"parallelism":         r.parallelism(),
		"gpu_family":          strings.ToUpper(strings.TrimSuffix(document.As[string](id, "system"), "_sxm")),
		"configuration_path":  r.Leaf(),
		"snapshot_status":     "current",
		"snapshot_id":         "aisim-commit-unknown-" + r.Main().SHA256.Short(),
		"aisim_commit":        nil,
		"aisim_commit_status": "unknown",
	}
	if isGitCommit(producer) {
		derived["aisim_commit"] = producer
		derived["aisim_commit_status"] = "recorded"
	}
	return document.Merge(copied, derived, document.Pick(record, "gpu_family", "snapshot_id"))
}

func isGitCommit(text string) bool {
	const hexDigits = 40
	return len(text) == hexDigits && strings.Trim(text, "0123456789abcdef") == ""
}

// set replaces each field wherever the listing has it, and adds any other to the catalog record.
func (l Listing) set(fields document.Object) {
	for name, value := range fields {
		known := false
		for _, part := range []document.Object{l.Identity, l.Provenance, l.File} {
			if _, has := part[name]; has {
				part[name] = value
				known = true
			}
		}
		if !known {
			l.File[name] = value
		}
	}
}

// CheckListed runs the policies' checkout rules on the documents that list a table whose record has passed.
func (r *Report) CheckListed(record document.Object, documents map[string]rules.Document) (findings Findings) {
	if len(r.policyRuns) == 0 {
		return nil
	}
	l, err := r.Listing(record)
	if err != nil {
		return Findings{Problem("listing", r.Main().Name, "%v", err)}
	}
	for _, run := range r.policyRuns {
		listing := document.Object{"identity": l.Identity, "provenance": l.Provenance, "file": l.File}
		run.Give("listing", rules.Document{Value: listing})
		for name, value := range documents {
			run.Give(name, value)
		}
		findings = findings.judge(run.Check(rules.Checkout))
	}
	return findings
}

// Phases lists the phases that the table has rows of.
func (r *Report) Phases() []any { return document.List(slices.Sorted(maps.Keys(r.phaseRows()))) }
