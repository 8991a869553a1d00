package estimate

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// Change alters the target GPU. Zero leaves a figure as it is.
type Change struct {
	Bandwidth, TFLOPS, MemoryGB float64
	CoreClock, MemoryClock      float64 // MHz
}

// findTarget finds a GPU and applies the changes. A rate is taken to follow its clock.
func findTarget(registry hardware.Registry, name string, c Change) (events.Spec, error) {
	found := registry.Named(name)
	if found == nil {
		return events.Spec{}, fault.Refused.Errorf("the registry has no GPU %.80q", name).Hintf(`"fpm hardware spec list" shows the ids, and an admin can add one`)
	}
	spec := *found
	if (c.CoreClock > 0 && spec.BoostClock == 0) || (c.MemoryClock > 0 && spec.MemoryClock == 0) {
		return spec, fault.Refused.Errorf("the registry does not know that clock of %s", spec.ID).Hintf("give --tflops or --bandwidth in its place")
	}
	if c.CoreClock > 0 {
		spec.BF16, spec.BoostClock = spec.BF16*c.CoreClock/spec.BoostClock, c.CoreClock
	}
	if c.MemoryClock > 0 {
		spec.Bandwidth, spec.MemoryClock = spec.Bandwidth*c.MemoryClock/spec.MemoryClock, c.MemoryClock
	}
	spec.Bandwidth, spec.BF16, spec.MemoryGB = cmp.Or(c.Bandwidth, spec.Bandwidth), cmp.Or(c.TFLOPS, spec.BF16), cmp.Or(c.MemoryGB, spec.MemoryGB)
	if !isUsable(&spec) {
		return spec, fault.Refused.Errorf("the registry lacks the bandwidth or the TFLOPS of %s", spec.ID).Hintf("give them with --bandwidth and --tflops")
	}
	return spec, nil
}

func isUsable(spec *events.Spec) bool { return spec != nil && spec.Bandwidth > 0 && spec.BF16 > 0 }

// Estimate is a table or a run on another GPU.
type Estimate struct {
	Estimated bool        `json:"estimated"` // always true, so that no reader takes it for a measurement
	GPU       events.Spec `json:"gpu"`
	Method    string      `json:"method"`
	Basis     string      `json:"range_basis"`
	Sources   []Used      `json:"sources"`
	Rows      []Row       `json:"rows"`
	Runs      []Run       `json:"runs"`
}

// Used is the measurements of one model of GPU.
type Used struct {
	GPU         string   `json:"gpu"`
	Submissions []string `json:"submissions"`
	Dropped     int      `json:"contradicted"` // times that were left out
}

// Row is one coordinate.
type Row struct {
	table.Place
	Latency float64 `json:"latency_ms"`
	Low     float64 `json:"low_ms"`
	High    float64 `json:"high_ms"`
}

// Run is one run's figure.
type Run struct {
	Model    string  `json:"model"`
	Workload string  `json:"workload"`
	Figure   string  `json:"figure"`
	Value    float64 `json:"value"`
	Low      float64 `json:"low"`
	High     float64 `json:"high"`
}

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

// Of predicts a side on a GPU, from itself and its peers in the archive, which may be nil.
func Of(ctx context.Context, archive *client.Client, of *compare.Side, registry hardware.Registry, gpu string, change Change) (*Estimate, error) {
	target, err := findTarget(registry, gpu, change)
	var peers []*compare.Side
	if err == nil && archive != nil {
		peers, err = peersOf(ctx, archive, of, registry)
	}
	if err != nil {
		return nil, err
	}
	if of.View != nil && !of.View.Status.IsLive() {
		return nil, audit.Unusable(of.View)
	}
	if err := fits(of, target); err != nil {
		return nil, err
	}
	e, pieces := &Estimate{Estimated: true, GPU: target}, piecesOf(of)
	sources := e.gather(of, append([]*compare.Side{of}, peers...), pieces, registry)
	if len(sources) == 0 {
		return nil, fault.Refused.Errorf("the registry has no bandwidth and TFLOPS for %q, the GPU that measured %s", of.Text("system"), of.Label).
			Hintf(`submit it citing an attestation, or have an admin run "fpm hardware spec add"`)
	}
	prefill := make([]bool, len(of.Points)+len(pieces))
	for i := range prefill {
		prefill[i] = (pieces == nil && of.Points[i].Prefill) || (pieces != nil && pieces[i].prefill)
	}
	result := Predict(sources, target, prefill)
	e.Method, e.Basis = result.Method, result.Basis
	for i, dropped := range result.Dropped {
		e.Sources[i].Dropped = dropped
	}
	for i, r := range result.Ranges {
		switch {
		case r.Time == 0:
		case pieces == nil:
			e.Rows = append(e.Rows, Row{of.Points[i].Place(), r.Time, r.Low, r.High})
		default:
			e.Runs = append(e.Runs, pieces[i].describe(r))
		}
	}
	if len(e.Rows)+len(e.Runs) == 0 {
		return nil, fault.Refused.Errorf("%s has no rate or time to estimate", of.Label).Hintf(`"fpm run read" shows what it has`)
	}
	return e, nil
}

