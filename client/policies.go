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

// Policies is PoliciesAt for a size of the log.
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
	return Receipt{}, fault.Refused.Errorf("the archive has no policy %q", name).
		Hintf(`"fpm policy show" lists its policies`)
}

func (c *Client) publishPolicy(ctx context.Context, p events.Policy, version digest.Digest) (Receipt, error) {
	event := &events.Event{
		Predicate: events.Predicate{Policy: &p},
		Subjects:  []events.Subject{events.About(events.AboutPolicy, version)},
	}
	return c.Publish(ctx, event, nil)
}

// Casualty is a live submission that a policy would refuse.
type Casualty struct {
	ID       string             `json:"id"`
	SHA256   digest.Digest      `json:"sha256"`
	Status   ledger.Status      `json:"status"`
	Findings admission.Findings `json:"findings"`
}

// TryPolicy judges each live submission, and the record of each reviewed one, under a policy that is not in force.
func (k Catalog) TryPolicy(ctx context.Context, p *rules.Policy, progress func(done, total int64)) ([]Casualty, error) {
	views, err := k.Select(ctx, catalog.Query{Statuses: ledger.LiveStatuses})
	if err != nil {
		return nil, err
	}
	findings := make([]admission.Findings, len(views))
	err = parallel.Each(ctx, len(views), progress, func(ctx context.Context, i int) error {
		var err error
		findings[i], err = k.client.findingsUnder(ctx, p, views[i])
		return err
	})
	var refused []Casualty
	for i, view := range views {
		if findings[i].Refuses() {
			refused = append(refused, Casualty{ID: view.ID, SHA256: view.SHA256, Status: view.Status, Findings: findings[i]})
		}
	}
	return refused, err
}

func (c *Client) findingsUnder(ctx context.Context, p *rules.Policy, view *catalog.Submission) (admission.Findings, error) {
	if hasRedactedFile(view) {
		problem := admission.Problem("redacted", "", "one of its files has been redacted, so no policy can admit it")
		return admission.Findings{problem}, nil
	}
	policies := admission.Policies{All: []*rules.Policy{p}}
	report, err := inspect.Reread(ctx, c.ForInspection(), view.Subject().Digest.SHA256, policies)
	if err != nil {
		return nil, err
	}
	defer inspect.Release(report.Files)
	approval := view.Approval()
	if !approval.Approve || report.Findings.Refuses() {
		return report.Findings, nil
	}
	record, err := c.Proven.Record(ctx, approval)
	if err != nil {
		return nil, err
	}
	return slices.Concat(report.Findings, report.CheckRecord(record, "its review record", approval.Admission)), nil
}

func hasRedactedFile(view *catalog.Submission) bool {
	return slices.ContainsFunc(view.Files, func(file catalog.File) bool { return file.Redacted })
}
