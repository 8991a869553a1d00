package document

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

// ParseStream reads the JSON that a tool has printed: one or more objects or lists of them, each starting on a new
// line, perhaps among log lines. The objects of a list come back one by one. Python's bare Infinity and NaN become text.
func ParseStream(saved []byte) (values []any, _ error) {
	text, err := boundedText(saved)
	if err != nil {
		return nil, err
	}
	if bytes.Contains(text, []byte("Infinity")) || bytes.Contains(text, []byte("NaN")) {
		text = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|-?Infinity|NaN`).ReplaceAllFunc(text, func(token []byte) []byte {
			if token[0] == '"' {
				return token
			}
			return fmt.Appendf(nil, "%q", token)
		})
	}
	for offset := 0; offset < len(text); {
		rest := bytes.TrimLeft(text[offset:], " \t\r\n")
		offset = len(text) - len(rest)
		if inner, isList := bytes.CutPrefix(rest, []byte("[")); !bytes.HasPrefix(rest, []byte("{")) && (!isList || !bytes.HasPrefix(bytes.TrimLeft(inner, " \t\r\n"), []byte("{"))) {
			line, _, _ := bytes.Cut(rest, []byte("\n"))
			offset += len(line) + 1
			continue
		}
		decoder := jsontext.NewDecoder(bytes.NewBuffer(rest))
		value, err := parseValue(decoder)
		if err != nil {
			return nil, explain(err, rest, decoder.InputOffset(), bytes.Count(text[:offset], []byte("\n")))
		}
		if list, isList := value.([]any); isList {
			values = append(values, list...)
		} else {
			values = append(values, value)
		}
		offset += int(decoder.InputOffset())
	}
	return values, nil
}
