package inspect

import (
	"context"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/rules"
	"example.com/fpm/projections"
	"example.com/fpm/store/blob"
)

// Archive is what an inspection needs to look up: the server's own store, or a client's view of it.
type Archive interface {
	Event(ctx context.Context, id digest.Digest) (*events.Event, error)
	// File returns a stored file, checked against its size and both of its digests. The caller removes it.
	File(ctx context.Context, file events.Subject) (*blob.Blob, error)
	// Policies lists the admission policies that were in force at a size of the log.
	Policies(ctx context.Context, size int64) ([]projections.Policy, error)
	// Specs lists the GPU specs that admins had added by a size of the log.
	Specs(ctx context.Context, size int64) (hardware.Registry, error)
}

// PoliciesAt compiles the policies that were in force at a size of the log.
func PoliciesAt(ctx context.Context, archive Archive, size int64) (admission.Policies, error) {
	policies := admission.Policies{Proceed: ctx.Err}
	list, err := archive.Policies(ctx, size)
	if err != nil {
		return policies, err
	}
	for _, stored := range list {
		p, err := rules.Parse(stored.Source)
		if err != nil {
			return policies, fault.Refused.Errorf("the archive's policy %s cannot be read: %v", stored.Name, err).
				Hintf("upgrade fpm")
		}
		policies.All = append(policies.All, p)
	}
	policies.Registry, err = archive.Specs(ctx, size)
	return policies, err
}

// cite fetches the attestation with an id. It returns nil for none.
func cite(ctx context.Context, archive Archive, id digest.Digest) (*admission.Cited, error) {
	if id.IsZero() {
		return nil, nil
	}
	event, err := archive.Event(ctx, id)
	if err != nil {
		return nil, err
	}
	if event.Attest == nil {
		return nil, fault.Refused.Errorf("event %s is not an attestation", id.Short()).Hintf(`"fpm hardware list" shows them`)
	}
	return &admission.Cited{ID: id, Attest: *event.Attest}, nil
}

func submitEvent(ctx context.Context, archive Archive, id digest.Digest) (*events.Event, error) {
	event, err := archive.Event(ctx, id)
	if err != nil {
		return nil, err
	}
	if event.Submit == nil {
		return nil, fault.Refused.Errorf("event %s is not a submission", id.Short()).Hintf(`"fpm list" shows the submissions`)
	}
	return event, nil
}
