package admission_test

import (
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/rules"
)

func policy(body string) admission.Policies {
	source := "name: test\ngoverns: {models: ['synthetic/*']}\n" + body
	return admission.Policies{All: []*rules.Policy{synthetic.Must(rules.Load([]byte(source)))}}
}

func TestAPolicyGovernsByAnyNameOfTheModel(t *testing.T) {
	other := object{"model_path": "other/model"}
	for name, c := range map[string]struct {
		table synthetic.Table
		want  bool
	}{
		"in the rows":    {table: synthetic.Table{Sidecar: object{"model_paths": synthetic.Remove}}, want: true},
		"in the sidecar": {table: synthetic.Table{Columns: other, Sidecar: object{"model_paths": []any{"synthetic/x"}}}, want: true},
		"in neither":     {table: synthetic.Table{Columns: other}},
	} {
		if got := admission.Check(c.table.Files()).Under(policy("")).IsGoverned(); got != c.want {
			t.Errorf("%s: governed is %v", name, got)
		}
	}
}

func TestPoliciesReadEvidence(t *testing.T) {
	policies := policy(`documents: {setup: setup}
slot: setup.cards
rules: {table: [{name: cards, require: setup.cards == 1 && size(evidence.setup) == 1, message: m}]}`)
	for _, c := range []struct{ name, text, want string }{
		{name: "s.yaml", text: "cards: 1"},
		{name: "s.json", text: `{"cards": 1}`},
		{name: "s.YML", text: "cards: 2", want: "cards"},
		{name: "s.yaml", text: "- cards", want: "evidence-format"},
		{name: "s.json", text: "cards: 1", want: "evidence-format"},
	} {
		file := textFile(c.name, "setup", c.text)
		entry := object{"path": "data/m/s/b/v/p/fpm/" + c.name, "role": "setup", "sha256": file.SHA256.String()}
		files := append(synthetic.Table{Sidecar: object{"supporting_files": []any{entry}}}.Files(), file)
		r := admission.Check(files).Under(policies)
		if ruleNames(r.Findings) != c.want || (len(r.Facts.Slots) == 1) != (c.want == "") {
			t.Errorf("%s with %q: findings %v, slots %v", c.name, c.text, r.Findings, r.Facts.Slots)
		}
	}
	if !admission.Check(synthetic.Table{}.Files()).Under(policies).Findings.Refuses() {
		t.Error("it passes without the evidence")
	}
}

func TestAPolicyKeepsADigestOut(t *testing.T) {
	files := synthetic.Table{}.Files()
	r := admission.Check(files).Under(policy("withdrawn: {'" + files[0].SHA256.String() + "': a synthetic fault}"))
	if ruleNames(r.Findings) != "withdrawn" {
		t.Errorf("got %v", r.Findings)
	}
}

func TestRecordsAreHeldToTheFiles(t *testing.T) {
	table := synthetic.Table{Columns: object{"weight_quantization": "fp8_block"}}
	r := admission.Check(table.Files())
	for _, c := range []struct {
		field     string
		good, bad any
	}{
		{field: "tp", good: int64(1), bad: int64(2)},
		{field: "precision", good: "fp8", bad: "fp4"},
		{field: "admission", good: "serving", bad: "development"},
		{field: "phase_rows", good: object{"prefill": int64(30), "decode": int64(30)}, bad: object{"decode": int64(60)}},
		{field: "jobs", good: object{"decode": []any{table.Job("decode")}}, bad: object{"decode": "another"}},
		{field: "snapshot_id", good: "first-1.0", bad: "../first"},
		{field: "password", good: "none", bad: "synthetic-1"},
	} {
		if findings := r.CheckRecord(object{c.field: c.good}, "record.json", events.Serving); len(findings) > 0 {
			t.Errorf("%s of %v: %v", c.field, c.good, findings)
		}
		findings := r.CheckRecord(object{c.field: c.bad}, "record.json", events.Serving)
		if len(findings) != 1 || findings[0].Field != c.field {
			t.Errorf("%s of %v: %v", c.field, c.bad, findings)
		}
	}
}

