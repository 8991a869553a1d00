package document

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Limits of one YAML file. The library takes hundreds of bytes for a value, compares each key of a mapping with every
// other, and writes a message for each pair that is equal.
const (
	maxYAMLValues = 150_000 // with aliases expanded
	maxYAMLKeys   = 10_000  // of one mapping
	// smallYAML is so few marks that none of this matters, and the file need not be parsed twice.
	smallYAML = 200
)

var errTooMuchYAML = fmt.Errorf("it has over %d values, which is the limit for YAML", maxYAMLValues)

// checkYAMLSize leaves errors of syntax to the decoder, which stops at them as early as this does.
func checkYAMLSize(text []byte) error {
	// Nearly every value follows a mark of its own, so counting marks bounds the values before anything is parsed.
	marks := 0
	for _, mark := range []string{",", ":", "[", "{", "?", "- ", "-\n", "-\r", "-\t"} {
		marks += bytes.Count(text, []byte(mark))
	}
	if marks > maxYAMLValues {
		return errTooMuchYAML
	}
	if marks <= smallYAML && !bytes.Contains(text, []byte("*")) {
		return nil
	}
	var counter yamlCounter
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var root yaml.Node
		if decoder.Decode(&root) != nil {
			return nil //nolint:nilerr // the end, or an error of syntax
		}
		if err := counter.count(&root, 0); err != nil {
			return err
		}
	}
}

// yamlCounter is the number of values so far.
type yamlCounter int

func (c *yamlCounter) count(node *yaml.Node, depth int) error {
	*c++
	switch {
	case *c > maxYAMLValues:
		return errTooMuchYAML
	case depth > MaxDepth:
		return fmt.Errorf("line %d: values nest deeper than the limit of %d", node.Line, MaxDepth)
	case node.Kind == yaml.AliasNode:
		return c.count(node.Alias, depth+1)
	case node.Kind == yaml.MappingNode:
		if err := checkKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := c.count(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func checkKeys(mapping *yaml.Node) error {
	if len(mapping.Content) > 2*maxYAMLKeys {
		return fmt.Errorf("line %d: the mapping has over %d keys, which is the limit", mapping.Line, maxYAMLKeys)
	}
	type key struct {
		kind yaml.Kind
		text string
	}
	lines := map[key]int{}
	for i := 0; i < len(mapping.Content); i += 2 {
		node := mapping.Content[i]
		current := key{kind: node.Kind, text: node.Value}
		if earlier, repeated := lines[current]; repeated {
			return fmt.Errorf("line %d: %.100q is given twice, and already defined at line %d", node.Line, node.Value, earlier)
		}
		lines[current] = node.Line
	}
	return nil
}