// gather takes the median where a model of GPU has several measurements.
func (e *Estimate) gather(of *compare.Side, sides []*compare.Side, pieces []piece, registry hardware.Registry) (sources []Source) {
	var all [][][]float64
	for _, side := range sides {
		spec, times := registry.Named(side.Text("system")), timesOf(of, side, pieces)
		if !isUsable(spec) || (side != of && !slices.ContainsFunc(times, func(t float64) bool { return t > 0 })) {
			continue
		}
		i := slices.IndexFunc(sources, func(s Source) bool { return s.Spec.ID == spec.ID })
		if i < 0 {
			i, sources, all, e.Sources = len(sources), append(sources, Source{Spec: *spec}), append(all, nil), append(e.Sources, Used{GPU: spec.ID})
		}
		all[i], e.Sources[i].Submissions = append(all[i], times), append(e.Sources[i].Submissions, side.Label)
	}
	var known []float64
	for i := range sources {
		sources[i].Times = all[i][0]
		for row := range sources[i].Times {
			known = known[:0]
			for _, times := range all[i] {
				if times[row] > 0 {
					known = append(known, times[row])
				}
			}
			if len(known) > 0 {
				sources[i].Times[row] = compare.Quantile(known, 0.5)
			}
		}
	}
	return sources
}

// piece is one figure of one run.
type piece struct {
	run     *runs.Run
	figure  string
	value   func(*runs.Run) *float64
	prefill bool
	isRate  bool
}

func piecesOf(of *compare.Side) (pieces []piece) {
	for _, r := range of.Runs {
		for _, p := range []piece{
			{r, "time_to_first_token_ms", func(r *runs.Run) *float64 { return r.TimeToFirstToken }, true, false},
			{r, "prompt_tokens_per_second", func(r *runs.Run) *float64 { return r.PromptRate }, true, true},
			{r, "tokens_per_second", func(r *runs.Run) *float64 { return r.TokensPerSecond }, false, true},
		} {
			if hardware.Value(p.value(r)) > 0 {
				pieces = append(pieces, p)
			}
		}
	}
	return pieces
}

func (p piece) time(r *runs.Run) float64 {
	if p.isRate {
		return hardware.Value(runs.Ratio(new(1.0), p.value(r)))
	}
	return hardware.Value(p.value(r))
}

func (p piece) describe(r Range) Run {
	if p.isRate {
		r = Range{1 / r.Time, 1 / r.High, 1 / r.Low}
	}
	return Run{hardware.Value(p.run.Model), p.run.Workload.String(), p.figure, r.Time, r.Low, r.High}
}

func timesOf(of, side *compare.Side, pieces []piece) (times []float64) {
	for wanted, own := range table.Pairs(of.Points, side.Points) {
		if wanted != nil {
			times = append(times, hardware.Value(own).Latency)
		}
	}
	for _, p := range pieces {
		i := slices.IndexFunc(side.Runs, func(r *runs.Run) bool {
			sameGPUs := r.GPUs == nil || p.run.GPUs == nil || *r.GPUs == *p.run.GPUs
			return r == p.run || (side != of && sameGPUs && r.Matches(p.run) && hardware.Value(r.Model) == hardware.Value(p.run.Model))
		})
		if times = append(times, 0); i >= 0 {
			times[len(times)-1] = p.time(side.Runs[i])
		}
	}
	return times
}

// fits refuses weights that are known to be larger than the memory. What a run had in use says nothing, since servers
// take all there is.
func fits(of *compare.Side, target events.Spec) error {
	var need float64
	if of.Runs == nil {
		need = runs.LeastParameters(of.Text("model_path")) * leastBytes(of.Text("weight_quantization")) / of.GPUs()
	}
	for _, r := range of.Runs {
		name := hardware.Value(r.Model)
		need = max(need, hardware.Value(runs.Ratio(cmp.Or(r.WeightBytes, new(runs.LeastParameters(name)*leastBytes(name))), r.GPUs)))
	}
	if target.MemoryGB > 0 && need > target.MemoryGB*(1<<30) {
		return fault.Refused.Errorf("the weights of %s take at least %.0f GB on each GPU, and %s has %g GB", of.Text("model_path"), need/1e9, target.ID, target.MemoryGB).
			Hintf("estimate a measurement with more GPUs or a lower precision, or assume more memory with --memory-gb")
	}
	return nil
}

// leastBytes is the size of a weight, by the name of a precision or of a model.
func leastBytes(name string) float64 {
	name = strings.ToLower(name)
	for _, known := range []struct {
		mark  string
		bytes float64
	}{{"fp4", 0.5}, {"int4", 0.5}, {"w4", 0.5}, {"fp8", 1}, {"int8", 1}, {"w8", 1}, {"float16", 2}, {"bf16", 2}, {"fp16", 2}, {"half", 2}} {
		if strings.Contains(name, known.mark) {
			return known.bytes
		}
	}
	return 0.25
}
