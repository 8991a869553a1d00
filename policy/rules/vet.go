package rules

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"

	"example.com/fpm/events"
	"example.com/fpm/internal/expression"
)

var stages = []Stage{Table, Rows, Record, Checkout}

// reach lists the stages that see a stage's variables: Rows and Record build on Table, and Checkout on Record.
var reach = map[Stage][]Stage{Table: stages, Rows: {Rows}, Record: {Record, Checkout}, Checkout: {Checkout}}

// given lists the variables that each stage adds.
var given = map[Stage][]string{
	Table:    {"identity", "table", "sidecar", "evidence", "attestation"},
	Rows:     {"row"},
	Record:   {"record", "tier"},
	Checkout: {"manifest", "measurement_manifest", "catalog_record", "index_row", "listing"},
}

// Load reads a policy from outside, and finds every mistake that can be found without a table.
func Load(source []byte) (*Policy, error) {
	if len(source) > events.MaxPolicy {
		return nil, fmt.Errorf("it has %d bytes, and the limit for a policy is %d", len(source), events.MaxPolicy)
	}
	p, err := Parse(source)
	if err != nil {
		return nil, err
	}
	v := &vetter{scopes: map[Stage]expression.Scope{}, taken: map[string]bool{}}
	v.header(p)
	v.names(p)
	v.rules(p)
	v.expression(Table, "slot", p.Slot, false)
	v.fields(Table, "record", p.Record)
	v.fields(Record, "listing", p.Listing)
	v.fields(Table, "prepare.names", p.Prepare.Names)
	v.fields(Table, "prepare.derive", p.Prepare.Derive)
	for i, claim := range p.Prepare.Claims {
		if claim.Field == "" || claim.Asks == "" {
			v.refuse(`prepare.claims: entry %d needs "field" and "asks"`, i+1)
		}
		v.expression(Table, "claim "+claim.Field, claim.When, true)
	}
	return p, errors.Join(v.mistakes...)
}

// vetter gathers the mistakes of one policy.
type vetter struct {
	taken    map[string]bool // the names of variables, at any stage
	scopes   map[Stage]expression.Scope
	mistakes []error
}

func (v *vetter) refuse(format string, args ...any) {
	v.mistakes = append(v.mistakes, fmt.Errorf(format, args...))
}

func (v *vetter) header(p *Policy) {
	if !events.IsPolicyName(p.Name) {
		v.refuse(`name: it is %q, and must be 1 to 64 lower-case letters, digits, ".", "_" or "-"`, p.Name)
	}
	patterns := slices.Concat(p.Governs.Models, p.Governs.ImportPolicies)
	if len(patterns) == 0 {
		v.refuse(`governs: it needs "models" or "import_policies"; models: ["*"] is every table`)
	}
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || strings.TrimSpace(pattern) == "" {
			v.refuse("governs: %q is not a pattern", pattern)
		}
	}
}

// names gives each variable to the stages that can work it out. A definition sees only those above it, so none is
// circular.
func (v *vetter) names(p *Policy) {
	for stage, names := range given {
		for _, name := range names {
			v.declare(stage, "", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Constants)) {
		v.declare(Table, "constants", name)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Documents)) {
		v.declare(Table, "documents", name)
	}
	for _, let := range p.Let {
		v.expression(Checkout, "let "+let.Name, let.Expression, false)
		v.declare(v.firstStage(let.Expression), "let", let.Name)
	}
}

// firstStage is the earliest stage that has all that a definition needs. A faulty definition gets the first of all,
// so that its uses are not reported too.
func (v *vetter) firstStage(e *Expression) Stage {
	for _, stage := range []Stage{Table, Record, Checkout} {
		if v.scopes[stage].Vet(e.source, false) == nil {
			return stage
		}
	}
	return Table
}

// declare gives a variable to a stage, and to those that build on it.
func (v *vetter) declare(from Stage, section, name string) {
	if v.taken[name] || !isVariableName(name) {
		v.refuse("%s: the name %q is taken, or is not letters, digits and underscores", section, name)
		return
	}
	v.taken[name] = true
	for _, stage := range reach[from] {
		if v.scopes[stage] == nil {
			v.scopes[stage] = expression.Scope{}
		}
		v.scopes[stage][name] = cel.DynType
	}
}

var identifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w*$`) })

// isVariableName also asks CEL, which has reserved words.
func isVariableName(name string) bool {
	return identifier().MatchString(name) && expression.Scope{name: cel.DynType}.Vet(name, false) == nil
}

func (v *vetter) rules(p *Policy) {
	named := map[string]bool{}
	for _, stage := range slices.Sorted(maps.Keys(p.Rules)) {
		if !slices.Contains(stages, stage) {
			v.refuse("rules: unknown stage %q; the stages are %v", stage, stages)
			continue
		}
		for i, rule := range p.Rules[stage] {
			what := "rule " + cmp.Or(rule.Name, fmt.Sprintf("%d of rules.%s", i+1, stage))
			switch {
			case rule.Name == "" || named[rule.Name] || rule.Message == "":
				v.refuse("%s: each rule needs a name of its own, and a message", what)
			case rule.severity() != events.Error && rule.severity() != events.Warning:
				v.refuse("%s: the severity is %q, and must be error or warning", what, rule.Severity)
			case rule.Require == nil && rule.Expect == nil && rule.OneOf == nil:
				v.refuse(`%s: it needs "require", "expect" or "one_of"`, what)
			}
			named[rule.Name] = true
			v.expression(stage, what, rule.When, true)
			v.expression(stage, what, rule.Require, true)
			if rule.At != "" {
				v.place(stage, what, rule.At)
			}
			for _, field := range slices.Concat(rule.Expect, rule.OneOf) {
				v.place(stage, fmt.Sprintf("line %d: %s", field.line, what), field.Name)
				v.expression(stage, what, field.Expression, false)
			}
		}
	}
}

func (v *vetter) place(stage Stage, what, place string) {
	if variable, _, _ := strings.Cut(place, "."); v.scopes[stage][variable] == nil {
		v.refuse("%s: %q must start with a variable of the %s stage, as sidecar.admission does", what, place, stage)
	}
}

func (v *vetter) fields(stage Stage, section string, fields Fields) {
	for _, field := range fields {
		v.expression(stage, section+"."+field.Name, field.Expression, false)
	}
}

func (v *vetter) expression(stage Stage, what string, e *Expression, wantBool bool) {
	if e == nil {
		return
	}
	if err := v.scopes[stage].Vet(e.source, wantBool); err != nil {
		v.refuse("line %d: %s: %v", e.line, what, err)
		return
	}
	if _, err := e.program(); err != nil {
		v.refuse("line %d: %s: %v", e.line, what, err)
	}
}
