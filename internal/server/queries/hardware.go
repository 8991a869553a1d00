package queries

import (
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// maxListedCards keeps a page of systems within one reply. A system and each of its GPUs count as one.
const maxListedCards = 2000

// SpecsAt lists the GPU specs that admins had added by a size of the log.
func (q *Queries) SpecsAt(size int64) (*hardware.Registry, error) {
	added, err := q.Specs(q.ctx, size)
	return &added, err
}

// Systems returns a page of the systems that members have attested.
func (q *Queries) Systems(b *Budget, r catalog.SystemsQuery) (*wire.SystemsReply, error) {
	is := func(wanted, name string) bool {
		return wanted == "" || ledger.SameName(wanted, name)
	}
	return queryWithin(q, b, func(_ *kv.Tx, state *projections.State, reply *wire.SystemsReply) error {
		if _, known := state.Member(r.Member); r.Member != "" && !known {
			return fault.Refused.Errorf("the archive has no member %.100q", r.Member).Hintf(`see "fpm member list"`)
		}
		registry := state.SpecsAt(state.Tree.Size())
		isWanted := func(m ledger.Member) bool { return is(r.Member, m.Name) && is(r.Org, m.Org) }
		cards := 0
		for _, index := range state.Systems(isWanted, r.History) {
			if cards > maxListedCards {
				reply.More = true
				break
			}
			if index > r.After {
				attested := state.Attested(index, registry)
				reply.Systems = append(reply.Systems, attested)
				cards += 1 + len(attested.GPUs)
			}
		}
		return nil
	})
}
