package estimate

import (
	"cmp"
	"slices"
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
		return events.Spec{}, fault.Refused.Errorf("the registry has no GPU %.80q", name).
			Hintf(`"fpm hardware spec list" shows the ids, and an admin can add one`)
	}
	spec := *found
	if (c.CoreClock > 0 && spec.BoostClock == 0) || (c.MemoryClock > 0 && spec.MemoryClock == 0) {
		return spec, fault.Refused.Errorf("the registry does not know that clock of %s", spec.ID).
			Hintf("give --tflops or --bandwidth in its place")
	}
	if c.CoreClock > 0 {
		spec.BF16 = spec.BF16 * c.CoreClock / spec.BoostClock
		spec.BoostClock = c.CoreClock
	}
	if c.MemoryClock > 0 {
		spec.Bandwidth = spec.Bandwidth * c.MemoryClock / spec.MemoryClock
		spec.MemoryClock = c.MemoryClock
	}
	spec.Bandwidth = cmp.Or(c.Bandwidth, spec.Bandwidth)
	spec.BF16 = cmp.Or(c.TFLOPS, spec.BF16)
	spec.MemoryGB = cmp.Or(c.MemoryGB, spec.MemoryGB)
	if !isUsable(&spec) {
		return spec, fault.Refused.Errorf("the registry lacks the bandwidth or the TFLOPS of %s", spec.ID).
			Hintf("give them with --bandwidth and --tflops")
	}
	return spec, nil
}

func isUsable(spec *events.Spec) bool { return spec != nil && spec.Bandwidth > 0 && spec.BF16 > 0 }

// checkMemory refuses weights that are known to be larger than the memory. What a run had in use says nothing, since
// servers take all there is.
func checkMemory(of *compare.Side, target events.Spec) error {
	const gibibyte, gigabyte = 1 << 30, 1e9 // a card that is sold with 80 GB has 80 GiB
	need := leastWeights(of)
	if target.MemoryGB > 0 && need > target.MemoryGB*gibibyte {
		return fault.Refused.Errorf("the weights of %s take at least %.0f GB on each GPU, and %s has %g GB",
			of.Text("model_path"), need/gigabyte, target.ID, target.MemoryGB).
			Hintf("estimate a measurement with more GPUs or a lower precision, or assume more memory with --memory-gb")
	}
	return nil
}

// leastWeights is the bytes of weights that each GPU holds at least. It is 0 if nothing tells.
func leastWeights(of *compare.Side) (need float64) {
	if of.Runs == nil {
		return runs.LeastParameters(of.Text("model_path")) * leastBytes(of.Text("weight_quantization")) / of.GPUs()
	}
	for _, r := range of.Runs {
		name := hardware.Value(r.Model)
		weights := cmp.Or(r.WeightBytes, new(runs.LeastParameters(name)*leastBytes(name)))
		need = max(need, hardware.Value(runs.Ratio(weights, r.GPUs)))
	}
	return need
}

// precisions has the smallest first, since a name may mention several.
var precisions = []struct {
	marks []string
	bytes float64
}{
	{marks: []string{"fp4", "int4", "w4"}, bytes: 0.5},
	{marks: []string{"fp8", "int8", "w8"}, bytes: 1},
	{marks: []string{"float16", "bf16", "fp16", "half"}, bytes: 2},
}

// smallestWeight is assumed where a name gives no precision: 2 bits.
const smallestWeight = 0.25

// leastBytes is the size of a weight, by the name of a precision or of a model.
func leastBytes(name string) float64 {
	name = strings.ToLower(name)
	for _, precision := range precisions {
		if slices.ContainsFunc(precision.marks, func(mark string) bool { return strings.Contains(name, mark) }) {
			return precision.bytes
		}
	}
	return smallestWeight
}
