package tiles

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/durable"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
)

// Dir is a public tree in a folder, for its one writer.
type Dir struct {
	Path string
	// Scratch is an existing folder on the same file system, so that readers never see half a file.
	Scratch string
	// Durable syncs each file. An archive's own copy does without: it is mended from the streams, which are synced.
	Durable bool
}

func (d Dir) at(name string) string { return filepath.Join(d.Path, filepath.FromSlash(name)) }

func (d Dir) read(name string, limit int64) ([]byte, error) {
	return readFile(context.Background(), folder(d.Path), name, limit)
}

// Checkpoint returns nil if there is none.
func (d Dir) Checkpoint() []byte {
	note, _ := d.read(CheckpointFile, maxCheckpoint)
	return note
}

// Stage copies content to a file that Place can move into the public tree.
func (d Dir) Stage(content io.Reader) (staged string, err error) {
	file, err := os.CreateTemp(d.Scratch, "public-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, content)
	if err == nil && d.Durable {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Chmod(0o644), file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}

// StageBlob is Stage for content that has been hashed.
func (d Dir) StageBlob(content *blob.Blob) (string, error) {
	source, err := content.Open()
	if err != nil {
		return "", err
	}
	defer source.Close()
	return d.Stage(source)
}

// Place moves a staged file to its name.
func (d Dir) Place(staged, name string) error {
	err := os.Rename(staged, d.at(name))
	if err != nil {
		err = d.makeRoomAndPlace(staged, name)
	}
	if err != nil {
		_ = os.Remove(staged) // it would keep a full disk full
		return err
	}
	if d.Durable {
		return durable.SyncDir(filepath.Dir(d.at(name)))
	}
	return nil
}

// makeRoomAndPlace is the slow way of Place, for a name whose folder is new, or where damage has left a folder.
func (d Dir) makeRoomAndPlace(staged, name string) error {
	_ = os.RemoveAll(d.at(name))
	if err := d.makeFolder(path.Dir(name)); err != nil {
		return err
	}
	if err := os.Rename(staged, d.at(name)); err != nil {
		return err
	}
	if !d.Durable {
		return nil
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if err := durable.SyncDir(filepath.Dir(d.at(dir))); err != nil {
			return err
		}
	}
	return nil
}

// Write puts a small file into the public tree.
func (d Dir) Write(name string, content []byte) error {
	staged, err := d.Stage(bytes.NewReader(content))
	if err != nil {
		return err
	}
	return d.Place(staged, name)
}

// PutObject copies an object into the public tree.
func (d Dir) PutObject(content *blob.Blob) error {
	staged, err := d.StageBlob(content)
	if err != nil {
		return err
	}
	return d.Place(staged, ObjectPath(content.SHA256))
}

// Object returns nil unless the object is there, whole.
func (d Dir) Object(object digest.Digest) *blob.Blob {
	if content, err := blob.FromFile(d.at(ObjectPath(object))); err == nil && content.SHA256 == object {
		return content
	}
	return nil
}

// HasObject looks at a file's size, and if thorough at its BLAKE3 too, which is the quicker of its digests.
func (d Dir) HasObject(file events.Subject, thorough bool) bool {
	name := d.at(ObjectPath(file.Digest.SHA256))
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() != file.Annotations.Size {
		return false
	}
	return !thorough || blob.BLAKE3Of(name) == file.Digest.BLAKE3
}

// RemoveObject does nothing if the object is not there.
func (d Dir) RemoveObject(object digest.Digest) error {
	name := d.at(ObjectPath(object))
	if err := os.Remove(name); err != nil {
		return ignoreMissing(err)
	}
	return durable.SyncDir(filepath.Dir(name))
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Mend writes each of the files that does not have the content that the log gives it, and returns their paths.
func (d Dir) Mend(ctx context.Context, log Log, files iter.Seq[File]) (written []string, _ error) {
	renderer := Renderer{Log: log}
	for f := range files {
		want, err := renderer.Content(ctx, f)
		if err != nil {
			return written, err
		}
		have, _ := d.read(f.Path(), int64(len(want)))
		if bytes.Equal(have, want) {
			continue
		}
		if err := d.Write(f.Path(), want); err != nil {
			return written, err
		}
		written = append(written, f.Path())
	}
	return written, ctx.Err()
}

// Extend adds entries to a public tree that ends just before them, without the log's earlier entries at hand.
// If it fails, Mend from the first entry's index puts the files right.
func (d Dir) Extend(entries []merkle.Entry, tiles func(tlog.Tile) ([]byte, error)) error {
	from := entries[0].Index
	size := from + int64(len(entries))
	for rest := entries; len(rest) > 0; {
		room := int(Width - rest[0].Index%Width)
		group := rest[:min(len(rest), room)]
		if err := d.extendGroup(group); err != nil {
			return err
		}
		rest = rest[len(group):]
	}
	for _, tile := range tlog.NewTiles(height, from, size) {
		content, err := tiles(tile)
		if err != nil {
			return err
		}
		if err := d.Write(File(tile).Path(), content); err != nil {
			return err
		}
	}
	return nil
}

// extendGroup adds entries that all belong to one group.
func (d Dir) extendGroup(group []merkle.Entry) error {
	first := group[0].Index
	n := first / Width
	before := fileOf(entriesLevel, n, first)
	after := fileOf(entriesLevel, n, first+int64(len(group)))
	eventsPath := fullFile(eventsLevel, n).Path()
	if before.W == 0 {
		if err := d.Write(eventsPath, bundleLines(group)); err != nil {
			return err
		}
		return d.Write(after.Path(), appendLeaves(nil, group))
	}
	leaves, err := d.read(before.Path(), Width*entrySize)
	if err != nil || len(leaves) != before.W*entrySize {
		return errors.Join(errors.New(before.Path()+" is not whole"), err)
	}
	if err := d.appendTo(eventsPath, bundleLines(group)); err != nil {
		return err
	}
	return d.Write(after.Path(), appendLeaves(leaves, group))
}

func (d Dir) appendTo(name string, content []byte) error {
	// Without O_NONBLOCK, a pipe in the file's place would hold the writer up for ever.
	file, err := os.OpenFile(d.at(name), os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// Finish writes the checkpoint of a log that had the size from, and then drops the partial tiles that it outdates.
func (d Dir) Finish(from int64, checkpoint merkle.Checkpoint) error {
	if err := d.Write(CheckpointFile, checkpoint.Note); err != nil {
		return err
	}
	for f := range Files(from, checkpoint.Size) {
		if f.L != eventsLevel {
			d.dropOtherPartials(f)
		}
	}
	return nil
}

// dropOtherPartials removes the partial tiles that a tile stands in for. One that stays only takes up room.
func (d Dir) dropOtherPartials(f File) {
	partials := d.at(f.partialsFolder())
	entries, _ := os.ReadDir(partials)
	for _, entry := range entries {
		if f.W == Width || entry.Name() != path.Base(f.Path()) {
			_ = os.Remove(filepath.Join(partials, entry.Name()))
		}
	}
	if f.W == Width && entries != nil {
		_ = os.Remove(partials)
	}
}

// Piece returns a part of an object, unchecked, or nil.
func (d Dir) Piece(object digest.Digest, offset int64, length int) []byte {
	file, err := os.Open(filepath.Join(d.Path, ObjectPath(object)))
	if err != nil {
		return nil
	}
	defer file.Close()
	data := make([]byte, length)
	if _, err := file.ReadAt(data, offset); err != nil {
		return nil
	}
	return data
}
