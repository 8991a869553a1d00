package client

import (
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/projections/catalog"
)

// GPUSpecs lists the models of GPU that admins have added to the archive.
func (k Catalog) GPUSpecs(ctx context.Context) ([]events.Spec, error) {
	return value(wire.Specs.Call(ctx, k.client.conn, k.client.Checkpoint().Size))
}

func (c *Client) registry(ctx context.Context) (hardware.Registry, error) {
	return c.Catalog.GPUSpecs(ctx)
}

// AddSpec adds a model of GPU, or replaces one.
func (a Admin) AddSpec(ctx context.Context, spec events.Spec) (Receipt, error) {
	return a.client.Publish(ctx, &events.Event{Predicate: events.Predicate{Spec: &spec}, Subjects: spec.Subjects()}, nil)
}

// Attest claims a machine for this client's member. With no name, the system keeps the one that it had.
func (c *Client) Attest(ctx context.Context, report *hardware.Report, system string) (catalog.Attested, Receipt, error) {
	attest, err := c.draftAttest(ctx, report, system)
	if err != nil {
		return catalog.Attested{}, Receipt{}, err
	}
	event := &events.Event{Predicate: events.Predicate{Attest: &attest}, Subjects: attest.Subjects()}
	receipt, err := c.Publish(ctx, event, nil)
	if err != nil {
		return catalog.Attested{}, Receipt{}, err
	}
	own, err := c.Catalog.Systems(ctx, catalog.SystemsQuery{Member: c.Member.Name, History: true, After: receipt.Index - 1})
	if err != nil {
		return catalog.Attested{}, receipt, receipt.despite(err)
	}
	if len(own) == 0 || own[0].ID != receipt.Event {
		return catalog.Attested{}, receipt, receipt.despite(lie("it does not list that attestation"))
	}
	if err := c.checkAttested(ctx, own[0]); err != nil {
		return catalog.Attested{}, receipt, receipt.despite(err)
	}
	return own[0], receipt, nil
}

func (c *Client) draftAttest(ctx context.Context, report *hardware.Report, system string) (events.Attest, error) {
	registry, err := c.registry(ctx)
	if err != nil {
		return events.Attest{}, err
	}
	machine, err := c.machineOf(report, registry)
	if err != nil {
		return events.Attest{}, err
	}
	attest := events.Attest{Machine: machine, System: system}
	if system == "" {
		attest.System, err = c.systemOf(ctx, report, machine)
	}
	return attest, err
}

// checkAttested holds the description of an attestation to its event.
func (c *Client) checkAttested(ctx context.Context, attested catalog.Attested) error {
	logged, err := c.claimedEvent(ctx, attested.Index)
	if err != nil {
		return err
	}
	said := events.Attest{Machine: attested.Machine, System: attested.System}
	if logged.ID != attested.ID || logged.Attest == nil || logged.Signer.Member != attested.Member ||
		!document.Equal(document.ObjectOf(said), document.ObjectOf(logged.Attest)) {
		return lie("what it says of attestation %s is not what event %d says", attested.ID.Short(), attested.Index)
	}
	return nil
}

// CardModel is the members' cards of one model.
type CardModel struct {
	Model       string      `json:"model"`
	Differences []string    `json:"differences"`
	Cards       []OwnedCard `json:"cards"`
}

// OwnedCard is a card of a system's latest attestation.
type OwnedCard struct {
	Member      string        `json:"member"`
	System      string        `json:"system"`
	Attestation digest.Digest `json:"attestation"`
	events.Card
}

// CardsByModel lists every model, or the one that is named.
func (k Catalog) CardsByModel(ctx context.Context, only string) (models []CardModel, _ error) {
	registry, err := k.client.registry(ctx)
	if err != nil {
		return nil, err
	} else if spec := registry.Named(only); spec != nil {
		only = spec.ID
	}
	systems, err := k.Systems(ctx, catalog.SystemsQuery{})
	owned, cards := map[string][]OwnedCard{}, map[string][]events.Card{}
	for _, system := range systems {
		for _, card := range system.GPUs {
			if model := registry.Model(card); only == "" || strings.EqualFold(model, only) {
				owned[model], cards[model] = append(owned[model], OwnedCard{system.Member, system.System, system.ID, card}), append(cards[model], card)
			}
		}
	}
	for _, model := range slices.Sorted(maps.Keys(owned)) {
		models = append(models, CardModel{model, hardware.Differences(cards[model]), owned[model]})
	}
	if err == nil && only != "" && models == nil {
		err = fault.Refused.Errorf("no member has attested a %.80q", only).Hintf(`"fpm hardware compare" shows every model`)
	}
	return models, err
}

// Systems lists attestations in log order.
func (k Catalog) Systems(ctx context.Context, request catalog.SystemsQuery) (all []catalog.Attested, _ error) {
	for {
		page, err := wire.Systems.Call(ctx, k.client.conn, request)
		if err != nil {
			return nil, err
		}
		for _, attested := range page.Systems {
			if attested.Index <= request.After {
				return nil, lie("it lists attestations out of order")
			}
			request.After = attested.Index
		}
		all = append(all, page.Systems...)
		if !page.More || len(page.Systems) == 0 {
			return all, nil
		}
		if err := k.client.checkIndex(ctx, request.After); err != nil {
			return nil, err
		}
	}
}

// systemOf names a machine as the member has before, if it has one of the same cards or the same host.
func (c *Client) systemOf(ctx context.Context, report *hardware.Report, machine events.Machine) (string, error) {
	own, err := c.Catalog.Systems(ctx, catalog.SystemsQuery{Member: c.Member.Name})
	for _, known := range slices.Backward(own) {
		if report.WasAttestedAs(known.Machine, machine, c.ID) {
			return known.System, c.checkAttested(ctx, known)
		}
	}
	return hardware.SystemID(machine), err
}

// NoAttestation is the choice to cite none.
const NoAttestation = "none"

// citation chooses what a submission cites: the system or attestation that is named, or with no choice the one system
// of the lab that fits. Where several fit, it returns their names.
func (c *Client) citation(ctx context.Context, report *admission.Report, registry hardware.Registry, choice string) (_ *admission.Cited, several []string, _ error) {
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
		return (!a.Latest || !strings.EqualFold(a.System, choice)) && (ref == "" || !ref.Matches(a.ID))
	})
	if mine := slices.DeleteFunc(slices.Clone(own), func(a catalog.Attested) bool { return a.Member != c.Member.Name }); len(mine) > 0 {
		own = mine
	}
	if len(own) == 1 {
		if err := c.checkAttested(ctx, own[0]); err != nil {
			return nil, nil, err
		}
		return &admission.Cited{ID: own[0].ID, Attest: events.Attest{Machine: own[0].Machine, System: own[0].System}}, nil, nil
	}
	if choice != "" {
		return nil, nil, fault.Refused.Errorf("--attestation %.100q matches %d systems or attestations of %s", choice, len(own), c.Member.Org).
			Hintf(`give the id of one; "fpm hardware list" shows them`)
	}
	for _, a := range own {
		several = append(several, a.System)
	}
	return nil, several, nil
}
