package client

import (
	"context"
	"errors"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/document"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/replay"
	"example.com/fpm/projections"
	"example.com/fpm/signing"
	"example.com/fpm/store"
)

// Logged is an event with its place in the log.
type Logged struct {
	*events.Event
	Entry store.Entry
}

// EventAt returns an event whose signature and inclusion under the trusted checkpoint have been checked.
func (c *Client) EventAt(ctx context.Context, index int64) (Logged, error) {
	checkpoint := c.Checkpoint()
	if index >= checkpoint.Size {
		var err error
		if checkpoint, err = c.Refresh(ctx); err != nil {
			return Logged{}, err
		}
	}
	proven, err := api.Prove.Call(ctx, c.conn, api.ProveRequest{Index: index, Size: checkpoint.Size})
	if err != nil {
		return Logged{}, err
	}
	if proven.Entry.Index = index; !checkpoint.Includes(index, proven.Entry.Leaf, proven.Proof) {
		return Logged{}, projections.Violation(proven.Entry, errors.New("the archive cannot prove that it is"))
	}
	event, err := replay.Open(proven.Entry, signing.Open)
	return Logged{event, proven.Entry}, err
}

// FindEvent returns the checked event whose id the REF matches. It reports false if there is none.
func (c *Client) FindEvent(ctx context.Context, ref projections.Ref) (Logged, bool, error) {
	indexes, err := api.FindEvents.Call(ctx, c.conn, ref)
	switch {
	case err != nil || len(*indexes) == 0:
		return Logged{}, false, err
	case len(*indexes) > 1:
		return Logged{}, false, fault.Refused.Errorf("%s is ambiguous: it matches the events at %v", ref, *indexes).Hintf("give more digits")
	}
	logged, err := c.EventAt(ctx, (*indexes)[0])
	if err == nil && !ref.Matches(logged.ID) {
		err = wrongAnswer(ref, logged.ID)
	}
	return logged, true, err
}

func wrongAnswer(ref projections.Ref, got digest.Digest) error {
	return fault.Integrity.Errorf("asked for %s, the archive answered with %s", ref, got).Hintf(`run "fpm audit", and tell the archive's operator`)
}

// Event implements door.Archive.
func (c *Client) Event(ctx context.Context, id digest.Digest) (*events.Event, error) {
	logged, found, err := c.FindEvent(ctx, projections.Ref(id.String()))
	if err == nil && !found {
		err = projections.NoMatch(projections.Ref(id.String()))
	}
	return logged.Event, err
}

// Piece implements door.Archive.
func (c *Client) Piece(ctx context.Context, object digest.Digest, i int) ([]byte, error) {
	return value(api.Read.Call(ctx, c.conn, api.ReadRequest{Object: object, Piece: i}))
}

// Record fetches the record of an approval. A record is never larger than one piece.
func (c *Client) Record(ctx context.Context, approval projections.Review) (document.Object, error) {
	data, err := c.Piece(ctx, approval.Record, 0)
	if err != nil {
		return nil, err
	} else if digest.Of(data) != approval.Record {
		return nil, wrongAnswer(projections.Ref(approval.Record.String()), digest.Of(data))
	}
	return document.ParseObject(data)
}

// Entries returns a source for replay.Run of the entries from one size of the log to another.
func (c *Client) Entries(from, to int64) func(context.Context) (*replay.Batch, error) {
	return func(ctx context.Context) (*replay.Batch, error) {
		if from >= to {
			return nil, nil
		}
		entries, err := api.Entries.Call(ctx, c.conn, api.Range{From: from, To: to})
		if err != nil {
			return nil, err
		}
		if len(*entries) == 0 || int64(len(*entries)) > to-from {
			return nil, fault.Integrity.Errorf("the archive does not give event %d, which its checkpoint covers", from).Hintf("tell its operator")
		}
		from += int64(len(*entries))
		return &replay.Batch{Entries: *entries}, nil
	}
}

// Log calls use for each event in order. It checks no signatures; an audit does.
func (c *Client) Log(ctx context.Context, use func(Logged) error) error {
	return replay.Run(ctx, c.Entries(0, c.Checkpoint().Size), signing.Reopen, func(batch *replay.Batch) error {
		return batch.Each(func(entry store.Entry, event *events.Event) error { return use(Logged{event, entry}) })
	})
}

// History calls use for each event that made or changed a submission, or for the one event that the REF names.
func (c *Client) History(ctx context.Context, ref projections.Ref, use func(Logged) error) error {
	found, err := c.Lookup(ctx, api.FindRequest{Ref: ref})
	if err != nil {
		return err
	}
	if found.View == nil {
		logged, err := c.EventFor(ctx, ref)
		if err != nil {
			return err
		}
		return use(logged)
	}
	for _, index := range found.History {
		logged, err := c.EventAt(ctx, index)
		if err == nil {
			err = use(logged)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// EventFor returns the event that a REF names. A table digest stands for the event that brought it in.
func (c *Client) EventFor(ctx context.Context, ref projections.Ref) (Logged, error) {
	if logged, isEvent, err := c.FindEvent(ctx, ref); isEvent || err != nil {
		return logged, err
	}
	found, err := c.Find(ctx, api.FindRequest{Ref: ref})
	if err != nil {
		return Logged{}, err
	}
	return c.EventAt(ctx, found.View.Index)
}

// Files fetches the files of the submission that was found for a REF. The caller releases them.
func (c *Client) Files(ctx context.Context, view *projections.View, ref projections.Ref) ([]blob.File, error) {
	logged, err := c.EventAt(ctx, view.Index)
	if err != nil {
		return nil, err
	}
	if logged.Submit == nil || logged.ID.String() != view.ID || logged.Subjects[0].Digest.SHA256 != view.SHA256 {
		return nil, wrongAnswer(ref, logged.ID)
	}
	if !ref.Matches(logged.ID) && !ref.Matches(view.SHA256) {
		about, _, err := c.FindEvent(ctx, ref)
		if err != nil {
			return nil, err
		}
		if about.Event == nil || !slices.Contains(about.Subjects, view.Subject()) {
			return nil, wrongAnswer(ref, logged.ID)
		}
	}
	return door.Fetch(ctx, c, logged.Files())
}
