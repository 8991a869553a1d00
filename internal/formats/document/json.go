package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Limits of one JSON document.
const (
	MaxSize  = 64 << 20
	MaxDepth = 100
)

// Object is a JSON object. Its values are nil, bool, string, int64, float64, []any and Object.
type Object = map[string]any

// ParseObject reads a document that must be one JSON object.
// It refuses duplicate keys, on which readers disagree, and keeps whole numbers apart from other numbers.
func ParseObject(saved []byte) (Object, error) {
	text, err := boundedText(saved)
	if err != nil {
		return nil, err
	}
	p, err := newParser(text, new(budget))
	if err != nil {
		return nil, err
	}
	value, err := p.value()
	if err != nil {
		return nil, explain(err, text, p.InputOffset(), 0)
	}
	if _, err := p.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, explain(errors.New("more text follows the first JSON value"), text, p.InputOffset(), 0)
	}
	object, ok := value.(Object)
	if !ok {
		return nil, errors.New("it must hold a JSON object, in { }")
	}
	return object, nil
}

func boundedText(saved []byte) ([]byte, error) {
	if len(saved) > MaxSize {
		return nil, fmt.Errorf("it has %d bytes, and the limit for JSON is %d", len(saved), MaxSize)
	}
	return Text(saved)
}

func explain(err error, text []byte, offset int64, linesBefore int) error {
	if errors.Is(err, io.EOF) {
		return errors.New("it is empty")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = syntax.ByteOffset, syntax.Err
	}
	line := linesBefore + 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n"))
	return fmt.Errorf("not valid JSON at line %d: %w", line, err)
}

// parser reads the JSON value with which a text starts.
type parser struct {
	*jsontext.Decoder
	sizes map[int64]int // see budget.spend
}

func newParser(text []byte, spent *budget) (parser, error) {
	sizes, err := spent.spend(text)
	if err != nil {
		return parser{}, err
	}
	// The decoder would keep a second copy of every key to find duplicates, which the object itself shows.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	return parser{Decoder: decoder, sizes: sizes}, nil
}

func (p parser) value() (any, error) {
	token, err := p.ReadToken()
	if err != nil {
		return nil, err
	}
	if p.StackDepth() > MaxDepth {
		return nil, fmt.Errorf("values nest deeper than the limit of %d", MaxDepth)
	}
	switch token.Kind() {
	case '{':
		return p.members()
	case '[':
		return p.items()
	case '"':
		return token.String(), nil
	case '0':
		return parseNumber(token.String())
	case 't', 'f':
		return token.Bool(), nil
	}
	return nil, nil
}

func (p parser) items() ([]any, error) {
	list := make([]any, 0, p.sizes[p.InputOffset()])
	for p.PeekKind() != ']' {
		item, err := p.value()
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := p.ReadToken()
	return list, err
}

func (p parser) members() (Object, error) {
	object := make(Object, p.sizes[p.InputOffset()])
	for {
		token, err := p.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		name := token.String()
		if _, repeated := object[name]; repeated {
			return nil, fmt.Errorf("duplicate key %.200q", name)
		}
		if object[name], err = p.value(); err != nil {
			return nil, err
		}
	}
}

func parseNumber(text string) (any, error) {
	const exactBelow = 1 << 53 // a float64 holds every whole number up to here
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
		return integer, nil
	}
	number, _ := strconv.ParseFloat(text, 64)
	if math.IsInf(number, 0) {
		return nil, fmt.Errorf("the number %.40s is too large", text)
	}
	if number == math.Trunc(number) && math.Abs(number) < exactBelow {
		return int64(number), nil // 7.0, as a spreadsheet or a float column writes 7
	}
	return number, nil
}

// Format writes an object as indented JSON with sorted keys: the same bytes for the same value.
func Format(object Object) []byte {
	// With these options, every value of an Object has a form.
	text, _ := json.Marshal(object, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	return append(text, '\n')
}
