package events

import (
	"regexp"
	"slices"
	"sync"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
)

// Attest is a member's claim that they have a machine. A nil pointer in it means unknown.
type Attest struct {
	Machine Machine `json:"machine"`
	System  string  `json:"system"` // the member's name for it
}

// Machine is a host with its GPUs.
type Machine struct {
	GPUs   []Card `json:"gpus"`
	Host   Host   `json:"host"`
	Source string `json:"source"` // the tool that reported the GPUs, and whether its report was a saved one
}

// Host is unknown throughout for a saved report.
type Host struct {
	Cores     *int64         `json:"cores"`
	CPU       *string        `json:"cpu"`
	ID        *digest.Digest `json:"id"` // a hash of its name, for this archive
	MemoryMiB *int64         `json:"memory_mib"`
	OS        *string        `json:"os"`
}

// Card is one GPU. Its idle clocks are those seen while it was doing nothing.
type Card struct {
	Cores             *int64         `json:"cores"`
	DefaultPowerLimit *float64       `json:"default_power_limit_w"`
	Device            *digest.Digest `json:"device"` // a hash of its UUID or serial, for this archive
	Driver            *string        `json:"driver"`
	IdleMemClock      *int64         `json:"idle_mem_clock_mhz"`
	IdleSMClock       *int64         `json:"idle_sm_clock_mhz"`
	MaxMemClock       *int64         `json:"max_mem_clock_mhz"`
	MaxSMClock        *int64         `json:"max_sm_clock_mhz"`
	MemoryMiB         *int64         `json:"memory_mib"`
	MemoryType        *string        `json:"memory_type"`
	Name              *string        `json:"name"`
	Overclock         []string       `json:"overclock_signs"`
	PCIID             *string        `json:"pci_id"`
	PowerLimit        *float64       `json:"power_limit_w"`
	SubsystemID       *string        `json:"subsystem_id"`
	VBIOS             *string        `json:"vbios"`
}

// MaxCards is more GPUs than one host has.
const MaxCards = 128

func (*Attest) kind() Kind { return KindAttest }

// Subjects mentions the system.
func (a *Attest) Subjects() []Subject {
	return []Subject{About(AboutSystem, digest.Of([]byte(a.System)))}
}

func (a *Attest) validate(subjects []Subject) error {
	if !slices.Equal(subjects, a.Subjects()) || len(a.Machine.GPUs) > MaxCards {
		return malformed("an attestation names its system, and has at most %d cards", MaxCards)
	}
	return checkName("system name", a.System)
}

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

func (*Spec) kind() Kind { return KindSpec }

// Subjects mentions the model.
func (s *Spec) Subjects() []Subject { return []Subject{About(AboutGPU, digest.Of([]byte(s.ID)))} }

var pciID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9a-f]{4}:[0-9a-f]{4}$`) })

func (s *Spec) validate(subjects []Subject) error {
	sound := slices.Equal(subjects, s.Subjects()) && IsPolicyName(s.ID) && s.Sources != "" && len(s.Sources) <= MaxReason
	for _, value := range []float64{s.Bandwidth, s.BF16, s.BoostClock, s.FP4, s.FP8, s.MemoryClock, s.MemoryGB, s.TDP} {
		sound = sound && value >= 0 && value < 1e9
	}
	for _, id := range s.PCIIDs {
		sound = sound && pciID().MatchString(id)
	}
	if !sound {
		return fault.Refused.Errorf("the spec of %.80q is not usable", s.ID).
			Hintf("it needs an id such as h100_sxm, its sources, figures that are not negative, and PCI ids such as 10de:2330")
	}
	return checkName("GPU name", s.Name)
}
