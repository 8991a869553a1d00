package tiles

import (
	"bytes"
	"os"

	"example.com/fpm/digest"
	"example.com/fpm/store/merkle"
)

// Remains returns whichever entries of a group a damaged public tree still has, by index.
func (d Dir) Remains(n int64) map[int64]merkle.Entry {
	bundles := map[digest.Digest][]byte{}
	lines, _ := d.read(fullFile(eventsLevel, n).Path(), maxGroup)
	for line := range bytes.SplitSeq(lines, []byte{'\n'}) {
		bundles[digest.Of(line)] = line
	}

	full := fullFile(entriesLevel, n)
	names := []string{full.Path()}
	partials, _ := os.ReadDir(d.at(full.partialsFolder()))
	for _, partial := range partials {
		names = append(names, full.partialsFolder()+"/"+partial.Name())
	}

	remains := map[int64]merkle.Entry{}
	for _, name := range names {
		leaves, _ := d.read(name, Width*entrySize)
		for i := range min(Width, len(leaves)/entrySize) {
			leaf, err := leafAt(leaves, i)
			if err != nil || bundles[leaf.Bundle] == nil {
				continue
			}
			index := n*Width + int64(i)
			remains[index] = merkle.Entry{Index: index, Leaf: leaf, Bundle: bundles[leaf.Bundle]}
		}
	}
	return remains
}

// StartsWith reports whether the first event is this archive's genesis.
func (d Dir) StartsWith(archive digest.Digest) bool { return d.Remains(0)[0].Leaf.Event == archive }
