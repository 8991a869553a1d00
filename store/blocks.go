package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"example.com/fpm/digest"
	"example.com/fpm/internal/durable"
)

// JetStream keeps a stream in block files. A block is a run of records, each with a checksum of its own:
//
//	length (4)  sequence (8)  time (8)  length of the subject (2)  subject  message  checksum (8)
//
// The numbers are little-endian, and the top bits of the first two are flags. A deleted message stays in its block
// unless it was overwritten, and no request can reach it any more. So only these files can tell what is left.
const (
	blockRecordHeader   = 4 + 8 + 8 + 2
	blockRecordChecksum = 8
	blockLengthFlags    = 1 << 31
)

// blockRecord is a record of a block, or all that follows the last whole one.
type blockRecord struct {
	raw      []byte
	sequence uint64 // 0 if it is no whole record
	message  []byte
}

func blockRecords(block []byte) iter.Seq[blockRecord] {
	return func(yield func(blockRecord) bool) {
		for len(block) > 0 {
			record := firstRecord(block)
			if !yield(record) {
				return
			}
			block = block[len(record.raw):]
		}
	}
}

func firstRecord(block []byte) blockRecord {
	if len(block) < blockRecordHeader {
		return blockRecord{raw: block}
	}
	length := int(binary.LittleEndian.Uint32(block) &^ blockLengthFlags)
	start := blockRecordHeader + int(binary.LittleEndian.Uint16(block[blockRecordHeader-2:]))
	if length > len(block) || start+blockRecordChecksum > length {
		return blockRecord{raw: block}
	}
	return blockRecord{
		raw:      block[:length],
		sequence: binary.LittleEndian.Uint64(block[4:]),
		message:  block[start : length-blockRecordChecksum],
	}
}

// holds reports whether the record has a piece of any of the objects. Where damage or a cut has spoilt its form, it
// looks for the digest that precedes each piece.
func (r blockRecord) holds(objects map[digest.Digest]bool) bool {
	inside, whole := objectsIn(r.message)
	if whole {
		return hasAny(inside, objects)
	}
	for object := range objects {
		if bytes.Contains(r.raw, object[:]) {
			return true
		}
	}
	return false
}

// isBlock reports whether JetStream uses a file as a block of the object stream. Any other is a leftover, or an index.
func isBlock(streams, path string) bool {
	return filepath.Dir(path) == filepath.Join(streams, objectStream, blocksFolder) && filepath.Ext(path) == blockSuffix
}

// searchFiles reads the files in the folder of the streams. It skips the log's, and blocks that are known to be clean.
func searchFiles(ctx context.Context, streams string, objects map[digest.Digest]bool, clean map[string]bool,
) (*Traces, error) {
	found := &Traces{Messages: map[uint64][]digest.Digest{}, objects: objects, clean: clean}
	err := filepath.WalkDir(streams, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path == filepath.Join(streams, logStream) {
			return filepath.SkipDir
		}
		if err == nil && !entry.IsDir() && !clean[path] {
			err = found.searchFile(path, isBlock(streams, path))
		}
		if errors.Is(err, fs.ErrNotExist) && path != streams {
			return nil // JetStream has just removed it
		}
		return errors.Join(err, ctx.Err())
	})
	return found, err
}

func (t *Traces) searchFile(path string, isBlock bool) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	holds := false
	for record := range blockRecords(content) {
		if !record.holds(t.objects) {
			continue
		}
		holds = true
		if isBlock && record.sequence != 0 {
			t.Messages[record.sequence], _ = objectsIn(record.message)
		}
	}
	if holds {
		t.Files = append(t.Files, path)
	} else if isBlock {
		t.clean[path] = true
	}
	return nil
}

// cutOut takes the records that hold any of the objects out of a file, as JetStream does when it compacts a block.
// JetStream must have closed it. A crash leaves the old block or the new one.
func cutOut(streams, path string, objects map[digest.Digest]bool) error {
	if !isBlock(streams, path) {
		return removeDurably(path)
	}
	block, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var kept []byte
	for record := range blockRecords(block) {
		if !record.holds(objects) {
			kept = append(kept, record.raw...)
		}
	}
	// Without its index, JetStream learns from the blocks what they hold.
	if err := removeDurably(filepath.Join(filepath.Dir(path), blockIndex)); err != nil {
		return err
	}
	return durable.Replace(path, kept, 0o600)
}

func removeDurably(path string) error {
	err := os.Remove(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}
