package conformance

import (
	"encoding/csv"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/fpm/internal/analysis/estimate"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/fpmtest/synthetic"
)

func readCSV(t *testing.T, name string) [][]string {
	return synthetic.Must(csv.NewReader(strings.NewReader(string(synthetic.Must(os.ReadFile(shared(t, "samples/estimate/"+name)))))).ReadAll())
}

// readSet gives each GPU's times for the rows whose first cell has a prefix. A file of rates is turned into times.
func readSet(t *testing.T, name, prefix string) (sources []estimate.Source) {
	lines := readCSV(t, name)
	for column, id := range lines[0] {
		if spec := hardware.Registry(nil).Named(id); spec != nil {
			source := estimate.Source{Spec: *spec}
			for _, line := range lines[1:] {
				if value := synthetic.Must(strconv.ParseFloat(line[column], 64)); prefix == "" {
					source.Times = append(source.Times, value)
				} else if strings.HasPrefix(line[0], prefix) {
					source.Times = append(source.Times, 1/value)
				}
			}
			sources = append(sources, source)
		}
	}
	return sources
}

type score struct {
	errors, factors []float64
	held            int
}

func (s *score) add(r estimate.Range, measured float64) {
	s.errors, s.factors = append(s.errors, 100*math.Abs(r.Time/measured-1)), append(s.factors, math.Exp(math.Abs(math.Log(r.Time/measured))))
	if r.Low <= measured && measured <= r.High {
		s.held++
	}
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

func (s *score) median() float64   { return quantile(s.errors, 0.5) }
func (s *score) coverage() float64 { return 100 * float64(s.held) / float64(len(s.errors)) }

// leaveOut predicts each GPU from the sources that choose picks among the others.
func leaveOut(sources []estimate.Source, prefill bool, choose func(target estimate.Source, others []estimate.Source) [][]estimate.Source) (s score) {
	for i, target := range sources {
		for _, chosen := range choose(target, slices.Delete(slices.Clone(sources), i, i+1)) {
			for row, r := range estimate.Predict(chosen, target.Spec, slices.Repeat([]bool{prefill}, len(target.Times))).Ranges {
				s.add(r, target.Times[row])
			}
		}
	}
	return s
}

// The bounds are the baselines' medians, which are given in whole percent, and one point more.
func TestEstimatesOnRealMeasurements(t *testing.T) {
	type sets = [][]estimate.Source
	for _, set := range []struct {
		file, prefix     string
		prefill          bool
		anchored, family float64
	}{
		{"gemm.csv", "", true, 8, 13}, {"context-attention.csv", "", true, 13, 18}, {"generation-attention.csv", "", false, 7, 21},
		{"llama3-8b-q4km.csv", "tg", false, 5, 9}, {"llama3-8b-q4km.csv", "pp", true, 8, 27},
	} {
		sources := readSet(t, set.file, set.prefix)
		one := leaveOut(sources, set.prefill, func(_ estimate.Source, others []estimate.Source) sets { return sets{others} })
		family := leaveOut(sources, set.prefill, func(target estimate.Source, others []estimate.Source) sets {
			return sets{slices.DeleteFunc(others, func(s estimate.Source) bool { return s.Spec.Family == target.Spec.Family })}
		})
		spoilt := leaveOut(sources, set.prefill, func(_ estimate.Source, others []estimate.Source) (all sets) {
			for i := range others {
				bad := slices.Clone(others)
				bad[i].Times = slices.Clone(bad[i].Times)
				for row := range bad[i].Times {
					bad[i].Times[row] *= []float64{5, 0.2}[i%2]
				}
				all = append(all, bad)
			}
			return all
		})
		single := leaveOut(sources, set.prefill, func(_ estimate.Source, others []estimate.Source) sets { return slices.Collect(slices.Chunk(others, 1)) })
		t.Logf("%s %s: one GPU out %.1f%% (range holds %.0f%%); family out %.1f%% (%.0f%%); one bad source %.1f%% (%.0f%%); single source %.0f%% (%.0f%%; 90%% within x%.2f)",
			set.file, set.prefix, one.median(), one.coverage(), family.median(), family.coverage(), spoilt.median(), spoilt.coverage(),
			single.median(), single.coverage(), quantile(single.factors, 0.9))
		if one.median() > set.anchored+1 || family.median() > set.family+1 || spoilt.median() > 1.5*set.anchored+1 || math.Abs(one.coverage()-90) > 5 {
			t.Errorf("%s %s is outside its bounds", set.file, set.prefix)
		}
	}
}

func TestEstimatesOnServing(t *testing.T) {
	setups := map[string][]estimate.Source{}
	for _, line := range readCSV(t, "serving-llama70b.csv")[1:] {
		source, key := estimate.Source{Spec: *hardware.Registry(nil).Named(line[8])}, strings.Join(line[:8], ",")
		for _, cell := range line[10:] {
			source.Times = append(source.Times, synthetic.Must(strconv.ParseFloat(cell, 64)))
		}
		setups[key] = append(setups[key], source)
	}
	var scores [2]score
	for _, sources := range setups {
		for i, target := range sources {
			for row, r := range estimate.Predict(slices.Delete(slices.Clone(sources), i, i+1), target.Spec, []bool{true, false}).Ranges {
				scores[row].add(r, target.Times[row])
			}
		}
	}
	t.Logf("time to first token %.0f%% (range holds %.0f%%); time per token %.0f%% (%.0f%%)", scores[0].median(), scores[0].coverage(), scores[1].median(), scores[1].coverage())
	if scores[0].median() > 38 || scores[1].median() > 19 {
		t.Error("the estimate is worse than a plain ratio")
	}
}
