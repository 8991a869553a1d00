package storage

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/server/worker"
)

// headSize is one disk sector, which a power cut leaves either old or new.
const headSize = 512

// headFile keeps the newest checkpoint outside JetStream. It is written in place, padded with zeros.
// Only whoever moves the projections on may use note: the sequencer, or a rebuild.
type headFile struct {
	file    *os.File
	note    []byte
	failure worker.LastError // of the last write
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
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &headFile{file: file, note: bytes.TrimRight(content, "\x00")}, nil
}

func (h *headFile) isEmpty() bool { return len(h.note) == 0 }

func (h *headFile) write(note []byte) error {
	err := h.writeSector(note)
	h.failure.Set(err)
	if err != nil {
		return err
	}
	h.note = note
	return nil
}

func (h *headFile) writeSector(note []byte) error {
	sector := make([]byte, headSize)
	copy(sector, note)
	if _, err := h.file.WriteAt(sector, 0); err != nil {
		return err
	}
	return h.file.Sync()
}

func (h *headFile) close() error { return h.file.Close() }
