package events

import (
	"regexp"
	"slices"
	"sync"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
)

// KindSpec is the kind of an event whose body is a Spec.
const KindSpec Kind = "spec"

// Spec describes a model of GPU. It replaces any other of the same id. Zero means unknown.
type Spec struct {
	Bandwidth   float64  `json:"bandwidth_gb_s,omitzero"`
	BF16        float64  `json:"bf16_tflops,omitzero"` // dense, as are the others
	BoostClock  float64  `json:"boost_mhz,omitzero"`
	Family      string   `json:"family,omitzero"`
	FP4         float64  `json:"fp4_tflops,omitzero"`
	FP8         float64  `json:"fp8_tflops,omitzero"`
	ID          string   `json:"id"`
	MemoryClock float64  `json:"memory_clock_mhz,omitzero"`
	MemoryGB    float64  `json:"memory_gb,omitzero"`
	MemoryType  string   `json:"memory_type,omitzero"`
	Name        string   `json:"name"`
	PCIIDs      []string `json:"pci_ids,omitempty"`
	Sources     string   `json:"sources"`
	TDP         float64  `json:"tdp_w,omitzero"`
}

// Subjects mentions the model.
func (s *Spec) Subjects() []Subject { return []Subject{About(AboutGPU, digest.Of([]byte(s.ID)))} }

// maxFigure is above any figure of a real GPU, in the units of a Spec.
const maxFigure = 1e9

var pciID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-f]{4}:[0-9a-f]{4}$`) })

func (s *Spec) validate(subjects []Subject) error {
	sound := slices.Equal(subjects, s.Subjects()) && IsPolicyName(s.ID) && s.Sources != "" && len(s.Sources) <= MaxReason
	for _, value := range []float64{s.Bandwidth, s.BF16, s.BoostClock, s.FP4, s.FP8, s.MemoryClock, s.MemoryGB, s.TDP} {
		sound = sound && value >= 0 && value < maxFigure
	}
	for _, id := range s.PCIIDs {
		sound = sound && pciID().MatchString(id)
	}
	if !sound {
		return fault.Refused.Errorf("the spec of %.80q is not usable", s.ID).
			Hintf("it needs an id such as h100_sxm, its sources, " +
				"figures that are not negative, and PCI ids such as 10de:2330")
	}
	return checkName("GPU name", s.Name)
}

func (*Spec) reason() string { return "" }

func (s *Spec) summary(*Event) string {
	return "set the spec of " + s.ID
}
