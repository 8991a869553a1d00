package estimate

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"example.com/fpm/client"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// peersOf opens every other reviewed measurement that may be of the same work. Borrowed numbers are no measurement.
func peersOf(ctx context.Context, archive *client.Client, of *compare.Side, registry hardware.Registry) ([]*compare.Side, error) {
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
	return compare.FetchAll(ctx, archive, slices.DeleteFunc(views, func(v *catalog.Submission) bool {
		identity, _ := document.ParseObject(v.Identity)
		skip := seen[v.Fingerprint] || v.Borrowed || v.Files[0].Redacted || !isSameWork(of, identity)
		seen[v.Fingerprint] = !skip || seen[v.Fingerprint]
		return skip
	}), registry)
}

// isSameWork lets the GPU differ, with the software's version and the kernels that it picks for that GPU.
func isSameWork(of *compare.Side, identity document.Object) bool {
	if of.Runs != nil {
		return slices.ContainsFunc(of.Runs, func(r *runs.Run) bool {
			return strings.Contains(document.As[string](identity, "model_path"), hardware.Value(r.Model))
		})
	}
	return !slices.ContainsFunc([]string{"backend", "weight_quantization", "gemm_quant_mode", "moe_quant_mode", "kv_cache_dtype", "tp", "pp", "dp", "cp", "moe_tp", "moe_ep",
		"dcp", "timing_boundary", "model_config_sha256", "execution_profile", "input_modality"}, func(field string) bool {
		return of.Identity[field] != nil && identity[field] != nil && of.Identity[field] != identity[field]
	})
}
