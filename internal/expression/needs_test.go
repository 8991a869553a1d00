package expression_test

import (
	"fmt"
	"testing"

	"example.com/fpm/internal/expression"
)

// MissingKey depends on CEL's wording, so this must pass before CEL is upgraded.
func TestMissingKey(t *testing.T) {
	for source, want := range map[string]string{
		`small.absent`:            "absent",
		`small["absent"].deeper`:  "absent",
		`{"a": 1}["b"] > 0`:       "b",
		`[small].all(s, s.z > 0)`: "z",
		`small.c[5]`:              "",
		`1 / (small.a - 1)`:       "",
		`small.a`:                 "",
	} {
		_, err := run(source, &expression.Budget{Left: expression.MaxSteps})
		key, lacks := expression.MissingKey(err)
		if lacks != (want != "") || (lacks && key != want) {
			t.Errorf("%s gives %q, %v from the error %v; want %q", source, key, lacks, err, want)
		}
	}
}

func TestDemandsAreOnlyWhatTheTopLevelNeeds(t *testing.T) {
	for source, want := range map[string]string{
		`a.b == "x" && (c && d == "y")`: "map[a.b:x c:true d:y] true",
		`a == "x" && b > 1`:             "map[a:x] false",
		`a == "x" && a == "y"`:          "map[a:x] false",
		`a == "x" || b`:                 "map[] false",
		`a == 1 && !b && has(c.d)`:      "map[] false",
	} {
		program, err := expression.Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(program.Demands()); got != want {
			t.Errorf("%s demands %s, want %s", source, got, want)
		}
	}
}

func TestFieldsOfAVariable(t *testing.T) {
	for source, want := range map[string]string{
		`row.a > other.b && row.?c.hasValue()`: "[a c] false",
		`row.a > 0 && "b" in row`:              "[a] true",
	} {
		program, err := expression.Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(program.Fields("row")); got != want {
			t.Errorf("%s uses %s, want %s", source, got, want)
		}
	}
}
