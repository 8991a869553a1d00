package service

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"example.com/fpm/internal/durable"
)

// headSize is one disk sector, which a power cut leaves either old or new.
const headSize = 512

// headFile keeps the newest checkpoint outside JetStream. It is written in place, padded with zeros.
type headFile struct {
	file    *os.File
	note    []byte
	failure lastError // of the last write
}

func openHead(path string) (*headFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(file, headSize))
	if err == nil && len(content) == 0 {
		err = durable.SyncDir(filepath.Dir(path))
	}
	return &headFile{file: file, note: bytes.TrimRight(content, "\x00")}, err
}

func (h *headFile) write(note []byte) error {
	sector := make([]byte, headSize)
	copy(sector, note)
	_, err := h.file.WriteAt(sector, 0)
	if err == nil {
		err = h.file.Sync()
	}
	h.failure.set(err)
	if err != nil {
		return err
	}
	h.note = note
	return nil
}

func (h *headFile) close() error {
	if h == nil {
		return nil
	}
	return h.file.Close()
}
