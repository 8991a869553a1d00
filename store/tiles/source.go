package tiles

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"example.com/fpm/fault"
)

// patience is how long a server may be silent.
const patience = 30 * time.Second

// source is where the files of a public tree lie. A file that is not there gives fs.ErrNotExist.
type source interface {
	open(ctx context.Context, name string) (io.ReadCloser, error)
}

// readFile returns at most one byte more than the limit.
func readFile(ctx context.Context, files source, name string, limit int64) ([]byte, error) {
	file, err := files.open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var content bytes.Buffer
	if local, isLocal := file.(*os.File); isLocal {
		if info, err := local.Stat(); err == nil {
			content.Grow(int(min(info.Size(), limit)) + bytes.MinRead)
		}
	}
	_, err = content.ReadFrom(io.LimitReader(file, limit+1))
	return content.Bytes(), err
}

// folder is a source on this machine.
type folder string

// open refuses a pipe or a device, on which it could wait for ever.
func (f folder) open(_ context.Context, name string) (io.ReadCloser, error) {
	path := filepath.Join(string(f), filepath.FromSlash(name))
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return os.Open(path)
}

// site is a source on a web server.
type site struct {
	address string
	client  *http.Client
}

func (s site) open(ctx context.Context, name string) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	body := &watchedBody{cancel: cancel, silence: time.AfterFunc(patience, cancel)}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.address+"/"+name, nil)
	if err != nil {
		return nil, errors.Join(err, body.Close())
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, errors.Join(err, body.Close())
	}
	body.body = response.Body
	switch response.StatusCode {
	case http.StatusOK:
		return body, nil
	case http.StatusNotFound, http.StatusGone:
		err = fs.ErrNotExist
	case http.StatusUnauthorized:
		err = fault.Refused.Errorf("the archive is for its members").
			Hintf(`read it with --archive, or use the address that "fpm link --tree" prints`)
	default:
		err = errors.New(response.Status)
	}
	return nil, errors.Join(err, body.Close())
}

// watchedBody ends a response that falls silent.
type watchedBody struct {
	body    io.ReadCloser
	silence *time.Timer
	cancel  func()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.silence.Reset(patience)
	n, err := b.body.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the connection was cut") // which says nothing against the file
	}
	return n, err
}

func (b *watchedBody) Close() error {
	b.silence.Stop()
	defer b.cancel()
	if b.body == nil {
		return nil
	}
	return b.body.Close()
}
