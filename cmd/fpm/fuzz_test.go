package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
	"example.com/fpm/store/blob"
)

// Each target is a way in for bytes from outside. None may panic, hang or take the memory. "make fuzz" explores them.

func seed(f *testing.F, patterns ...string) {
	for _, pattern := range patterns {
		for _, path := range synthetic.Must(filepath.Glob("../../examples/" + pattern)) {
			f.Add(synthetic.Must(os.ReadFile(path)))
		}
	}
}

func FuzzProof(f *testing.F) {
	a := fpmtest.New(f.TempDir(), 1)
	lab := a.Connect("lab-a")
	receipt := synthetic.Must(fpmtest.Submit(f.Context(), lab, synthetic.Table{}.Files()))
	sound, _, err := lab.Prove(f.Context(), catalog.Ref(receipt.Event.String()))
	f.Add(synthetic.Must(sound, errors.Join(err, lab.Close(f.Context()))).Marshal())
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := proof.Parse(data); err == nil {
			if checked, err := p.Check(a.ID); err == nil && (checked.Reviewed || checked.Submit.ID != receipt.Event) {
				t.Error("a changed proof says something else")
			}
		}
	})
}

func FuzzHardware(f *testing.F) {
	seed(f, "h100/*.xml")
	f.Add([]byte("Attached GPUs : 1\nGPU 0\n    Product Name : A\n    PCI\n        Device Id : 0x233010DE\n"))
	f.Add([]byte(`{"card0": {"Device ID": "0x74a1", "Card Series": "MI300X"}, "gpu_data": [{"asic": {"device_id": "1"}}], "SPDisplaysDataType": null}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if report, err := hardware.Parse(data); err == nil {
			machine := report.Machine(nil, digest.Of(nil))
			hardware.Registry(nil).Findings(machine.GPUs)
			if _, err := json.Marshal(machine); err != nil {
				t.Error(err)
			}
		}
	})
}

// admitted fails unless the files are refused, or give an event that can be encoded.
func admitted(t *testing.T, files ...blob.File) {
	if report := admission.Check(files).Under(admission.Policies{}); !report.Findings.Refuses() {
		if _, err := json.Marshal(report.Event()); err != nil {
			t.Error(err)
		}
	}
}

func FuzzRun(f *testing.F) {
	seed(f, "runs/*")
	f.Add([]byte(`[{"model_type": "llama 8B", "gpu_info": "NVIDIA L4", "n_gen": 10, "avg_ns": 10, "avg_ts": 1e9, "samples_ns": [10]}]`))
	f.Add([]byte(`{"run_id": "r", "hardware": {"device_name": "RTX 4090", "device_pci": "1"}, "records": [{"model_id": "m", "tokens_per_second": 1}], "model_scores": [{"cells_total": 1}]}`))
	f.Add([]byte(`{"input_config": {}, "request_count": {"avg": 1}, "telemetry_data": {"endpoints": {"e": {"gpus": {"0": {"metrics": {}}}}}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		admitted(t, blob.File{Blob: blob.FromBytes(data), Name: "run.json", Role: events.RoleRun})
	})
}

func FuzzParquet(f *testing.F) {
	seed(f, "h100/dense-8b/*.parquet")
	files := synthetic.Table{Rows: 4}.Files()
	f.Add(synthetic.Must(files[0].Bytes(1 << 20)))
	f.Fuzz(func(t *testing.T, data []byte) {
		admitted(t, blob.File{Blob: blob.FromBytes(data), Name: "t.parquet", Role: events.RoleTable}, files[1])
	})
}
