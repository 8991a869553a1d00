package runs

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.com/fpm/internal/formats/hardware"
)

var sizeInName = sync.OnceValues(func() (active, dense *regexp.Regexp) {
	return regexp.MustCompile(`(?i)[-_. ]A(\d+(?:\.\d+)?)B\b`), regexp.MustCompile(`(?i)(?:llama|qwen|gemma|phi|mistral|opt)(?:.*?[-_ ])(\d+(?:\.\d+)?)([BM])(?:\b|_)`)
})

var billionsInName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(?:^|[-_/ x])(\d+(?:\.\d+)?)B(?:\b|_)`) })

// LeastParameters is a size that a model has at least, by its name, or 0.
func LeastParameters(name string) (parameters float64) {
	for _, match := range billionsInName().FindAllStringSubmatch(name, -1) {
		billions, _ := strconv.ParseFloat(match[1], 64)
		parameters = max(parameters, billions*1e9)
	}
	return parameters
}

// guessParameters reads a model's size from its name, where that is sure: the A3B of a mixture of experts, or the 8B of
// a family that marks its mixtures. A count from the file is of all parameters, so it stands only for a dense model.
func (r *Run) guessParameters() {
	active, dense := sizeInName()
	name, total := hardware.Value(r.Model), r.ActiveParameters
	if r.Tool == "bakeoff" && total != nil {
		return
	}
	r.ActiveParameters = nil
	mixture := slices.ContainsFunc([]string{"moe", "llama4", "llama-4", "gemma3n", "gemma-3n", "next"}, func(mark string) bool {
		return strings.Contains(strings.ToLower(name), mark)
	})
	if match := active.FindStringSubmatch(name); match != nil {
		billions, _ := strconv.ParseFloat(match[1], 64)
		r.ActiveParameters = new(billions * 1e9)
	} else if match := dense.FindStringSubmatch(name); match != nil && !mixture {
		size, _ := strconv.ParseFloat(match[1], 64)
		r.ActiveParameters, r.Dense = cmp.Or(total, new(size*map[string]float64{"B": 1e9, "M": 1e6}[strings.ToUpper(match[2])])), true
	}
}
