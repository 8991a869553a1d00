package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// DecodeYAML reads a file that holds one YAML document into target, and refuses keys that target has no field for.
func DecodeYAML(saved []byte, target any) error {
	text, err := Text(saved)
	if err != nil {
		return err
	}
	if err := checkYAMLSize(text); err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err = decoder.Decode(target)
	if errors.Is(err, io.EOF) {
		return errors.New("it is empty")
	}
	if err != nil {
		return rewordYAML(err)
	}
	return checkNoMoreYAML(decoder)
}

// checkNoMoreYAML allows empty documents, such as a last "---" leaves.
func checkNoMoreYAML(decoder *yaml.Decoder) error {
	for {
		var more any
		err := decoder.Decode(&more)
		switch {
		case more != nil:
			return errors.New(`a second YAML document follows the first, after "---"`)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return rewordYAML(err)
		}
	}
}

// rewordYAML puts the library's messages, which speak of Go types and of tokens, in the terms of the file.
func rewordYAML(err error) error {
	if mistakes, ok := errors.AsType[*yaml.TypeError](err); ok {
		unknownField := regexp.MustCompile(`field (.*) not found in type \S+`)
		wrongType := regexp.MustCompile(`cannot unmarshal !!(.*) into \S.*`)
		message := unknownField.ReplaceAllString(mistakes.Errors[0], `unknown key "$1" (keys are in lower case)`)
		return errors.New(wrongType.ReplaceAllString(message, "a $1 does not belong here"))
	}
	plainer := strings.NewReplacer(
		"yaml: ", "",
		"character that cannot start any token", "a tab, ` or @ at the start of a line or a value; indent with spaces",
	)
	return errors.New("not valid YAML: " + plainer.Replace(err.Error()))
}

// FromYAML turns what DecodeYAML puts in an untyped target into the values of an Object.
func FromYAML(value any) any {
	object := Object{}
	switch value := value.(type) {
	case int:
		return int64(value)
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Sprint(value)
		}
		return value
	case uint64:
		return float64(value)
	case time.Time:
		return strings.TrimSuffix(value.Format(time.RFC3339Nano), "T00:00:00Z")
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = FromYAML(item)
		}
		return list
	case map[string]any:
		for key, item := range value {
			object[key] = FromYAML(item)
		}
	case map[any]any:
		for key, item := range value {
			object[fmt.Sprint(FromYAML(key))] = FromYAML(item)
		}
	default:
		return value
	}
	return object
}
