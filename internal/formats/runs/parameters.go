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

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// The ways in which a model's name gives its size.
var (
	activeInName   = lazily(`(?i)[-_. ]A(\d+(?:\.\d+)?)B\b`)
	denseInName    = lazily(`(?i)(?:llama|qwen|gemma|phi|mistral|opt)(?:.*?[-_ ])(\d+(?:\.\d+)?)([BM])(?:\b|_)`)
	billionsInName = lazily(`(?i)(?:^|[-_/ x])(\d+(?:\.\d+)?)B(?:\b|_)`)
)

// mixtureMarks tell the mixtures of experts in the families of denseInName.
var mixtureMarks = []string{"moe", "llama4", "llama-4", "gemma3n", "gemma-3n", "next"}

// LeastParameters is a size that a model has at least, by its name, or 0.
func LeastParameters(name string) (parameters float64) {
	for _, match := range billionsInName().FindAllStringSubmatch(name, -1) {
		billions, _ := strconv.ParseFloat(match[1], 64)
		parameters = max(parameters, billions*billion)
	}
	return parameters
}

// guessParameters reads a model's size from its name, where that is sure: the A3B of a mixture of experts, or the 8B of
// a family that marks its mixtures. A count from the file is of all parameters, so it stands only for a dense model.
func (r *Run) guessParameters() {
	name, stated := hardware.Value(r.Model), r.ActiveParameters
	if r.Tool == "bakeoff" && stated != nil {
		return // it alone counts the active ones
	}
	r.ActiveParameters = nil
	if match := activeInName().FindStringSubmatch(name); match != nil {
		billions, _ := strconv.ParseFloat(match[1], 64)
		r.ActiveParameters = new(billions * billion)
		return
	}
	match := denseInName().FindStringSubmatch(name)
	if match == nil || isMixture(name) {
		return
	}
	size, _ := strconv.ParseFloat(match[1], 64)
	unit := billion
	if strings.EqualFold(match[2], "M") {
		unit = million
	}
	r.ActiveParameters = cmp.Or(stated, new(size*unit))
	r.Dense = true
}

func isMixture(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(mixtureMarks, func(mark string) bool { return strings.Contains(name, mark) })
}
