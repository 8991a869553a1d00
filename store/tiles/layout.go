// Package tiles is the archive as plain files: a C2SP tiled log, the events in groups, and the objects by digest.
// It is what auditors copy, what a backup is, and the second copy from which the streams are repaired.
package tiles

import (
	"iter"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/store/merkle"
)

const (
	height = 8
	// Width is the number of hashes in a full tile, and of events in a full group.
	Width = 1 << height
	// CheckpointFile is written last, so every file that it covers is there.
	CheckpointFile = "checkpoint"

	// Levels of the files that are not hash tiles.
	entriesLevel = -1
	eventsLevel  = -2

	entrySize = 2 + merkle.LeafSize
)

// File is one file of the log: a tile of hashes, a tile of entries, or the bundles of that many events.
type File tlog.Tile

func fileOf(level int, n, size int64) File {
	return File{H: height, L: level, N: n, W: int(min(Width, size>>(height*max(level, 0))-n*Width))}
}

// Path is where the file lies in the tree. A group of events has no partial name: it only ever grows.
func (f File) Path() string {
	if f.L == eventsLevel {
		return "events/" + strings.TrimPrefix(File{H: height, N: f.N, W: Width}.Path(), "tile/0/")
	}
	return strings.NewReplacer("tile/8/data/", "tile/entries/", "tile/8/", "tile/").Replace(tlog.Tile(f).Path())
}

// ParseFile finds the file at a path in the tree of a size. It may be a partial tile of an earlier size.
func ParseFile(path string, size int64) (File, bool) {
	long := strings.NewReplacer("tile/entries/", "tile/8/data/", "events/", "tile/8/data/", "tile/", "tile/8/").Replace(path)
	tile, err := tlog.ParseTilePath(long)
	f := File(tile)
	if err != nil || f.L > 6 || f.N > size/Width {
		return f, false
	}
	if strings.HasPrefix(path, "events/") {
		f = fileOf(eventsLevel, f.N, size)
	}
	return f, f.Path() == path && f.W > 0 && f.W <= fileOf(f.L, f.N, size).W
}

// ObjectPath is where an object lies in the tree.
func ObjectPath(object digest.Digest) string {
	name := object.String()
	return "objects/" + name[:2] + "/" + name
}

// Files yields the files of the tree of a size that hold anything from an index on, and every partial one.
func Files(from, size int64) iter.Seq[File] {
	return func(yield func(File) bool) {
		for n := from / Width; n*Width < size; n++ {
			if !yield(fileOf(eventsLevel, n, size)) || !yield(fileOf(entriesLevel, n, size)) {
				return
			}
		}
		for level := 0; size>>(height*level) > 0; level++ {
			for n := from >> (height * (level + 1)); n*Width < size>>(height*level); n++ {
				if !yield(fileOf(level, n, size)) {
					return
				}
			}
		}
	}
}

// FullFiles yields the files of the tree of a size that will never change.
func FullFiles(size int64) iter.Seq[File] {
	return func(yield func(File) bool) {
		for f := range Files(0, size) {
			if f.W == Width && !yield(f) {
				return
			}
		}
	}
}
