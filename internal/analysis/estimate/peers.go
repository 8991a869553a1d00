package estimate

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// Archive is where other measurements of the same work are found.
type Archive interface {
	inspect.Archive
	// Select returns every submission that matches.
	Select(ctx context.Context, query catalog.Query) ([]*catalog.Submission, error)
}

// peersOf opens every other reviewed measurement that may be of the same work, and each of them once.
// Borrowed numbers are no measurement.
func peersOf(ctx context.Context, archive Archive, of *compare.Side, registry hardware.Registry) ([]*compare.Side, error) {
	if archive == nil {
		return nil, nil
	}
	where := `kind == "run"`
	if of.Runs == nil {
		where = `kind == "table" && identity.model_path == ` + strconv.Quote(of.Text("model_path"))
	}
	views, err := archive.Select(ctx, catalog.Query{Statuses: []ledger.Status{ledger.Reviewed}, Where: where})
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	if of.View != nil {
		seen[of.View.Fingerprint] = true
	}
	var peers []*catalog.Submission
	for _, view := range views {
		if seen[view.Fingerprint] || view.Borrowed || view.MainFile().Redacted {
			continue
		}
		identity, _ := document.ParseObject(view.Identity)
		if isSameWork(of, identity) {
			seen[view.Fingerprint] = true
			peers = append(peers, view)
		}
	}
	return compare.FetchAll(ctx, archive, peers, registry)
}

// workFields must agree where two tables both state them.
var workFields = []string{
	"backend", "weight_quantization", "gemm_quant_mode", "moe_quant_mode", "kv_cache_dtype",
	"tp", "pp", "dp", "cp", "moe_tp", "moe_ep", "dcp",
	"timing_boundary", "model_config_sha256", "execution_profile", "input_modality",
}

// isSameWork lets the GPU differ, with the software's version and the kernels that it picks for that GPU.
func isSameWork(of *compare.Side, identity document.Object) bool {
	if of.Runs != nil {
		return slices.ContainsFunc(of.Runs, func(r *runs.Run) bool {
			return strings.Contains(document.As[string](identity, "model_path"), hardware.Value(r.Model))
		})
	}
	return !slices.ContainsFunc(workFields, func(field string) bool {
		return of.Identity[field] != nil && identity[field] != nil && of.Identity[field] != identity[field]
	})
}
