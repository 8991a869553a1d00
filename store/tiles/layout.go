// Package tiles is the archive as plain files: a C2SP tiled log, the events in groups, and the objects by digest.
// These files are the public tree. Auditors copy it, a backup is a copy of it, and the streams are repaired from it.
package tiles

import (
	"iter"
	"strings"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/store/merkle"
)

const (
	height = torchwood.TileHeight
	// Width is the number of hashes in a full tile, and of events in a full group.
	Width = 1 << height
	// CheckpointFile is written last, so every file that it covers is there.
	CheckpointFile = "checkpoint"

	// Levels of the files that are not hash tiles.
	entriesLevel = -1
	eventsLevel  = -2

	// maxLevel is the top level of the largest log, which has 2^53 events.
	maxLevel = 6

	// entrySize is a leaf with the two bytes of its length.
	entrySize = 2 + merkle.LeafSize

	// A group of events is numbered like its tile of entries.
	entriesFolder = "tile/entries/"
	eventsFolder  = "events/"
)

// File is one file of the log: a tile of hashes, a tile of entries, or the bundles of that many events.
type File tlog.Tile

// fileOf returns file n of a level, as wide as it is in a log of this size.
func fileOf(level int, n, size int64) File {
	inLevel := size >> (height * max(level, 0))
	return File{H: height, L: level, N: n, W: int(min(Width, inLevel-n*Width))}
}

// fullFile returns file n of a level, as it is once it is full.
func fullFile(level int, n int64) File { return File{H: height, L: level, N: n, W: Width} }

// partialsFolder holds the partial tiles that come before the full one.
func (f File) partialsFolder() string { return fullFile(f.L, f.N).Path() + ".p" }

// Path is where the file lies in the public tree. A group of events has no partial name: it only ever grows.
func (f File) Path() string {
	if f.L == eventsLevel {
		return eventsFolder + strings.TrimPrefix(fullFile(entriesLevel, f.N).Path(), entriesFolder)
	}
	return torchwood.TilePath(tlog.Tile(f))
}

// ParseFile finds the file at a path, for a log of this size. It may be a partial tile of an earlier size.
func ParseFile(path string, size int64) (File, bool) {
	tilePath := path
	number, isGroup := strings.CutPrefix(path, eventsFolder)
	if isGroup {
		tilePath = entriesFolder + number
	}
	tile, err := torchwood.ParseTilePath(tilePath)
	if err != nil || tile.L > maxLevel || tile.N > size/Width {
		return File{}, false
	}
	f := File(tile)
	if isGroup {
		f = fileOf(eventsLevel, f.N, size)
	}
	exists := f.W > 0 && f.W <= fileOf(f.L, f.N, size).W
	return f, exists && f.Path() == path
}

// ObjectPath is where an object lies in the public tree.
func ObjectPath(object digest.Digest) string {
	name := object.String()
	return "objects/" + name[:2] + "/" + name
}

// Files yields the files of a log of this size that hold anything from an index on, and every partial one.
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

// FullFiles yields the files of a log of this size that will never change.
func FullFiles(size int64) iter.Seq[File] {
	return func(yield func(File) bool) {
		for f := range Files(0, size) {
			if f.W == Width && !yield(f) {
				return
			}
		}
	}
}
