package estimate

import (
	"cmp"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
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
