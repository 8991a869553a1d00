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
	event := &events.Event{Predicate: events.Predicate{Spec: &spec}, Subjects: spec.Subjects()}
	return a.client.Publish(ctx, event, nil)
}

// MachineReport is what the vendor's tools say of a machine. "fpm hardware" makes one.
type MachineReport interface {
	// Describe is the machine as a member publishes it, with the host's name hashed under the member's secrets.
	Describe(specs []events.Spec, archive digest.Digest, secrets [2][]byte) events.Machine
	// WasAttestedAs reports whether an earlier attestation was of this machine.
	WasAttestedAs(earlier, current events.Machine, archive digest.Digest) bool
}

// Attest claims a machine for this client's member. With no name, the system keeps the one that it had.
func (c *Client) Attest(ctx context.Context, report MachineReport, system string) (catalog.Attested, Receipt, error) {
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

func (c *Client) draftAttest(ctx context.Context, report MachineReport, system string) (events.Attest, error) {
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
func (k Catalog) CardsByModel(ctx context.Context, only string) ([]CardModel, error) {
	registry, err := k.client.registry(ctx)
	if err != nil {
		return nil, err
	}
	if spec := registry.Named(only); spec != nil {
		only = spec.ID
	}
	systems, err := k.Systems(ctx, catalog.SystemsQuery{})
	if err != nil {
		return nil, err
	}
	byModel := map[string][]OwnedCard{}
	for _, system := range systems {
		for _, card := range system.GPUs {
			model := registry.Model(card)
			if only == "" || strings.EqualFold(model, only) {
				owned := OwnedCard{Member: system.Member, System: system.System, Attestation: system.ID, Card: card}
				byModel[model] = append(byModel[model], owned)
			}
		}
	}
	if only != "" && len(byModel) == 0 {
		return nil, fault.Refused.Errorf("no member has attested a %.80q", only).
			Hintf(`"fpm hardware compare" shows every model`)
	}
	var models []CardModel
	for _, model := range slices.Sorted(maps.Keys(byModel)) {
		models = append(models, CardModel{Model: model, Differences: differences(byModel[model]), Cards: byModel[model]})
	}
	return models, nil
}

func differences(owned []OwnedCard) []string {
	cards := make([]events.Card, len(owned))
	for i := range owned {
		cards[i] = owned[i].Card
	}
	return hardware.Differences(cards)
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
func (c *Client) systemOf(ctx context.Context, report MachineReport, machine events.Machine) (string, error) {
	own, err := c.Catalog.Systems(ctx, catalog.SystemsQuery{Member: c.Member.Name})
	if err != nil {
		return "", err
	}
	for _, known := range slices.Backward(own) {
		if report.WasAttestedAs(known.Machine, machine, c.ID) {
			return known.System, c.checkAttested(ctx, known)
		}
	}
	return hardware.SystemID(machine), nil
}
