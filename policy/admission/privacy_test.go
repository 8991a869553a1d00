package admission_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// syntheticToken is put together so that no other scanner takes this file for a leak.
var syntheticToken = "hf" + "_" + strings.Repeat("Synth3tic", 4)

func withEvidence(name, role string, content []byte) []blob.File {
	file := blob.File{Blob: blob.FromBytes(content), Name: name, Role: role}
	entry := object{"path": "data/m/s/b/v/p/fpm/" + name, "role": role, "sha256": file.SHA256.String()}
	return append(synthetic.Table{Sidecar: object{"supporting_files": []any{entry}}}.Files(), file)
}

func parquetOf(notes []string, options ...parquet.WriterOption) []byte {
	type row struct {
		Notes []string `parquet:"notes,list"`
	}
	var file bytes.Buffer
	synthetic.Must(0, parquet.Write(&file, []row{{notes}}, append(options, parquet.Compression(&parquet.Zstd))...))
	return file.Bytes()
}

func TestASecretIsRefusedWhereverItIsAndNeverRepeated(t *testing.T) {
	inList := edited(synthetic.Table{}.Files(), 0, func([]byte) []byte { return parquetOf([]string{"a", syntheticToken}) })
	inFooter := parquetOf(nil, parquet.KeyValueMetadata("api_key", "Synth3tic"))
	for want, files := range map[string][]blob.File{
		"metadata.json: env: it holds a credential":     synthetic.Table{Sidecar: object{"env": []any{"CI_JOB_TOKEN=Synth3tic"}}}.Files(),
		"metadata.json: backend: it holds a credential": synthetic.Table{Sidecar: object{"backend": syntheticToken}}.Files(),
		".parquet: note: it holds a credential":         synthetic.Table{Columns: object{"note": synthetic.At(59, syntheticToken)}}.Files(),
		".parquet: notes: it holds a credential":        inList,
		"more.parquet: metadata.api_key: it holds":      withEvidence("more.parquet", "log", inFooter),
		"job.log: line 2: it holds a credential":        withEvidence("job.log", "log", []byte("start\n+ export T="+syntheticToken)),
		"LICENSE: line 1: it holds a credential":        withEvidence("LICENSE", "source_license", []byte(syntheticToken)),
		"[removed].log: its name holds a credential":    withEvidence(syntheticToken+".log", "log", nil),
	} {
		findings := admission.Check(files).Findings
		if err := findings.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if all := fmt.Sprintf("%#v", findings); strings.Contains(all, "Synth3tic") {
			t.Errorf("the secret is repeated in %s", all)
		}
	}
	findings := admission.Check(synthetic.Table{}.Files()).CheckRecord(object{"note": syntheticToken}, "record.json", events.Serving)
	if err := findings.Err(); err == nil || !strings.Contains(err.Error(), "record.json: note: it holds a credential") {
		t.Errorf("a review record: %v", err)
	}
}

func TestWhatIdentifiesIsPublishedOnlyOnPurpose(t *testing.T) {
	check := func(publishes ...any) *admission.Report {
		return admission.Check(synthetic.Table{Sidecar: object{"dir": "/home/alice", "host": "bigbox", "publishes": publishes}}.Files())
	}
	if findings := check().Findings; len(findings) != 2 || findings.Refuses() {
		t.Errorf("a table that is archived or imported gets %v, want two warnings", findings)
	}
	if err := check("host").AsNew().Findings.Err(); err == nil || err.Error() != "fpm_forward_perf.metadata.json: dir: it holds a home path [private]" {
		t.Errorf("a new table gets %v", err)
	}
	if findings := check("host", "home-path").AsNew().Findings; len(findings) != 2 || findings.Refuses() {
		t.Errorf("a table that means to publish them gets %v, want two warnings", findings)
	}
	licence := withEvidence("LICENSE", "source_license", []byte("Copyright Alice <alice@example.com>"))
	if findings := admission.Check(licence).AsNew().Findings; findings != nil {
		t.Errorf("a licence gets %v", findings)
	}
}
