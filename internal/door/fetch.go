package door

import (
	"context"

	"example.com/fpm/events"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/fault"
)

// Fetch returns archived files, each checked against its size and both of its digests. The caller releases them.
func Fetch(ctx context.Context, archive Archive, subjects []events.Subject) ([]blob.File, error) {
	var files []blob.File
	for _, subject := range subjects {
		pieces := &pieceReader{next: func(i int) ([]byte, error) { return archive.Piece(ctx, subject.Digest.SHA256, i) }}
		content, err := blob.Spool(pieces, subject.Annotations.Size, archive.Scratch())
		if err == nil {
			files = append(files, blob.File{Blob: content, Name: subject.Name, Role: subject.Annotations.Role})
			err = content.Check(subject, fault.Integrity)
		}
		if err != nil {
			Release(files)
			return nil, err
		}
	}
	return files, nil
}

// Release frees the disk space of fetched files.
func Release(files []blob.File) {
	for _, file := range files {
		file.Remove()
	}
}

type pieceReader struct {
	next   func(i int) ([]byte, error)
	count  int
	unread []byte
}

func (r *pieceReader) Read(p []byte) (n int, err error) {
	if len(r.unread) == 0 {
		if r.unread, err = r.next(r.count); err != nil {
			return 0, err
		}
		if r.count++; len(r.unread) == 0 {
			return 0, fault.Integrity.Errorf("a stored file is cut short").Hintf(`run "fpm audit --deep"`)
		}
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
