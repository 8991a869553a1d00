package projections

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// attested is what is kept of an attest event.
type attested struct {
	ledger.Attestation
	ID      digest.Digest
	Time    int64
	System  string
	Machine []byte // JSON
}

// nameKey gives each name the same length, so that the key of the first names is a prefix of the key of all.
func nameKey(names ...string) (key []byte) {
	const bytesPerName = 16
	for _, name := range names {
		sum := digest.Of([]byte(name))
		key = append(key, sum[:bytesPerName]...)
	}
	return key
}

func (s *State) addAttestation(a *ledger.Attestation, event *events.Event, time int64) {
	index := a.Index
	machine, _ := json.Marshal(event.Attest.Machine) // it came from JSON
	attestations.Put(s.tx, kv.Number(index), attested{
		Attestation: *a, ID: event.ID, Time: time, System: event.Attest.System, Machine: machine,
	})
	key := nameKey(a.Member, event.Attest.System)
	history, _ := systems.Get(s.tx, key)
	systems.Put(s.tx, key, append(history, index))
	for _, card := range event.Attest.Machine.GPUs {
		if card.Device == nil {
			continue
		}
		owners, _ := devices.Get(s.tx, card.Device[:])
		if !slices.ContainsFunc(owners, func(owner ledger.Attestation) bool { return owner.Member == a.Member }) {
			devices.Put(s.tx, card.Device[:], append(owners, *a))
		}
	}
}

func (s *State) attested(id digest.Digest) (attested, bool) {
	index, _ := s.IndexOf(id)
	return attestations.Get(s.tx, kv.Number(index))
}

// Attestation implements ledger.State.
func (s *State) Attestation(id digest.Digest) (ledger.Attestation, bool) {
	a, found := s.attested(id)
	return a.Attestation, found
}

// LastAttestation implements ledger.State.
func (s *State) LastAttestation(member, system string) (ledger.Attestation, bool) {
	history, found := systems.Get(s.tx, nameKey(member, system))
	if !found {
		return ledger.Attestation{}, false
	}
	return attestations.Need(s.tx, kv.Number(history[len(history)-1])).Attestation, true
}

// AttestationAt implements ledger.State.
func (s *State) AttestationAt(index int64) (ledger.Attestation, bool) {
	a, found := attestations.Get(s.tx, kv.Number(index))
	return a.Attestation, found
}

// Attestations implements ledger.State.
func (s *State) Attestations() (all []ledger.Attestation) {
	for _, a := range attestations.Scan(s.tx, nil) {
		all = append(all, a.Attestation)
	}
	return all
}

func (a attested) machine() events.Machine { return readJSON[events.Machine](a.Machine) }

// Systems lists the attestations of the chosen members in log order, by index: all, or each system's latest
// that counts.
func (s *State) Systems(chosen func(ledger.Member) bool, history bool) (indexes []int64) {
	for _, member := range s.Members() {
		if !chosen(member) {
			continue
		}
		for _, all := range systems.Scan(s.tx, nameKey(member.Name)) {
			if !history {
				all = s.latest(all)
			}
			indexes = append(indexes, all...)
		}
	}
	slices.Sort(indexes)
	return indexes
}

// latest returns the last of a system's attestations that counts, if any does.
func (s *State) latest(history []int64) []int64 {
	for _, index := range slices.Backward(history) {
		if attestations.Need(s.tx, kv.Number(index)).Suspended == 0 {
			return []int64{index}
		}
	}
	return nil
}

// Attested describes the attest event at an index.
func (s *State) Attested(index int64, registry hardware.Registry) catalog.Attested {
	a := attestations.Need(s.tx, kv.Number(index))
	history := systems.Need(s.tx, nameKey(a.Member, a.System))
	place, _ := slices.BinarySearch(history, index)
	view := catalog.Attested{
		ID:      a.ID,
		Index:   index,
		Time:    catalog.FormatTime(a.Time),
		Member:  a.Member,
		Org:     a.Org,
		System:  a.System,
		Latest:  slices.Contains(s.latest(history), index),
		Machine: a.machine(),
	}
	if place > 0 {
		previous := attestations.Need(s.tx, kv.Number(history[place-1]))
		view.Changes = hardware.Changes(previous.machine(), view.Machine)
	}
	view.Findings = append(registry.Findings(view.GPUs), s.sharedCards(a.Member, view.GPUs, s.Tree.Size())...)
	if a.Suspended != 0 {
		doubt := fmt.Sprintf("it rests on a revoked key, and has not counted since event %d", a.Suspended)
		view.Findings = append(view.Findings, revokedKey(doubt))
	}
	return view
}

// sharedCards notes the cards that another member attests too. That is no warning, since rented and resold cards do
// pass between members.
func (s *State) sharedCards(member string, cards []events.Card, size int64) (findings []events.Finding) {
	for _, card := range cards {
		if card.Device == nil {
			continue
		}
		owners, _ := devices.Get(s.tx, card.Device[:])
		for _, owner := range owners {
			if owner.Member != member && owner.Index < size {
				findings = append(findings,
					note("shared-card", "%s attests card %s too, at event %d", owner.Member, card.Device.Short(), owner.Index))
			}
		}
	}
	return findings
}

// citation is what the submissions that cite one attestation share.
type citation struct {
	catalog.Cited
	notes []events.Finding
}

func (s *State) addHardware(v *catalog.Submission, id digest.Digest, size int64) {
	if id.IsZero() {
		return
	}
	key := citationKey{attestation: id, size: size}
	c, known := s.citations[key]
	if !known {
		c = s.cite(id, size)
		if s.citations == nil {
			s.citations = map[citationKey]citation{}
		}
		s.citations[key] = c
	}
	v.Hardware = c.Cited
	v.Findings = append(v.Findings, c.notes...)
}

// cite gives nothing for an attestation that does not count.
func (s *State) cite(id digest.Digest, size int64) citation {
	a, _ := s.attested(id)
	if a.Suspended != 0 && a.Suspended < size {
		return citation{}
	}
	cards := a.machine().GPUs
	return citation{
		Cited: catalog.Cited{Attestation: id.String(), System: a.System, GPUs: cards},
		notes: s.sharedCards(a.Member, cards, size),
	}
}

type citationKey struct {
	attestation digest.Digest
	size        int64
}
