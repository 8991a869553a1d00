package catalog

import (
	"example.com/fpm/digest"
	"example.com/fpm/events"
)

// Attested is one attestation, with what was different in the one before it for the same system.
type Attested struct {
	ID     digest.Digest `json:"attestation"`
	Index  int64         `json:"index"`
	Time   string        `json:"attested_at"`
	Member string        `json:"member"`
	Org    string        `json:"org"`
	System string        `json:"system"`
	Latest bool          `json:"latest"`
	events.Machine
	Changes  []string         `json:"changes"`
	Findings []events.Finding `json:"findings"`
}

// Cited is the hardware that a submission cites. It is empty if there is none.
type Cited struct {
	Attestation string        `json:"attestation"`
	System      string        `json:"system"`
	GPUs        []events.Card `json:"gpus"`
}
