package meter

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
)

// oldDriver stands in for an nvidia-smi that refuses the newer fields. Its samples are synthetic.
const oldDriver = `#!/bin/sh
case "$*" in
"-q -x") exec /bin/cat "$REPORT" ;;
*power.draw.instant*) exit 2 ;;
esac
echo "timestamp, index, memory.used [MiB], power.draw [W]"
echo "2027/01/01 00:00:00.000, 0, 1000, 100"
echo "2027/01/01 00:00:00.100, 0, 3000, 100"
exec /bin/sleep 60
`

// workIn moves to an empty folder, which is also the whole PATH: no real GPU tool is found.
func workIn(t *testing.T, files map[string]string) {
	t.Setenv("REPORT", synthetic.Must(filepath.Abs("../../../examples/h100/nvidia-smi-idle.xml")))
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("PATH", dir)
	for name, content := range files {
		synthetic.Must(0, os.WriteFile(name, []byte(content), 0o700))
	}
}

func shell(script string) []string { return []string{"/bin/sh", "-c", script} }

func saved(t *testing.T) document.Object {
	t.Helper()
	text, err := os.ReadFile("run.json")
	if err != nil {
		t.Fatal(err)
	}
	return synthetic.Must(document.ParseObject(text))
}

func TestExitCodesAreAShells(t *testing.T) {
	workIn(t, map[string]string{"no-program": "\x00"})
	for script, want := range map[string]int{"exit 0": 0, "exit 3": 3, "kill -TERM $$": 143} {
		code, err := Record(t.Context(), shell(script), "run.json", Options{})
		if recorded := saved(t)["exit_code"]; err != nil || code != want || recorded != int64(want) {
			t.Errorf("%q gives %d and %v, and records %v; want %d", script, code, err, recorded, want)
		}
	}
	for program, want := range map[string]int{"absent": 127, "./absent": 127, "./no-program": 126} {
		code, err := Record(t.Context(), []string{program}, "other.json", Options{})
		if _, unwritten := os.Stat("other.json"); code != want || !fault.Is(err, fault.Refused) || unwritten == nil {
			t.Errorf("%s gives %d and %v, want %d, a refusal and no file", program, code, err, want)
		}
	}
}

func TestNothingRunsUnlessTheFileCanBeWritten(t *testing.T) {
	workIn(t, map[string]string{"notes.txt": "mine"})
	for _, c := range []struct {
		path    string
		options Options
		want    string
	}{
		{path: "notes.txt", want: "is another file"},
		{path: "same.json", options: Options{Result: "./same.json"}, want: "is another file"},
		{path: "absent/run.json", want: "cannot write"},
		{path: t.TempDir(), want: "it is a folder"},
		{path: "run.json", options: Options{GPUs: "0"}, want: "this machine has 0 GPUs"},
	} {
		_, err := Record(t.Context(), shell(": > ran"), c.path, c.options)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %v, want %q", c.path, err, c.want)
		}
		if _, err := os.Stat("ran"); err == nil {
			t.Fatalf("the command ran for %s", c.path)
		}
	}
}

// syntheticResult is one line as vLLM's benchmark appends it.
func syntheticResult(model string) string {
	return `{"model_id": "` + model + `", "duration": 10, "completed": 1, "output_throughput": 5}` + "\n"
}

func TestOnlyWhatTheCommandAddedIsKeptAndItIsCleaned(t *testing.T) {
	workIn(t, map[string]string{"result.json": syntheticResult("earlier"), "new": syntheticResult("/home/alice/later")})
	options := Options{Result: "result.json", Model: "/home/alice/later"}
	if _, err := Record(t.Context(), shell("/bin/cat new >> result.json # opensesame"), "run.json", options); err != nil {
		t.Fatal(err)
	}
	run := saved(t)
	if results := document.As[[]any](run, "results"); len(results) != 1 {
		t.Errorf("the results are %v, want the later one", results)
	}
	for _, unwanted := range []string{"earlier", "alice", "opensesame"} {
		if text := string(document.Format(run)); strings.Contains(text, unwanted) {
			t.Errorf("%q is in %s", unwanted, text)
		}
	}
}

func TestTheMetricsSurviveAResultThatCannotBeRead(t *testing.T) {
	workIn(t, map[string]string{"stale.json": syntheticResult("earlier")})
	synthetic.Must(0, os.Chtimes("stale.json", time.Time{}, time.Now().Add(-time.Hour)))
	for _, result := range []string{"stale.json", "absent.json", "junk"} {
		_ = os.Remove("run.json")
		code, err := Record(t.Context(), shell("echo junk > junk; exit 4"), "run.json", Options{Result: result})
		if code != 4 || !fault.Is(err, fault.Refused) {
			t.Errorf("%s gives %d and %v, want 4 and a refusal", result, code, err)
		}
		if document.Lookup(saved(t), "hardware_metrics", "wall_clock_seconds", "value") == nil {
			t.Errorf("with %s the time is not recorded", result)
		}
	}
}

func TestAnOldDriverIsAskedInItsOwnWords(t *testing.T) {
	workIn(t, map[string]string{"nvidia-smi": oldDriver})
	if _, err := Record(t.Context(), shell(":"), "run.json", Options{GPUs: "0"}); err != nil {
		t.Fatal(err)
	}
	run := saved(t)
	peak := document.Lookup(run, "hardware_metrics", "peak_vram_mib", "value")
	if cards := document.As[[]any](run, "hardware", "gpus"); peak != int64(3000) || len(cards) != 1 {
		t.Errorf("the peak is %v on %d GPUs, want 3000 on 1", peak, len(cards))
	}
}

func TestABrokenGPUToolStopsNoBenchmark(t *testing.T) {
	workIn(t, map[string]string{"nvidia-smi": "#!/bin/sh\nexit 9\n"})
	if _, err := Record(t.Context(), shell(":"), "run.json", Options{}); err != nil {
		t.Fatal(err)
	}
	if source := document.Lookup(saved(t), "hardware", "source"); source != "the GPU tool failed" {
		t.Errorf("the hardware's source is %v", source)
	}
}
