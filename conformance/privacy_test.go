package conformance

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// Every file of the corpus, the samples and the examples goes through the scanner.
// One sample does name its hosts, and the reports of nvidia-smi their cards.
func TestPrivacyRaisesNoFalseAlarm(t *testing.T) {
	var files []blob.File
	for _, root := range []string{unpack(t, "cases"), unpack(t, "dataset"), shared(t, "corpus"), shared(t, "samples"), "../examples"} {
		synthetic.Must(0, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				name := synthetic.Must(filepath.Rel(root, path))
				files = append(files, blob.File{Blob: synthetic.Must(blob.FromFile(path)), Name: name})
			}
			return err
		}))
	}
	if len(files) < 1000 {
		t.Fatalf("only %d files", len(files))
	}
	for i := range files { // one at a time, since a report has room for only so many warnings
		for _, finding := range admission.CheckImported(files[i : i+1]) {
			namesHost := finding.File == "runs/aiperf/2025-11-flat-telemetry.json" && strings.HasSuffix(finding.Field, ".hostname")
			namesCard := strings.HasSuffix(finding.File, ".xml") && finding.Message == "it holds a card's UUID"
			if !namesHost && !namesCard {
				t.Error(finding)
			}
		}
	}
}
