package client

import (
	"context"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/policy/rules"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// PoliciesAt lists the policies that were in force at a moment.
func (k Catalog) PoliciesAt(ctx context.Context, at catalog.Moment) ([]projections.Policy, error) {
	list, err := value(wire.Policies.Call(ctx, k.client.conn, at))
	if err != nil {
		return nil, err
	}
	for _, p := range list {
		if digest.Of(p.Source) != p.SHA256 {
			return nil, lie("the text of the policy %.100q is not that of its version", p.Name)
		}
	}
	return list, nil
}

// Policies implements door.Archive.
func (k Catalog) Policies(ctx context.Context, size int64) ([]projections.Policy, error) {
	return k.PoliciesAt(ctx, catalog.Moment{Size: &size})
}

// InForce compiles the policies under which this client's next event will be judged.
func (k Catalog) InForce(ctx context.Context) (admission.Policies, error) {
	return inspect.PoliciesAt(ctx, k.client.ForInspection(), k.client.Checkpoint().Size)
}

// SetPolicy puts a policy in force, in place of any of the same name.
func (a Admin) SetPolicy(ctx context.Context, p *rules.Policy) (Receipt, error) {
	return a.client.publishPolicy(ctx, events.Policy{Name: p.Name, Source: p.Source}, p.SHA256)
}

// RemovePolicy takes a policy out of force.
func (a Admin) RemovePolicy(ctx context.Context, name string) (Receipt, error) {
	list, err := a.client.Catalog.Policies(ctx, a.client.Checkpoint().Size)
	if err != nil {
		return Receipt{}, err
	}
	for _, p := range list {
		if p.Name == name {
			return a.client.publishPolicy(ctx, events.Policy{Name: name}, p.SHA256)
		}
	}
	return Receipt{}, fault.Refused.Errorf("the archive has no policy %q", name).Hintf(`"fpm policy show" lists its policies`)
}

func (c *Client) publishPolicy(ctx context.Context, p events.Policy, version digest.Digest) (Receipt, error) {
	return c.Publish(ctx, &events.Event{Predicate: events.Predicate{Policy: &p}, Subjects: []events.Subject{events.About(events.AboutPolicy, version)}}, nil)
}

// Casualty is a live submission that a policy would refuse.
type Casualty struct {
	ID       string             `json:"id"`
	SHA256   digest.Digest      `json:"sha256"`
	Status   ledger.Status      `json:"status"`
	Findings admission.Findings `json:"findings"`
}

// TryPolicy judges each live submission, and the record of each reviewed one, under a policy that is not in force.
func (k Catalog) TryPolicy(ctx context.Context, p *rules.Policy, progress func(done, total int64)) (refused []Casualty, _ error) {
	views, err := k.Select(ctx, catalog.Query{Statuses: ledger.LiveStatuses})
	if err != nil {
		return nil, err
	}
	findings := make([]admission.Findings, len(views))
	err = parallel.Each(ctx, len(views), progress, func(ctx context.Context, i int) error {
		if slices.ContainsFunc(views[i].Files, func(file catalog.File) bool { return file.Redacted }) {
			findings[i] = admission.Findings{admission.Problem("redacted", "", "one of its files has been redacted, so no policy can admit it")}
			return nil
		}
		report, err := inspect.Reread(ctx, k.client.ForInspection(), views[i].Subject().Digest.SHA256, admission.Policies{All: []*rules.Policy{p}})
		if err != nil {
			return err
		}
		defer inspect.Release(report.Files)
		findings[i] = report.Findings
		if approval := views[i].Approval(); approval.Approve && !findings[i].Refuses() {
			record, err := k.client.Proven.Record(ctx, approval)
			findings[i] = append(findings[i], report.CheckRecord(record, "its review record", approval.Admission)...)
			return err
		}
		return nil
	})
	for i, view := range views {
		if findings[i].Refuses() {
			refused = append(refused, Casualty{view.ID, view.SHA256, view.Status, findings[i]})
		}
	}
	return refused, err
}
