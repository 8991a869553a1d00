package estimate

import (
	"context"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/table"
)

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

// Of predicts a side on a GPU, from itself and its peers in the archive, which may be nil.
func Of(
	ctx context.Context, archive Archive, of *compare.Side, registry hardware.Registry, gpu string, change Change,
) (*Estimate, error) {
	target, err := findTarget(registry, gpu, change)
	if err != nil {
		return nil, err
	}
	peers, err := peersOf(ctx, archive, of, registry)
	if err != nil {
		return nil, err
	}
	if of.View != nil && !of.View.Status.IsLive() {
		return nil, of.View.Unusable()
	}
	if err := checkMemory(of, target); err != nil {
		return nil, err
	}
	w := workOf(of)
	sources, used := w.gather(append([]*compare.Side{of}, peers...), registry)
	if len(sources) == 0 {
		return nil, fault.Refused.Errorf("the registry has no bandwidth and TFLOPS for %q, the GPU that measured %s",
			of.Text("system"), of.Label).
			Hintf(`submit it citing an attestation, or have an admin run "fpm hardware spec add"`)
	}
	result := Predict(sources, target, w.prefill())
	for i, dropped := range result.Dropped {
		used[i].Dropped = dropped
	}
	e := &Estimate{Estimated: true, GPU: target, Method: result.Method, Basis: result.Basis, Sources: used}
	e.Rows, e.Runs = w.describe(result.Ranges)
	if len(e.Rows)+len(e.Runs) == 0 {
		return nil, fault.Refused.Errorf("%s has no rate or time to estimate", of.Label).
			Hintf(`"fpm run read" shows what it has`)
	}
	return e, nil
}
