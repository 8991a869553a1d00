package inspect

import (
	"context"
	"errors"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/store/blob"
)

// TraceFile makes the file that the redaction of a submission's table leaves in its place, so that copies are still
// known. It returns nil if the table is redacted already, or lost: that must not stand in the way of erasing it.
func TraceFile(ctx context.Context, archive Archive, submission, table digest.Digest) (*blob.File, error) {
	points, err := ReadPoints(ctx, archive, submission)
	if errors.Is(err, ErrRedacted) || fault.Is(err, fault.Integrity) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	content := blob.FromBytes(trace.Of(points).Bytes())
	file := &blob.File{Blob: content, Name: events.TraceName(table), Role: events.RoleTrace}
	// Another table may have left the same trace, and the archive never takes redacted bytes again.
	stored, err := archive.File(ctx, file.Subject())
	switch {
	case errors.Is(err, ErrRedacted):
		return nil, nil
	case err == nil:
		stored.Remove()
	}
	return file, nil
}
