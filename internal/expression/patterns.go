package expression

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// The steps of a regular expression. A short one can take seconds to parse, or compile to millions of instructions.
const (
	stepsPerPatternByte  = 16
	stepsPerUnicodeClass = 5_000   // \pL has hundreds of ranges
	stepsPerFoldedRange  = 200_000 // (?i) visits every character of a range
	stepsPerInstruction  = 32
	instructionsRun      = 4 // by one step of a match, on one byte
)

// pattern is a compiled regular expression.
type pattern struct {
	*regexp.Regexp
	instructions int64
}

func priceParse(source string) int64 {
	count := func(text string) int64 { return int64(strings.Count(source, text)) }
	steps := int64(len(source))*stepsPerPatternByte + (count(`\p`)+count(`\P`))*stepsPerUnicodeClass
	beyondASCII := utf8.RuneCountInString(source) < len(source) || count(`\x{`) > 0
	if beyondASCII && count("(?") > 0 {
		steps += count("-") * stepsPerFoldedRange
	}
	return steps
}

// instructions estimates the length of the program that a pattern compiles to.
func instructions(parsed *syntax.Regexp) int64 {
	count := int64(1)
	if parsed.Op == syntax.OpLiteral {
		count = int64(len(parsed.Rune))
	}
	for _, part := range parsed.Sub {
		count += instructions(part)
	}
	if parsed.Op == syntax.OpRepeat {
		count *= int64(max(1, parsed.Min, parsed.Max))
	}
	return min(count, tooMany)
}

// compilePattern pays before each stage, and for each pattern only once.
func (b *Budget) compilePattern(source string) (*pattern, error) {
	if known := b.patterns[source]; known != nil {
		return known, b.spend(int64(len(source)) / bytesCompared)
	}
	if err := b.spend(priceParse(source)); err != nil {
		return nil, err
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &pattern{instructions: instructions(parsed)}
	if err := b.spend(p.instructions * stepsPerInstruction); err != nil {
		return nil, err
	}
	p.Regexp, err = regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	b.keepPattern(source, p)
	return p, nil
}

// keepPattern bounds the memory of a long-lived budget by starting afresh.
func (b *Budget) keepPattern(source string, p *pattern) {
	b.patternSteps += priceParse(source) + p.instructions*stepsPerInstruction
	if b.patterns == nil || b.patternSteps > MaxSteps {
		b.patterns, b.patternSteps = map[string]*pattern{}, 0
	}
	b.patterns[source] = p
}

// matches is text.matches(pattern). known is the pattern if the expression spells it out.
func (e *evaluation) matches(args []ref.Val, known *pattern) ref.Val {
	text, isText := args[0].(types.String)
	source, isPattern := args[1].(types.String)
	if !isText || !isPattern {
		return types.NoSuchOverloadErr()
	}
	p := known
	if p == nil {
		var err error
		p, err = e.budget.compilePattern(string(source))
		if _, isMistake := errors.AsType[*syntax.Error](err); isMistake {
			return types.WrapErr(err)
		}
		e.stopOn(err)
	}
	e.stopOn(e.budget.spend((1 + textLength(text)) * p.instructions / instructionsRun))
	return types.Bool(p.MatchString(string(text)))
}
