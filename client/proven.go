package client

import (
	"context"
	"errors"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
)

// EventAt returns an event whose signature and inclusion under the trusted checkpoint have been checked.
func (p Proven) EventAt(ctx context.Context, index int64) (merkle.Logged, error) {
	checkpoint := p.client.Checkpoint()
	if index >= checkpoint.Size {
		var err error
		checkpoint, err = p.client.Refresh(ctx)
		if err != nil {
			return merkle.Logged{}, err
		}
	}
	proven, err := p.client.prove(ctx, index, checkpoint)
	if err != nil {
		return merkle.Logged{}, err
	}
	roots := signing.Roots(func(root digest.Digest) []byte {
		text, _ := value(wire.TrustedRoot.Call(ctx, p.client.conn, root))
		if digest.Of(text) != root {
			return nil
		}
		return text
	})
	event, err := replay.Open(proven.Entry, roots.Open)
	return merkle.Logged{Event: event, Entry: proven.Entry}, err
}

// claimedEvent is EventAt for an index that the archive gave, so that one outside the log is its fault.
func (c *Client) claimedEvent(ctx context.Context, index int64) (merkle.Logged, error) {
	if err := c.checkIndex(ctx, index); err != nil {
		return merkle.Logged{}, err
	}
	return c.Proven.EventAt(ctx, index)
}

func (c *Client) checkIndex(ctx context.Context, index int64) error {
	if index < 0 {
		return lie("it speaks of event %d", index)
	}
	return c.checkSize(ctx, index+1)
}

func (c *Client) prove(ctx context.Context, index int64, in merkle.Checkpoint) (*wire.ProvenEntry, error) {
	proven, err := c.source().prove(ctx, index, in)
	if err != nil {
		return nil, err
	}
	proven.Entry.Index = index
	if !in.Includes(index, proven.Entry.Leaf, proven.Proof) {
		return nil, projections.Violation(proven.Entry, errors.New("the archive cannot prove that it is"))
	}
	return proven, nil
}

// FindEvent returns the checked event whose id the REF matches. It reports false if there is none.
func (p Proven) FindEvent(ctx context.Context, ref catalog.Ref) (merkle.Logged, bool, error) {
	indexes, err := wire.FindEvents.Call(ctx, p.client.conn, ref)
	switch {
	case err != nil || len(*indexes) == 0:
		return merkle.Logged{}, false, err
	case len(*indexes) > 1:
		return merkle.Logged{}, false, fault.Refused.Errorf("%s is ambiguous: it matches the events at %v", ref, *indexes).
			Hintf("give more digits")
	}
	logged, err := p.client.claimedEvent(ctx, (*indexes)[0])
	if err != nil {
		return logged, true, err
	}
	if !ref.Matches(logged.ID) {
		return logged, true, wrongAnswer(ref, logged.ID)
	}
	return logged, true, nil
}

const lieHint = `run "fpm audit", and tell the archive's operator`

func wrongAnswer(ref catalog.Ref, got digest.Digest) error {
	return fault.Integrity.Errorf("asked for %s, the archive answered with %s", ref, got).Hintf("%s", lieHint)
}

// lie is the failure for a reply that no honest archive gives.
func lie(format string, args ...any) error {
	return fault.Integrity.Errorf("the archive's answer is false: "+format, args...).Hintf("%s", lieHint)
}

// Event returns the event that has an id.
func (p Proven) Event(ctx context.Context, id digest.Digest) (*events.Event, error) {
	logged, found, err := p.FindEvent(ctx, catalog.Ref(id.String()))
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, catalog.NoMatch(catalog.Ref(id.String()))
	}
	return logged.Event, nil
}

// File fetches a file that an event names, and checks its size and both of its digests. The caller removes it.
func (p Proven) File(ctx context.Context, file events.Subject) (*blob.Blob, error) {
	return p.client.source().file(ctx, file)
}

// Record fetches the record of an approval.
func (p Proven) Record(ctx context.Context, approval catalog.Review) (map[string]any, error) {
	logged, err := p.EventAt(ctx, approval.Index)
	if err != nil {
		return nil, err
	}
	for _, file := range logged.Files() {
		if file.Digest.SHA256 == approval.Record && file.Annotations.Size <= inspect.MaxRecord {
			content, err := p.File(ctx, file)
			if err != nil {
				return nil, err
			}
			return admission.ReadObject(content)
		}
	}
	return nil, wrongAnswer(catalog.Ref(approval.Record.String()), logged.ID)
}

// EventFor returns the event that a REF names. A table digest stands for the event that brought it in.
func (p Proven) EventFor(ctx context.Context, ref catalog.Ref) (merkle.Logged, error) {
	logged, isEvent, err := p.FindEvent(ctx, ref)
	if isEvent || err != nil {
		return logged, err
	}
	found, err := p.client.Catalog.Find(ctx, catalog.Lookup{Ref: ref})
	if err != nil {
		return merkle.Logged{}, err
	}
	return p.EventAt(ctx, found.View.Index)
}

// Files fetches the files of the submission that was found for a REF, but for any that are redacted.
// The caller releases them.
func (p Proven) Files(ctx context.Context, view *catalog.Submission, ref catalog.Ref) ([]blob.File, error) {
	logged, err := p.EventAt(ctx, view.Index)
	if err != nil {
		return nil, err
	}
	if view.ID == "" || !describes(view, logged.Event) {
		return nil, wrongAnswer(ref, logged.ID)
	}
	if err := p.client.checkNamed(ctx, ref, view); err != nil {
		return nil, err
	}
	isRedacted := func(file events.Subject) bool { return view.IsRedacted(file.Digest.SHA256) }
	return inspect.Fetch(ctx, p.client.ForInspection(), slices.DeleteFunc(logged.Files(), isRedacted))
}
