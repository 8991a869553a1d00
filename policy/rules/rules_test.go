package rules_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/rules"
)

const head = "name: test\ngoverns: {models: ['*']}\n"

func TestBuiltinsLoad(t *testing.T) {
	for _, name := range rules.BuiltinNames() {
		if p, err := rules.Load(rules.Builtin(name).Source); err != nil || p.Name != name {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	rule := func(body string) string { return head + "rules:\n  table:\n    - {name: r, message: m, " + body + "}" }
	for source, want := range map[string]string{
		"":                                  "empty",
		"name: test":                        "governs",
		"Name: test":                        `line 1: unknown key "Name"`,
		"name: A B\ngoverns: {models: [x]}": "name: it is",
		head + "name: again":                "already defined",
		head + "---\nname: second":          "second YAML document",
		head + "rules: {tabel: []}":         `unknown stage "tabel"`,
		head + "withdrawn: {abc: why}":      "not a digest",
		head + "constants: {sidecar: 1}":    `"sidecar" is taken`,
		head + "let: {a: b, b: a}":          "undeclared reference to 'b'",
		head + "let: {a: 1, a: 2}":          "given twice",
		rule("requires: true"):              `unknown key "requires"`,
		rule("hint: h"):                     `it needs "require"`,
		rule("require: "):                   `it needs "require"`,
		rule(`require: "'a'.replace('a', 'b') == 'b'"`):         "does not offer",
		rule("require: 1 + 1"):                                  "where true or false is needed",
		rule("require: [1]"):                                    "in quotes",
		rule("require: !true "):                                 "in quotes",
		rule("require: record.tp == 1"):                         "undeclared reference to 'record'",
		rule("require: true, severity: bad"):                    "error or warning",
		rule("expect: {sidcar.x: 1}"):                           "must start with a variable",
		rule(`require: "'a'.matches('(')"`):                     "regexp",
		"let: {late: record.tp}\n" + rule("require: late == 1"): "undeclared reference to 'late'",
	} {
		if _, err := rules.Load([]byte(source)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\ngot %v, want %s", source, err, want)
		}
	}
}

func judge(source string, table synthetic.Table) admission.Findings {
	p := synthetic.Must(rules.Load([]byte(source)))
	return admission.Check(table.Files()).Under(admission.Policies{All: []*rules.Policy{p}}).Findings
}

func TestVerdicts(t *testing.T) {
	table := synthetic.Table{
		Columns: document.Object{"latency_ms": synthetic.At(6, 900.0), "note": synthetic.PerRow(func(row int, _ any) any { return []any{"a", "b", nil}[row%3] })},
		Sidecar: document.Object{"flag": int64(1), "nested": document.Object{"a": int64(1), "b": "x"}},
	}
	const constants = "constants: {day: 2027-01-31, by_size: {1: one}, want: {a: 1.0}}\nlet: {broken: sidecar.absent}\n"
	shared := "[[1]]" + strings.Repeat(".map(x, [x, x])", 40)
	for _, c := range []struct{ stage, rule, want string }{
		{"table", "expect: {sidecar.flag: true}", "metadata.json: flag: it is 1, and must be true: m [policy test: r]"},
		{"table", "expect: {sidecar.absent: null, sidecar.nested.*: want}", ""},
		{"table", "expect: {sidecar.nested: want}", `nested.b: it is "x", and must be absent`},
		{"table", "expect: {sidecar.FLAG: 1}", `"flag" is spelt differently`},
		{"table", "one_of: {identity.tp: '[2, 4]'}", "parquet: tp: it is 1, and must be one of [2,4]"},
		{"table", `require: "day == '2027-01-31' && by_size['1'] == 'one' && sum([1, 2]) == 3 && table.phase_rows.decode == 30"`, ""},
		{"table", "require: sidecar.absent == 1", "absent is missing: m"},
		{"table", "when: false, require: false", ""},
		{"table", "when: broken, require: true", "cannot be worked out (broken: no such key: absent)"},
		{"table", `require: "lists.range(3000).all(a, lists.range(3000).all(b, a + b >= 0))"`, "cost limit"},
		{"rows", "require: row.latency_ms < 500, at: row.latency_ms", "row 7: latency_ms: it is 900: m"},
		{"rows", `require: "row.?note.orValue('') != 'b'"`, "row 2: m (and in 19 more rows)"},
		{"rows", `require: "row['no' + 'te'] != null"`, "row 3: m (and in 19 more rows)"},
		{"rows", `require: "lists.range(50).all(i, lists.range(10000).size() > row.latency_ms)"`, "used up its cost limit"},
		{"table", `require: "` + shared + ` == ` + shared + `"`, "cost limit"},
		{"table", `expect: {sidecar.flag: "` + shared + `"}`, "cost limit"},
		{"table", `require: "lists.range(10000).map(i, i + 1).size() == 10000"`, ""},
	} {
		findings := judge(head+constants+"rules: {"+c.stage+": [{name: r, message: m, "+c.rule+"}]}", table)
		findings = slices.DeleteFunc(findings, func(f events.Finding) bool { return f.Rule == "spike" })
		if err := findings.Err(); (c.want == "") != (err == nil) || (err != nil && (len(findings) != 1 || !strings.Contains(err.Error(), c.want))) {
			t.Errorf("%s\ngot %v, want %q", c.rule, findings, c.want)
		}
	}
}

func TestAPolicyOfManyDefinitions(t *testing.T) {
	const count = 5000
	var source strings.Builder
	source.WriteString(head + "let:\n  v0: 0\n")
	for i := range count {
		fmt.Fprintf(&source, "  v%d: v%d + 1\n", i+1, i)
	}
	fmt.Fprintf(&source, "rules: {table: [{name: r, message: m, require: v%d == %[1]d}]}", count)
	if err := judge(source.String(), synthetic.Table{}).Err(); err != nil {
		t.Error(err)
	}
}

func TestARunEndsWhenItIsToldTo(t *testing.T) {
	source := head + `rules: {table: [{name: r, message: m, require: "lists.range(10000).all(i, i >= 0)"}]}`
	run := synthetic.Must(rules.Load([]byte(source))).Begin()
	run.While(func() error { return context.Canceled })
	verdict := run.Check(rules.Table)
	if len(verdict.Undecided) != 1 || !strings.Contains(verdict.Undecided[0].Message, context.Canceled.Error()) {
		t.Errorf("got %+v", verdict)
	}
}

func TestAPolicyAsWindowsSavesIt(t *testing.T) {
	source := head + "rules:\n  table:\n    - name: r\n      severity: Warning\n      require: >-\n        identity.tp\n        == 2\n      message: m\n"
	findings := judge("\ufeff"+strings.ReplaceAll(source, "\n", "\r\n"), synthetic.Table{})
	if len(findings) != 1 || findings.Refuses() {
		t.Error(findings)
	}
}
