package client

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/fault"
	"example.com/fpm/store"
)

// lifetime is how long a signed event stays good: enough for the largest upload, and for clocks that differ.
const lifetime = 6 * time.Hour

// Receipt is a checked proof that the log holds an event.
type Receipt struct {
	Event digest.Digest
	Index int64
	// Repeat says that the log said this already. Event and Index are then those of the earlier event.
	Repeat bool
	// Lacks is the number of admins who have yet to sign the same act before it takes effect.
	Lacks int64
}

// Sign addresses an event to this archive, as of the newest checkpoint seen, and returns its bundle.
func (c *Client) Sign(ctx context.Context, event *events.Event) ([]byte, error) {
	name, err := c.address(event)
	if err != nil {
		return nil, err
	}
	return c.options.Key.Seal(ctx, event, name, c.trustedRoot)
}

// Draft refuses an event that could not be signed.
func (c *Client) Draft(event *events.Event) error {
	name, err := c.address(event)
	if event.Signer = (events.Signer{Credential: c.credential(), Member: name}); event.Signer.IsKeyless() {
		event.Signer.Root = c.trustedRoot
	}
	if err == nil {
		_, err = event.Encode()
	}
	return err
}

// address returns the name to sign under.
func (c *Client) address(event *events.Event) (string, error) {
	name := c.Member.Name
	if event.Member != nil && event.Member.Recovery {
		name = events.RecoverySigner
	} else if name == "" {
		return "", c.Unknown()
	}
	seen := c.Checkpoint()
	event.Archive, event.Seen = c.ID, events.Seen{Size: seen.Size, Root: seen.Root}
	event.Expires = time.Now().Add(lifetime).UnixMilli()
	return name, nil
}

// Publish signs an event and sends it with its files.
func (c *Client) Publish(ctx context.Context, event *events.Event, files []blob.File) (Receipt, error) {
	bundle, err := c.Sign(ctx, event)
	if err != nil {
		return Receipt{}, err
	}
	return c.Send(ctx, event, bundle, files)
}

// Send delivers a signed event and checks its receipt. Sending the same bundle again is safe.
func (c *Client) Send(ctx context.Context, event *events.Event, bundle []byte, files []blob.File) (Receipt, error) {
	request := api.AppendRequest{Bundle: bundle}
	if err := c.attach(ctx, &request, files); err != nil {
		return Receipt{}, err
	}
	receipt, err := api.Append.Call(ctx, c.conn, request)
	if err != nil {
		return Receipt{}, err
	}
	if receipt.Repeat {
		earlier, err := c.confirmRepeat(ctx, event, receipt.Index)
		earlier.Lacks = receipt.Lacks
		return earlier, err
	}
	checkpoint, err := c.trust(ctx, receipt.Checkpoint)
	if err != nil {
		return Receipt{}, err
	}
	if !checkpoint.Includes(receipt.Index, store.Leaf{Event: event.ID, Bundle: receipt.Bundle, Time: receipt.Time}, receipt.Proof) {
		return Receipt{}, falseReceipt(event)
	}
	return Receipt{Event: event.ID, Index: receipt.Index, Lacks: receipt.Lacks}, nil
}

func falseReceipt(event *events.Event) error {
	return fault.Integrity.Errorf("the archive's receipt does not prove event %s", event.ID).
		Hintf(`do not count on the event; run "fpm audit", and tell the archive's operator`)
}

// confirmRepeat checks that the earlier event is in the log, and is about the same thing.
func (c *Client) confirmRepeat(ctx context.Context, event *events.Event, index int64) (Receipt, error) {
	if _, err := c.Refresh(ctx); err != nil {
		return Receipt{}, err
	}
	earlier, err := c.EventAt(ctx, index)
	if err != nil {
		return Receipt{}, err
	}
	if !slices.ContainsFunc(earlier.Subjects, func(s events.Subject) bool {
		return slices.ContainsFunc(event.Subjects, func(own events.Subject) bool { return own.Digest == s.Digest })
	}) && earlier.Genesis == nil && earlier.Member == nil && earlier.Key == nil {
		return Receipt{}, falseReceipt(event)
	}
	return Receipt{Event: earlier.ID, Index: index, Repeat: true}, nil
}

type progressKey struct{}

// WithProgress has the uploads under ctx report their bytes.
func WithProgress(ctx context.Context, progress func(sent, total int64)) context.Context {
	return context.WithValue(ctx, progressKey{}, progress)
}

// attach puts small files into the request, and uploads large ones ahead of it.
func (c *Client) attach(ctx context.Context, request *api.AppendRequest, files []blob.File) error {
	total := blob.TotalSize(files)
	if total <= api.MaxInline {
		for _, file := range files {
			data, err := file.Bytes(api.MaxInline)
			if err != nil {
				return err
			}
			request.Files = append(request.Files, data)
		}
		return nil
	}
	upload, err := api.BeginUpload.Call(ctx, c.conn, request.Bundle)
	if err != nil || upload.Token == "" {
		return err
	}
	request.Upload = upload.Token
	buffer := make([]byte, api.PageSize)
	var sent int64
	count := func(n int) {
		if sent += int64(n); ctx.Value(progressKey{}) != nil {
			ctx.Value(progressKey{}).(func(sent, total int64))(sent, total)
		}
	}
	for i, file := range files {
		if err := c.upload(ctx, api.Piece{Token: upload.Token, File: i}, file, buffer, count); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) upload(ctx context.Context, piece api.Piece, file blob.File, buffer []byte, count func(int)) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	for {
		n, err := io.ReadFull(content, buffer)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		piece.Data = buffer[:n]
		if _, err := api.UploadPiece.Call(ctx, c.conn, piece); err != nil {
			return err
		}
		piece.Offset += int64(n)
		count(n)
	}
}
