package inspect

import (
	"context"
	"fmt"
	"io"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/projections"
	"example.com/fpm/store/blob"
)

// Fetch returns archived files, each checked against its size and both of its digests. The caller releases them.
func Fetch(ctx context.Context, archive Archive, subjects []events.Subject) ([]blob.File, error) {
	var files []blob.File
	for _, subject := range subjects {
		file, err := fetchFile(ctx, archive, subject)
		if err != nil {
			Release(files)
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func fetchFile(ctx context.Context, archive Archive, subject events.Subject) (blob.File, error) {
	content, err := archive.File(ctx, subject)
	return blob.File{Blob: content, Name: subject.Name, Role: subject.Annotations.Role}, err
}

// Release frees the disk space of fetched files.
func Release(files []blob.File) {
	for _, file := range files {
		file.Remove()
	}
}

// Assemble joins the pieces of an object, counted from 0. It does not check the result.
func Assemble(size int64, scratch string, piece func(i int) ([]byte, error)) (*blob.Blob, error) {
	return blob.Spool(Pieces(piece), size, scratch)
}

// Pieces reads an object's pieces in order. It never gives io.EOF, so the caller must know the size.
func Pieces(piece func(i int) ([]byte, error)) io.Reader { return &pieceReader{next: piece} }

// ErrRedacted is inside the refusal for a file whose bytes have been erased.
var ErrRedacted = fault.Refused.Errorf("was redacted").WithCode("redacted").
	Hintf(`"fpm log" shows why; a submission that needs the file can still be withdrawn or superseded`)

// NotRedacted refuses a file whose bytes have been erased.
func NotRedacted(state *projections.State, object digest.Digest) error {
	if index := state.Redaction(object); index != 0 {
		return fmt.Errorf("the file %s %w at event %d", object, ErrRedacted, index)
	}
	return nil
}

type pieceReader struct {
	next   func(i int) ([]byte, error)
	count  int
	unread []byte
}

func (r *pieceReader) Read(p []byte) (n int, err error) {
	if len(r.unread) == 0 {
		r.unread, err = r.next(r.count)
		if err != nil {
			return 0, err
		}
		r.count++
		if len(r.unread) == 0 {
			return 0, fault.Integrity.Errorf("a stored file is cut short").Hintf(`run "fpm audit --deep"`)
		}
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
