package client

import (
	"context"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/policy/admission"
	"example.com/fpm/projections/catalog"
)

// NoAttestation is the choice to cite none.
const NoAttestation = "none"

// citation chooses what a submission cites: the system or attestation that is named, or with no choice the one system
// of the lab that fits. Where several fit, it returns their names.
func (c *Client) citation(
	ctx context.Context, report *admission.Report, registry hardware.Registry, choice string,
) (_ *admission.Cited, several []string, _ error) {
	if strings.EqualFold(choice, NoAttestation) || c.Member.Name == "" {
		return nil, nil, nil
	}
	own, err := c.Catalog.Systems(ctx, catalog.SystemsQuery{Org: c.Member.Org, History: choice != ""})
	if err != nil {
		return nil, nil, err
	}
	ref, _ := catalog.ParseRef(choice)
	own = slices.DeleteFunc(own, func(a catalog.Attested) bool {
		if choice == "" {
			return a.Org != c.Member.Org || !report.Fits(registry, a.Machine)
		}
		byName := a.Latest && strings.EqualFold(a.System, choice)
		byID := ref != "" && ref.Matches(a.ID)
		return !byName && !byID
	})
	// The member's own systems come before those of colleagues.
	mine := slices.DeleteFunc(slices.Clone(own), func(a catalog.Attested) bool { return a.Member != c.Member.Name })
	if len(mine) > 0 {
		own = mine
	}
	if len(own) == 1 {
		if err := c.checkAttested(ctx, own[0]); err != nil {
			return nil, nil, err
		}
		attest := events.Attest{Machine: own[0].Machine, System: own[0].System}
		return &admission.Cited{ID: own[0].ID, Attest: attest}, nil, nil
	}
	if choice != "" {
		return nil, nil, fault.Refused.
			Errorf("--attestation %.100q matches %d systems or attestations of %s", choice, len(own), c.Member.Org).
			Hintf(`give the id of one; "fpm hardware list" shows them`)
	}
	for _, a := range own {
		several = append(several, a.System)
	}
	return nil, several, nil
}
