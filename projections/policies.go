package projections

import (
	"maps"
	"slices"

	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
)

// Policy is an admission policy with its file.
type Policy struct {
	ledger.Policy
	Source []byte
}

func (s *State) policiesByName(size int64) map[string]ledger.Policy {
	inForce := map[string]ledger.Policy{}
	for _, p := range policies.Scan(s.tx, nil) {
		if p.Index >= size {
			break
		}
		if p.SHA256.IsZero() { // it was removed
			delete(inForce, p.Name)
			continue
		}
		inForce[p.Name] = p
	}
	return inForce
}

// Policy implements ledger.State.
func (s *State) Policy(name string) (ledger.Policy, bool) {
	p, found := s.policiesByName(s.Tree.Size())[name]
	return p, found
}

// PoliciesAt lists by name the policies that were in force when the log had the given size.
func (s *State) PoliciesAt(size int64) (list []Policy) {
	inForce := s.policiesByName(size)
	for _, name := range slices.Sorted(maps.Keys(inForce)) {
		p := inForce[name]
		source := s.tx.Get(texts, p.SHA256[:])
		if source == nil {
			kv.Damaged("a policy is missing")
		}
		list = append(list, Policy{Policy: p, Source: slices.Clone(source)})
	}
	return list
}
