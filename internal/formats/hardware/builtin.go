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

// builtin reads data/gpus.tsv. A comment such as "# A URL" in it names the source that a letter stands for.
var builtin = sync.OnceValue(func() (specs []events.Spec) {
	sources := map[string]string{}
	var header []string
	for line := range strings.Lines(specFile) {
		if strings.HasPrefix(line, "#") {
			if words := strings.Fields(line); len(words[1]) == 1 {
				sources[words[1]] = strings.Join(words[2:], " ")
			}
			continue
		}
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		if header == nil {
			header = cells
			continue
		}
		spec := parseSpec(header, cells)
		spec.Sources = withLegend(spec.Sources, sources)
		specs = append(specs, spec)
	}
	return specs
})

func parseSpec(header, cells []string) events.Spec {
	cell := func(name string) string { return cells[slices.Index(header, name)] }
	number := func(name string) float64 {
		value, _ := strconv.ParseFloat(cell(name), 64) // an empty cell is unknown
		return value
	}
	return events.Spec{
		ID:          cell("id"),
		Name:        cell("name"),
		Family:      cell("family"),
		PCIIDs:      strings.Split(cell("pci_ids"), ","),
		MemoryGB:    number("memory_gb"),
		MemoryType:  cell("memory_type"),
		Bandwidth:   number("bandwidth_gb_s"),
		BF16:        number("bf16_tflops"),
		FP8:         number("fp8_tflops"),
		FP4:         number("fp4_tflops"),
		TDP:         number("tdp_w"),
		BoostClock:  number("boost_mhz"),
		MemoryClock: number("memory_clock_mhz"),
		Sources:     cell("sources"),
	}
}

// withLegend adds what each letter in a spec's sources stands for.
func withLegend(cited string, sources map[string]string) string {
	used := strings.FieldsFunc(cited, func(r rune) bool { return !unicode.IsLetter(r) })
	for _, letter := range slices.Sorted(maps.Keys(sources)) {
		if slices.Contains(used, letter) {
			cited += "; " + letter + " is " + sources[letter]
		}
	}
	return cited
}
