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
	request.Upload, upload.Have = upload.Token, append(upload.Have, make([]int64, len(files))...)
	buffer, before := make([]byte, 2*wire.PageSize), int64(0)
	for i, file := range files {
		piece := wire.Piece{Token: upload.Token, File: i, Offset: upload.Have[i]}
		if err := c.upload(ctx, piece, file, buffer, func(sent int64) { report(ctx, before+sent, total) }); err != nil {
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
		} else if n == 0 {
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
func (s serviceSource) file(ctx context.Context, file events.Subject) (content *blob.Blob, err error) {
	for _, mend := range []bool{false, true} {
		piece := func(i int) ([]byte, error) {
			data, err := value(wire.Read.Call(ctx, s.conn, wire.ReadRequest{Object: file.Digest.SHA256, Piece: i, Mend: mend && i == 0}))
			if errors.Is(err, wire.ErrNoSuchFile) {
				return nil, fault.Integrity.Errorf("the archive lacks all or a part of the file %s, which its log names", file.Digest.SHA256).
					Hintf(`run "fpm audit --deep", and tell the archive's operator`)
			}
			return data, err
		}
		if file.Annotations.Size <= wire.MaxInline {
			content, err = inspect.Assemble(file.Annotations.Size, os.TempDir(), piece)
		} else {
			content, err = s.download(ctx, file, piece)
		}
		if err == nil {
			if err = content.Check(file, fault.Integrity); err != nil {
				content.Remove()
			}
		}
		if !fault.Is(err, fault.Integrity) {
			break
		}
	}
	return content, err
}

// download keeps what it has of a large file in the client's home, so that a later command goes on from there.
func (s serviceSource) download(ctx context.Context, file events.Subject, piece func(int) ([]byte, error)) (*blob.Blob, error) {
	path := filepath.Join(s.downloads, file.Digest.SHA256.String())
	lock := flock.New(s.downloads, flock.SetFlag(os.O_RDONLY))
	if err := errors.Join(os.MkdirAll(s.downloads, 0o700), lock.Lock()); err != nil {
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
	if removeErr := os.Remove(path); err == nil && !errors.Is(removeErr, fs.ErrNotExist) {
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
	_, err := partial.Seek(0, io.SeekStart)
	if err == nil {
		err = partial.Truncate(have)
	}
	if err != nil {
		return nil, homeError(err)
	}
	ahead := parallel.Ahead(int(have/store.PieceSize), int((size+store.PieceSize-1)/store.PieceSize), piece)
	fresh := inspect.Pieces(func(i int) ([]byte, error) {
		report(ctx, have+int64(i)*store.PieceSize, size)
		return ahead()
	})
	kept, added := io.LimitReader(partial, have), io.TeeReader(io.LimitReader(fresh, size-have), partial)
	return blob.Hashed(io.MultiReader(kept, added), partial)
}

func dropStale(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
