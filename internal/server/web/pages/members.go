package pages

import (
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

type member struct {
	Name    string             `json:"name"`
	Org     string             `json:"org"`
	Roles   []events.Role      `json:"roles"`
	Doubts  []string           `json:"doubts"`
	Systems []catalog.Attested `json:"systems"` // newest first
}

// showMembers shows each system's latest attestation, or one member's whole history.
func showMembers(r *request) (any, error) {
	only := r.get("member")
	all, err := r.Catalog.Members(r.ctx)
	if err != nil {
		return nil, err
	}
	systems, err := r.Catalog.Systems(r.ctx, catalog.SystemsQuery{Member: only, History: only != ""})
	if err != nil {
		return nil, err
	}
	byMember := map[string][]catalog.Attested{}
	for _, attested := range slices.Backward(systems) {
		byMember[attested.Member] = append(byMember[attested.Member], attested)
	}
	var list []member
	for _, m := range all {
		if only == "" || ledger.SameName(only, m.Name) {
			list = append(list, member{
				Name: m.Name, Org: m.Org, Roles: m.Roles, Doubts: m.Doubts, Systems: byMember[m.Name],
			})
		}
	}
	return list, nil
}

func showHardware(r *request) (any, error) { return r.Catalog.CardsByModel(r.ctx, r.get("gpu")) }
