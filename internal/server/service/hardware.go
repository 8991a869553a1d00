package service

import (
	"context"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// Specs implements door.Archive.
func (s *Service) Specs(_ context.Context, size int64) (added hardware.Registry, err error) {
	err = s.view(func(_ *kv.Tx, state *projections.State) error { added = state.SpecsAt(size); return nil })
	return added, err
}

func (s *Service) specs(size int64) (*hardware.Registry, error) {
	added, err := s.Specs(s.ctx, size)
	return &added, err
}

func (s *Service) systems(c *call, r catalog.SystemsQuery) (*wire.SystemsReply, error) {
	is := func(wanted, name string) bool {
		return wanted == "" || ledger.SameName(wanted, name)
	}
	return queryFor(c, func(_ *kv.Tx, state *projections.State, reply *wire.SystemsReply) error {
		if _, known := state.Member(r.Member); r.Member != "" && !known {
			return fault.Refused.Errorf("the archive has no member %.100q", r.Member).Hintf(`see "fpm member list"`)
		}
		registry, cards := state.SpecsAt(state.Tree.Size()), 0
		for _, index := range state.Systems(func(m ledger.Member) bool { return is(r.Member, m.Name) && is(r.Org, m.Org) }, r.History) {
			if reply.More = cards > 2000; reply.More {
				break
			} else if index > r.After {
				attested := state.Attested(index, registry)
				reply.Systems, cards = append(reply.Systems, attested), cards+1+len(attested.GPUs)
			}
		}
		return nil
	})
}
