package admission_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/rules"
	"example.com/fpm/store/blob"
)

// syntheticRun is a made-up result of vLLM, which names no GPU.
const syntheticRun = `{"model_id": "synthetic/model", "duration": 10, "completed": 5,
	"total_input_tokens": 500, "total_output_tokens": 1000, "output_throughput": 100}`

func textFile(name, role, text string) blob.File {
	return blob.File{Blob: blob.FromBytes([]byte(text)), Name: name, Role: role}
}

func runFiles(text string) []blob.File {
	return []blob.File{textFile("result.json", events.RoleRun, text)}
}

func machine(names ...string) (m events.Machine) {
	for _, name := range names {
		m.GPUs = append(m.GPUs, events.Card{Name: &name})
	}
	return m
}

func citing(names ...string) admission.Policies {
	return admission.Policies{Cited: &admission.Cited{Attest: events.Attest{System: "rig", Machine: machine(names...)}}}
}

func ruleNames(findings admission.Findings) string {
	var names []string
	for _, finding := range findings {
		names = append(names, finding.Rule)
	}
	return strings.Join(names, " ")
}

// A new kind fails this test until it has a sample here, and keeps the same promises.
func TestEveryKindAdmitsItsSample(t *testing.T) {
	samples := map[string][]blob.File{
		events.RoleTable: synthetic.Table{}.WithEvidence([]byte("synthetic")),
		events.RoleRun:   runFiles(syntheticRun),
	}
	for _, kind := range admission.Kinds() {
		t.Run(kind.Name(), func(t *testing.T) {
			files := samples[kind.Name()]
			if files == nil {
				t.Fatal("it has no sample")
			}
			r := admission.Check(files).Under(citing("NVIDIA H100 80GB HBM3"))
			if len(r.Findings) > 0 || r.Kind() != kind || r.Main().Role != kind.Name() || kind.Roles()[0] != kind.Name() {
				t.Fatalf("findings %v, kind %s", r.Findings, r.Kind().Name())
			}
			for _, role := range kind.Roles() {
				if _, found := r.File(role); !found {
					t.Errorf("it has no %s", role)
				}
			}
			if event := r.Event(); !slices.Equal(event.Evidence(), blob.Subjects(r.EvidenceFiles())) {
				t.Errorf("the event has the evidence %v, and the report %v", event.Evidence(), r.EvidenceFiles())
			}
			if r.Facts.Fingerprint.IsZero() || r.Facts.Configuration.IsZero() || r.Identity["system"] != "h100_sxm" {
				t.Errorf("facts %+v", r.Facts)
			}
			if rows := len(admission.Numbers(r.Main()).Points); (rows > 0) != kind.HasRows() {
				t.Errorf("it has %d rows, and HasRows is %v", rows, kind.HasRows())
			}
			record, err := r.DraftRecord(events.Serving)
			if findings := r.CheckRecord(record, "record.json", events.Serving); err != nil || len(findings) > 0 {
				t.Errorf("its own record is refused: %v, %v", err, findings)
			}
			damaged := edited(files, 0, func([]byte) []byte { return []byte("damaged") })
			if !admission.Check(damaged).Under(citing("NVIDIA H200")).Findings.Refuses() {
				t.Error("a damaged main file is admitted")
			}
		})
	}
}

func TestEvidenceMayHaveAnyRole(t *testing.T) {
	files := append(synthetic.Table{}.Files(), textFile("other.json", events.RoleSidecar, "{}"))
	r := admission.Check(files)
	if sidecar, _ := r.File(events.RoleSidecar); sidecar != files[1] || ruleNames(r.Findings) != "evidence-undeclared" {
		t.Errorf("the sidecar is %s, with the findings %v", sidecar.Name, r.Findings)
	}
}

func TestAReportWithNoFiles(t *testing.T) {
	r := (&admission.Report{}).AsNew().Under(admission.Policies{All: rules.Builtins(), Outright: true})
	if _, found := r.File(events.RoleTable); found || r.Main().Blob != nil || len(r.EvidenceFiles()) > 0 {
		t.Errorf("it has files: %v", r.Files)
	}
}

func TestRunBundles(t *testing.T) {
	result := runFiles(syntheticRun)[0]
	log := textFile("log.txt", "evidence", "synthetic")
	both := fmt.Sprintf(`"result.json": "sha256:%s", "log.txt": {"sha256": "%s"}`, result.SHA256, log.SHA256)
	for name, c := range map[string]struct {
		listed string
		log    blob.File
		want   string
	}{
		"whole":     {listed: both, log: log},
		"edited":    {listed: both, log: textFile("log.txt", "evidence", "edited"), want: "bundle-digest"},
		"renamed":   {listed: both, log: textFile("other.txt", "evidence", "synthetic"), want: "bundle-manifest"},
		"no result": {log: log, want: "bundle-manifest"},
		"no JSON":   {listed: `"`, log: log, want: "bundle-manifest"},
		"a host":    {listed: both, log: textFile("log.txt", "evidence", "hostname=gpu-017"), want: "private bundle-digest"},
	} {
		manifest := textFile(admission.ManifestName, "manifest", `{"files": {`+c.listed+`}}`)
		if findings := admission.Check([]blob.File{result, manifest, c.log}).Findings; ruleNames(findings) != c.want {
			t.Errorf("%s: got %v, want %q", name, findings, c.want)
		}
	}
}

func TestFits(t *testing.T) {
	const h100, h200 = "NVIDIA H100 80GB HBM3", "NVIDIA H200"
	llama := func(gpu string) []blob.File { return runFiles(`{"avg_ns": 1, "gpu_info": "` + gpu + `"}`) }
	for name, c := range map[string]struct {
		files        []blob.File
		fits, misfit events.Machine
	}{
		"a table":          {files: synthetic.Table{}.Files(), fits: machine(h200, h100), misfit: machine(h200)},
		"a run on a GPU":   {files: llama(h200), fits: machine(h200), misfit: machine(h100)},
		"a run on the CPU": {files: llama(""), fits: machine(), misfit: machine(h100)},
	} {
		if r := admission.Check(c.files); !r.Fits(nil, c.fits) || r.Fits(nil, c.misfit) {
			t.Errorf("%s: fits its own machine: %v, another: %v", name, r.Fits(nil, c.fits), r.Fits(nil, c.misfit))
		}
	}
	if !admission.Check(runFiles(syntheticRun)).Fits(nil, machine(h200)) {
		t.Error("a run that names no GPU does not fit any machine")
	}
}

func TestASignedRunKeepsItsGPUsName(t *testing.T) {
	for stated, want := range map[string]string{"NVIDIA H200": "NVIDIA H200", "h100_sxm": "h200_sxm"} {
		facts := events.Facts{Identity: fmt.Appendf(nil, `{"system":%q}`, stated)}
		r := admission.Check(runFiles(syntheticRun)).AsSigned(facts).Under(citing("NVIDIA H200"))
		if r.Identity["system"] != want {
			t.Errorf("signed as %s: got %v, want %s", stated, r.Identity["system"], want)
		}
	}
}
