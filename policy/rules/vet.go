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

	"cel.dev/cel-go/cel"

	"example.com/fpm/events"
	"example.com/fpm/internal/expression"
)

var stages = []Stage{Table, Rows, Record, Checkout}

// given lists the variables that each stage adds. Rows and Record build on Table, and Checkout on Record.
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
	v := &vetter{scopes: map[Stage]expression.Scope{}}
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

type vetter struct {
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

// names gives each variable to the stages that can work it out. A definition sees only those above it, so none is circular.
func (v *vetter) names(p *Policy) {
	reach := map[Stage][]Stage{Table: stages, Rows: {Rows}, Record: {Record, Checkout}, Checkout: {Checkout}}
	taken, isName := map[string]bool{}, regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString
	declare := func(from Stage, section, name string) {
		if taken[name] || !isName(name) || (expression.Scope{name: cel.DynType}).Vet(name, false) != nil {
			v.refuse("%s: the name %q is taken, or is not letters, digits and underscores", section, name)
			return
		}
		taken[name] = true
		for _, stage := range reach[from] {
			if v.scopes[stage] == nil {
				v.scopes[stage] = expression.Scope{}
			}
			v.scopes[stage][name] = cel.DynType
		}
	}
	for stage, names := range given {
		for _, name := range names {
			declare(stage, "", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Constants)) {
		declare(Table, "constants", name)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Documents)) {
		declare(Table, "documents", name)
	}
	for _, let := range p.Let {
		v.expression(Checkout, "let "+let.Name, let.Expression, false)
		from := Table
		if v.scopes[Table].Vet(let.source, false) != nil && v.scopes[Checkout].Vet(let.source, false) == nil {
			if from = Record; v.scopes[Record].Vet(let.source, false) != nil {
				from = Checkout
			}
		}
		declare(from, "let", let.Name)
	}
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
	err := v.scopes[stage].Vet(e.source, wantBool)
	if err == nil {
		_, err = e.program()
	}
	if err != nil {
		v.refuse("line %d: %s: %v", e.line, what, err)
	}
}
