package hardware

import (
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"example.com/fpm/events"
)

//go:embed data/gpus.tsv
var specFile string

var builtin = sync.OnceValue(func() (specs []events.Spec) {
	sources := map[string]string{}
	for line := range strings.Lines(specFile) {
		if words := strings.Fields(line); words[0] == "#" && len(words[1]) == 1 {
			sources[words[1]] = strings.Join(words[2:], " ")
		}
		c := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		if line[0] == '#' || c[0] == "id" {
			continue
		}
		number := func(i int) float64 { value, _ := strconv.ParseFloat(c[i], 64); return value }
		spec := events.Spec{
			ID: c[0], Name: c[1], Family: c[2], PCIIDs: strings.Split(c[3], ","), MemoryGB: number(4), MemoryType: c[5], Bandwidth: number(6),
			BF16: number(7), FP8: number(8), FP4: number(9), TDP: number(10), BoostClock: number(11), MemoryClock: number(12), Sources: c[13],
		}
		for _, letter := range slices.Sorted(maps.Keys(sources)) {
			if slices.Contains(strings.FieldsFunc(c[13], func(r rune) bool { return !unicode.IsLetter(r) }), letter) {
				spec.Sources += "; " + letter + " is " + sources[letter]
			}
		}
		specs = append(specs, spec)
	}
	return specs
})
