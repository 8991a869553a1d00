package conformance

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
)

func (w workplace) object(args ...string) document.Object {
	w.Helper()
	return synthetic.Must(document.ParseObject([]byte(w.fpm(append(args, "--json")...))))
}

// agrees takes an empty cell for null, and a number to the digits that the cell has.
func agrees(got any, want string) bool {
	if number, err := strconv.ParseFloat(want, 64); err == nil && got != nil {
		value, err := strconv.ParseFloat(fmt.Sprint(got), 64)
		return err == nil && math.Abs(value-number) < 1e-5
	}
	return got == want || (got == nil && want == "")
}

func samples(t *testing.T, path string) (rows []map[string]string) {
	lines := strings.Split(strings.TrimRight(string(synthetic.Must(os.ReadFile(shared(t, path)))), "\n"), "\n")
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, cell := range strings.Split(line, "\t") {
			row[strings.Split(lines[0], "\t")[i]] = cell
		}
		rows = append(rows, row)
	}
	return rows
}

func rulesOf(result document.Object, severity string) (rules []string) {
	for _, finding := range document.As[[]any](result, "findings") {
		if document.As[string](finding, "severity") == severity {
			rules = append(rules, document.As[string](finding, "rule"))
		}
	}
	return rules
}

func TestHardwareReports(t *testing.T) {
	w := newWorkplace(t)
	for _, row := range samples(t, "samples/hardware/expected.tsv") {
		file := shared(t, "samples/hardware/"+row["file"])
		probed := w.object("hardware", "probe", "--from", file)
		card := document.As[[]any](probed, "gpus")[synthetic.Must(strconv.Atoi(row["gpu_index"]))]
		for field, want := range row {
			if got := document.Lookup(card, field); field != "file" && field != "gpu_index" && !agrees(got, want) {
				t.Errorf("%s: %s is %v, want %q", row["file"], field, got, want)
			}
		}
		if row["gpu_index"] != "0" {
			continue
		}
		tuned := strings.Contains(file, "raised-power") || strings.Contains(file, "2080-windows")
		if rulesOf(probed, "warning") != nil || slices.Contains(rulesOf(probed, "note"), "overclock") && !tuned || strings.Contains(file, "raised") && rulesOf(probed, "note") == nil {
			t.Errorf("%s: findings %v", row["file"], probed["findings"])
		}
		w.fpm("hardware", "attest", "--from", file, "--key", "lab")
	}
	w.fpm("audit", "--deep")
}

func TestRunFiles(t *testing.T) {
	w := newWorkplace(t)
	for _, row := range samples(t, "samples/runs/expected.tsv") {
		file := shared(t, "samples/runs/"+row["file"])
		run := document.As[[]any](w.object("run", "read", file), "runs")[synthetic.Must(strconv.Atoi(row["record"]))]
		for column, field := range map[string]string{"model": "model", "wall_seconds": "wall_clock_seconds", "ttft_ms": "time_to_first_token_ms", "output_tokens_per_s": "tokens_per_second"} {
			if got := document.Lookup(run, field); !agrees(got, row[column]) {
				t.Errorf("%s: %s is %v, want %q", row["file"], field, got, row[column])
			}
		}
		if row["record"] != "0" || strings.HasPrefix(row["file"], "bakeoff") {
			continue
		}
		code, _, refusal := w.try(binary, "submit", file, "--key", "lab")
		if code != 0 && (code != 1 || !strings.Contains(refusal, "--strip")) {
			t.Errorf("%s: %s", file, refusal)
		}

		submitted := w.object("submit", file, "--strip", "--key", "lab")
		if document.Lookup(submitted, "identity", "stripped") != true || slices.ContainsFunc(rulesOf(submitted, "warning"), func(rule string) bool { return rule != "other-claim" }) {
			t.Errorf("%s: %v", file, submitted)
		}
		w.fpm("review", document.As[string](submitted, "id"), "--approve", "--key", "reviewer")
	}
	w.fpm("audit", "--deep")
}

func TestBakeoffBundles(t *testing.T) {
	w := newWorkplace(t)
	bundles := synthetic.Must(os.ReadDir(shared(t, "samples/runs/bakeoff")))
	for _, bundle := range bundles {
		for _, flag := range []string{"--strip=false", "--strip"} {
			if code, _, refusal := w.try(binary, "submit", shared(t, "samples/runs/bakeoff/"+bundle.Name()), flag, "--key", "lab"); code != 1 || !strings.Contains(refusal, "summary.md: its SHA-256") {
				t.Errorf("the edited %s: exit code %d: %s", bundle.Name(), code, refusal)
			}
			intact := w.object("submit", shared(t, "samples/runs/bakeoff-intact/"+bundle.Name()), flag, "--key", "lab")
			if !slices.Contains(rulesOf(intact, "warning"), "gpu-name-contradicts-pci-id") {
				t.Errorf("the intact %s: %v", bundle.Name(), intact["findings"])
			}
		}
	}
	if len(bundles) != 4 {
		t.Error(bundles)
	}
}

func TestTelemetry(t *testing.T) {
	run := document.As[[]any](workplace{T: t}.object("run", "read", shared(t, "samples/h100/telemetry.csv")), "runs")[0]
	for metric, want := range map[string]string{"peak_vram_mib": "50465", "mean_sm_utilization_pct": "82.65", "energy_joules": "78782"} {
		got := synthetic.Must(strconv.ParseFloat(fmt.Sprint(document.Lookup(run, "hardware_metrics", metric, "value")), 64))
		if _, decimals, _ := strings.Cut(want, "."); strconv.FormatFloat(got, 'f', len(decimals), 64) != want {
			t.Errorf("%s is %v, want %s", metric, got, want)
		}
	}
}
