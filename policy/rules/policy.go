// Package rules is the language of admission policies: YAML files with constants and CEL expressions.
// It knows documents and their fields, and nothing of any model. docs/policies.md is the reference.
package rules

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.yaml.in/yaml/v3"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/expression"
	"example.com/fpm/internal/formats/document"
)

// Policy is a parsed policy file. Many goroutines may use it.
type Policy struct {
	Source []byte        `yaml:"-"`
	SHA256 digest.Digest `yaml:"-"`

	Name        string `yaml:"name"`
	Description string `yaml:"description"`
	Governs     struct {
		Models         []string `yaml:"models"`
		ImportPolicies []string `yaml:"import_policies"`
	} `yaml:"governs"`
	Constants map[string]any    `yaml:"constants"`
	Documents map[string]string `yaml:"documents"` // a variable's name, and the role of the evidence file that it holds
	Let       Fields            `yaml:"let"`
	Slot      *Expression       `yaml:"slot"`
	Rules     map[Stage][]Rule  `yaml:"rules"`
	Record    Fields            `yaml:"record"`
	Listing   Fields            `yaml:"listing"`
	Prepare   struct {
		Names  Fields  `yaml:"names"`
		Derive Fields  `yaml:"derive"`
		Claims []Claim `yaml:"claims"`
	} `yaml:"prepare"`
	Withdrawn map[string]string `yaml:"withdrawn"`

	withdrawn map[digest.Digest]string
	lets      map[string]*Expression // Let by name
	warming   sync.Once
}

// Stage says when a rule runs, and so which variables it has.
type Stage string

// The stages.
const (
	Table    Stage = "table"
	Rows     Stage = "rows"
	Record   Stage = "record"
	Checkout Stage = "checkout"
)

// Rule is one named check. It has one or more of Require, Expect and OneOf.
type Rule struct {
	Name     string          `yaml:"name"`
	Severity events.Severity `yaml:"severity"`
	Message  string          `yaml:"message"`
	Hint     string          `yaml:"hint"`
	When     *Expression     `yaml:"when"`
	Require  *Expression     `yaml:"require"`
	At       string          `yaml:"at"` // the field that a failed Require is about
	Expect   Fields          `yaml:"expect"`
	OneOf    Fields          `yaml:"one_of"`
}

// parts lists the rule's expressions, which may be nil, each with the place that it is about.
func (rule *Rule) parts() Fields {
	return slices.Concat(rule.Expect, rule.OneOf, Fields{{Name: rule.At, Expression: rule.When}, {Expression: rule.Require}})
}

// Claim is a field of the sidecar that only the lab can know.
type Claim struct {
	Field string      `yaml:"field"`
	Asks  string      `yaml:"asks"`
	When  *Expression `yaml:"when"`
}

// scalarTags are what YAML takes an expression for, when it leaves the text as it was written.
var scalarTags = []string{"!!str", "!!bool", "!!int", "!!float", "!!null"}

// Expression is CEL. It is compiled on first use, since most commands need few of a policy's expressions.
type Expression struct {
	source  string
	line    int
	program func() (*expression.Program, error)
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (e *Expression) UnmarshalYAML(node *yaml.Node) error {
	if node.Alias != nil {
		node = node.Alias
	}
	if node.Kind != yaml.ScalarNode || !slices.Contains(scalarTags, node.ShortTag()) {
		return mistake(node, `put this expression in quotes: YAML gives a meaning to a leading "[", "{" or "!", and to ": "`)
	}
	e.source = node.Value
	e.line = node.Line
	if node.ShortTag() == "!!bool" {
		e.source = strings.ToLower(e.source)
	}
	e.program = sync.OnceValues(func() (*expression.Program, error) { return expression.Compile(e.source) })
	return nil
}

// Fields is a YAML mapping from names to expressions, in the file's order.
type Fields []Field

// Field is one entry of Fields.
type Field struct {
	Name string
	*Expression
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (f *Fields) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return mistake(node, "lines of the form NAME: EXPRESSION belong here")
	}
	for pair := range slices.Chunk(node.Content, 2) {
		field := Field{Name: pair[0].Value, Expression: &Expression{}}
		if err := field.UnmarshalYAML(pair[1]); err != nil {
			return err
		}
		*f = append(*f, field)
	}
	return nil
}

// Has reports whether a field has this name.
func (f Fields) Has(name string) bool {
	return slices.ContainsFunc(f, func(field Field) bool { return field.Name == name })
}

func mistake(node *yaml.Node, message string) error {
	return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: %s", node.Line, message)}}
}

const maxParsed = 256

// parsed lets a client and the service in its process, and each of many submissions, share one compiled policy.
var parsed, _ = lru.New[digest.Digest, *Policy](maxParsed)

// Parse reads a policy that has passed Vet before, such as one in a log.
func Parse(source []byte) (*Policy, error) {
	p := &Policy{Source: source, SHA256: digest.Of(source), withdrawn: map[digest.Digest]string{}}
	if known, found := parsed.Get(p.SHA256); found {
		return known, nil
	}
	go expression.Warm()
	if err := document.DecodeYAML(source, p); err != nil {
		return nil, err
	}
	p.Constants = document.FromYAML(p.Constants).(document.Object)
	p.lets = map[string]*Expression{}
	for _, let := range p.Let {
		p.lets[let.Name] = let.Expression
	}
	for text, reason := range p.Withdrawn {
		table, err := digest.Parse(text)
		if err != nil {
			return nil, errors.New("withdrawn: " + err.Error())
		}
		p.withdrawn[table] = reason
	}
	parsed.Add(p.SHA256, p)
	return p, nil
}

// warm compiles, in the background, the rules that every submission meets. It starts at the end, since the first run
// compiles them from the start as it needs them.
func (p *Policy) warm() {
	for _, rule := range slices.Backward(slices.Concat(p.Rules[Table], p.Rules[Rows])) {
		for _, field := range rule.parts() {
			if field.Expression != nil {
				_, _ = field.program()
			}
		}
	}
}

// Selects reports whether the policy governs a table that goes by any of these models, or has this import policy.
func (p *Policy) Selects(models []string, importPolicy string) bool {
	return matchesAny(p.Governs.ImportPolicies, importPolicy) ||
		slices.ContainsFunc(models, func(model string) bool { return matchesAny(p.Governs.Models, model) })
}

// matchesAny ignores letter case and outer spaces, and lets "*" cover a slash.
func matchesAny(patterns []string, text string) bool {
	fold := func(s string) string { return strings.ReplaceAll(events.FoldCase(strings.TrimSpace(s)), "/", "\x00") }
	return text != "" && slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(fold(pattern), fold(text))
		return matched
	})
}

// Withdrawal returns why the policy keeps a digest out, if it does.
func (p *Policy) Withdrawal(table digest.Digest) (reason string, withdrawn bool) {
	reason, withdrawn = p.withdrawn[table]
	return reason, withdrawn
}
