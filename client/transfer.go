package client

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
)

const (
	uploadPieceSize = 2 * wire.PageSize
	// staleDownload is how long a part of a download is kept.
	staleDownload = 24 * time.Hour
)

type progressKey struct{}

// WithProgress has the transfers of large files under ctx report their bytes.
func WithProgress(ctx context.Context, progress func(done, total int64)) context.Context {
	return context.WithValue(ctx, progressKey{}, progress)
}

func report(ctx context.Context, done, total int64) {
	if progress, wanted := ctx.Value(progressKey{}).(func(done, total int64)); wanted {
		progress(done, total)
	}
}

// attach puts small files into the request, and uploads large ones ahead of it.
func (c *Client) attach(ctx context.Context, request *wire.AppendRequest, files []blob.File) error {
	total := blob.TotalSize(files)
	if total <= wire.MaxInline {
		for _, file := range files {
			data, err := file.Bytes(wire.MaxInline)
			if err != nil {
				return err
			}
			request.Files = append(request.Files, data)
		}
		return nil
	}
	upload, err := wire.BeginUpload.Call(ctx, c.conn, request.Bundle)
	if err != nil || upload.Token == "" {
		return err
	}
	request.Upload = upload.Token
	have := make([]int64, len(files)) // the server may list fewer
	copy(have, upload.Have)
	buffer := make([]byte, uploadPieceSize)
	var before int64
	for i, file := range files {
		piece := wire.Piece{Token: upload.Token, File: i, Offset: have[i]}
		progress := func(sent int64) { report(ctx, before+sent, total) }
		if err := c.upload(ctx, piece, file, buffer, progress); err != nil {
			return err
		}
		before += file.Size
	}
	return nil
}

func (c *Client) upload(ctx context.Context, piece wire.Piece, file blob.File, buffer []byte, sent func(int64)) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	for {
		n, err := content.ReadAt(buffer, piece.Offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if n == 0 {
			return nil
		}
		piece.Data = buffer[:n]
		if _, err := wire.UploadPiece.Call(ctx, c.conn, piece); err != nil {
			return err
		}
		piece.Offset += int64(n)
		sent(piece.Offset)
	}
}

// file tells the archive if it gave wrong bytes, and asks once more.
func (s serviceSource) file(ctx context.Context, file events.Subject) (*blob.Blob, error) {
	content, err := s.checkedFile(ctx, file, s.pieces(ctx, file, false))
	if fault.Is(err, fault.Integrity) {
		return s.checkedFile(ctx, file, s.pieces(ctx, file, true))
	}
	return content, err
}

// pieces asks for the pieces of a file. With mend, the archive looks at its copies before it gives the first.
func (s serviceSource) pieces(ctx context.Context, file events.Subject, mend bool) func(int) ([]byte, error) {
	return func(i int) ([]byte, error) {
		request := wire.ReadRequest{Object: file.Digest.SHA256, Piece: i, Mend: mend && i == 0}
		data, err := value(wire.Read.Call(ctx, s.conn, request))
		if errors.Is(err, wire.ErrNoSuchFile) {
			return nil, fault.Integrity.
				Errorf("the archive lacks all or a part of the file %s, which its log names", file.Digest.SHA256).
				Hintf(`run "fpm audit --deep", and tell the archive's operator`)
		}
		return data, err
	}
}

func (s serviceSource) checkedFile(
	ctx context.Context, file events.Subject, piece func(int) ([]byte, error),
) (*blob.Blob, error) {
	var content *blob.Blob
	var err error
	if file.Annotations.Size <= wire.MaxInline {
		content, err = inspect.Assemble(file.Annotations.Size, os.TempDir(), piece)
	} else {
		content, err = s.download(ctx, file, piece)
	}
	if err != nil {
		return nil, err
	}
	if err := content.Check(file, fault.Integrity); err != nil {
		content.Remove()
		return nil, err
	}
	return content, nil
}

// download keeps what it has of a large file in the client's home, so that a later command goes on from there.
func (s serviceSource) download(
	ctx context.Context, file events.Subject, piece func(int) ([]byte, error),
) (*blob.Blob, error) {
	path := filepath.Join(s.downloads, file.Digest.SHA256.String())
	if err := os.MkdirAll(s.downloads, 0o700); err != nil {
		return nil, homeError(err)
	}
	lock := flock.New(s.downloads, flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return nil, homeError(err)
	}
	defer lock.Close()
	dropStale(s.downloads)
	partial, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, homeError(err)
	}
	content, err := resume(ctx, partial, file.Annotations.Size, piece)
	if fault.Is(err, fault.Unavailable) {
		_ = partial.Close()
		return nil, err
	}
	// Without a name, no other command can write to what has been hashed, and nothing is left when this one ends.
	removeErr := os.Remove(path)
	if err == nil && !errors.Is(removeErr, fs.ErrNotExist) {
		err = homeError(removeErr)
	}
	if err != nil {
		_ = partial.Close()
		return nil, err
	}
	return content, nil
}

// resume fetches the pieces that a file lacks, and hashes the whole.
func resume(ctx context.Context, partial *os.File, size int64, piece func(int) ([]byte, error)) (*blob.Blob, error) {
	have, _ := partial.Seek(0, io.SeekEnd)
	have = min(have, size) / store.PieceSize * store.PieceSize
	if _, err := partial.Seek(0, io.SeekStart); err != nil {
		return nil, homeError(err)
	}
	if err := partial.Truncate(have); err != nil {
		return nil, homeError(err)
	}
	ahead := parallel.Ahead(int(have/store.PieceSize), int((size+store.PieceSize-1)/store.PieceSize), piece)
	fresh := inspect.Pieces(func(i int) ([]byte, error) {
		report(ctx, have+int64(i)*store.PieceSize, size)
		return ahead()
	})
	kept := io.LimitReader(partial, have)
	added := io.TeeReader(io.LimitReader(fresh, size-have), partial)
	return blob.Hashed(io.MultiReader(kept, added), partial)
}

func dropStale(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > staleDownload {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
