package tiles

import (
	"bytes"
	"context"
	"os"

	"example.com/fpm/digest"
	"example.com/fpm/store/merkle"
)

// Remains returns whichever entries of a group a damaged tree still has, by index.
func (d Dir) Remains(n int64) map[int64]merkle.Entry {
	ctx, full := context.Background(), File{H: height, L: entriesLevel, N: n, W: Width}
	bundles, remains := map[digest.Digest][]byte{}, map[int64]merkle.Entry{}
	lines, _ := folder(d.Path).read(ctx, File{L: eventsLevel, N: n}.Path(), maxGroup)
	for line := range bytes.SplitSeq(lines, []byte{'\n'}) {
		bundles[digest.Of(line)] = line
	}
	names := []string{full.Path()}
	partials, _ := os.ReadDir(d.at(full.Path() + ".p"))
	for _, partial := range partials {
		names = append(names, full.Path()+".p/"+partial.Name())
	}
	for _, name := range names {
		leaves, _ := folder(d.Path).read(ctx, name, Width*entrySize)
		for i := range min(Width, len(leaves)/entrySize) {
			if leaf, err := parseEntry(leaves[i*entrySize:]); err == nil && bundles[leaf.Bundle] != nil {
				remains[n*Width+int64(i)] = merkle.Entry{Index: n*Width + int64(i), Leaf: leaf, Bundle: bundles[leaf.Bundle]}
			}
		}
	}
	return remains
}

// StartsWith reports whether the tree's first event is this archive's genesis.
func (d Dir) StartsWith(archive digest.Digest) bool { return d.Remains(0)[0].Leaf.Event == archive }
