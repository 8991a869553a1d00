package projections

import (
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/policy/ledger"
)

// eachSpec visits the changes to the specs in log order, up to a size of the log.
func (s *State) eachSpec(size int64, visit func(ledger.SpecChange, int64)) {
	for key, text := range s.tx.Scan(specs, nil) {
		index := firstIndex(key)
		if index < size {
			visit(readJSON[ledger.SpecChange](text), index)
		}
	}
}

// Spec implements ledger.State.
func (s *State) Spec(id string) (found *events.Spec, at int64) {
	s.eachSpec(s.Tree.Size(), func(change ledger.SpecChange, index int64) {
		if change.ID == id {
			found, at = change.Spec, index
		}
	})
	return found, at
}

// SpecsAt lists the specs that admins had added when the log had the given size.
func (s *State) SpecsAt(size int64) (added hardware.Registry) {
	s.eachSpec(size, func(change ledger.SpecChange, _ int64) {
		added = slices.DeleteFunc(added, func(old events.Spec) bool { return old.ID == change.ID })
		if change.Spec != nil {
			added = append(added, *change.Spec)
		}
	})
	return added
}
