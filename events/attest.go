package events

import (
	"slices"

	"example.com/fpm/digest"
)

// KindAttest is the kind of an event whose body is an Attest.
const KindAttest Kind = "attest"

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

func (*Attest) reason() string { return "" }

func (a *Attest) summary(*Event) string {
	return "attested " + a.System
}