func TestListing(t *testing.T) {
	commit := strings.Repeat("ab", 20)
	files := synthetic.Table{
		Columns: object{"tp": int64(4), "moe_ep": int64(2)},
		Sidecar: object{"producer_provenance": object{"aic_revision": commit}},
	}.Files()
	r := admission.Check(files).Under(policy(`listing: {source_kind: "'policy'", extra: tier}
rules: {checkout: [{name: listed, expect: {manifest.tp: listing.identity.tp}, message: m}]}`))
	record := object{"snapshot_id": "first", "admission": "development"}
	l, err := r.Listing(record)
	if err != nil {
		t.Fatal(err)
	}
	for field, want := range (object{
		"configuration_path": "data/synthetic--model/h100-sxm/vllm/0.31.0/pure-tp4-ep2",
		"gpu_family":         "H100",
		"snapshot_id":        "first",
		"aisim_commit":       commit,
	}) {
		if l.Identity[field] != want {
			t.Errorf("%s is %v, want %v", field, l.Identity[field], want)
		}
	}
	if l.File["source_kind"] != "policy" || l.File["extra"] != "development" || l.File["row_count"] != int64(60) {
		t.Errorf("the catalog record is %v", l.File)
	}
	for tp, want := range map[int64]string{4: "", 8: "listed"} {
		findings := r.CheckListed(record, map[string]rules.Document{"manifest": {Value: object{"tp": tp}}})
		if ruleNames(findings) != want {
			t.Errorf("a manifest with tp %d: %v", tp, findings)
		}
	}
}

func TestSplitPath(t *testing.T) {
	for _, leaf := range []string{"data/m/s/b/v/p", "data/fpm/m/s/b/v/p", "data/history/1/m/s/b/v/p", "data/fpm/history/1/m/s/b/v/p"} {
		for rest, want := range map[string]string{"/fpm/a/b": "a/b", "/LICENSE": "leaf/LICENSE"} {
			if gotLeaf, name, err := admission.SplitPath(leaf + rest); err != nil || gotLeaf != leaf || name != want {
				t.Errorf("%s: got %q, %q and %v", leaf+rest, gotLeaf, name, err)
			}
		}
		if _, _, err := admission.SplitPath(leaf); err == nil {
			t.Errorf("%s is taken for a file", leaf)
		}
	}
}

func TestHistoryNeedsOnlyWholeFiles(t *testing.T) {
	r := admission.Check(synthetic.Table{Columns: object{"latency_ms": -1.0}}.Files()).AsHistory()
	if r.Findings.Refuses() || ruleNames(r.Findings) != "latency" || r.Facts.Fingerprint != r.Main().SHA256 {
		t.Errorf("bad rows: findings %v, facts %+v", r.Findings, r.Facts)
	}
	r = admission.Check(synthetic.Table{Sidecar: object{"parquet_sha256": "00"}}.Files()).AsHistory()
	if !r.Findings.Refuses() {
		t.Error("a table that is not its sidecar's is admitted")
	}
}

func TestARefusalTakesTheFirstAdvice(t *testing.T) {
	plain := admission.Problem("file", "a", "it is missing")
	hinted := plain
	hinted.Hint = "put it back"
	byLedger := admission.LedgerFinding("b", fault.Refused.Errorf("no").WithCode("synthetic"))
	for name, c := range map[string]struct {
		findings   admission.Findings
		hint, code string
	}{
		"none":       {findings: admission.Findings{plain}, hint: "correct the files and try again"},
		"a hint":     {findings: admission.Findings{plain, hinted, byLedger}, hint: "put it back"},
		"the ledger": {findings: admission.Findings{plain, byLedger, hinted}, code: "synthetic"},
	} {
		if got := fault.From(c.findings.Err(), fault.Refused); got.Hint != c.hint || string(got.Code) != c.code {
			t.Errorf("%s: hint %q, code %q", name, got.Hint, got.Code)
		}
	}
}
