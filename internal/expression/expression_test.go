package expression_test

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"cel.dev/cel-go/cel"

	"example.com/fpm/internal/expression"
)

// given is synthetic. Its large values stand for what a lab can put in a sidecar.
var given = map[string]any{
	"text":    strings.Repeat("a", 1<<20),
	"numbers": repeat(int64(7), 100_000),
	"small":   map[string]any{"b": int64(2), "a": int64(1), "c": []any{"x", 1.5}},
	"large":   map[string]any{"numbers": repeat(int64(7), 100_000), "name": "n"},
	"hex":     "^[0-9a-f]{64}$",
}

func repeat(item any, count int) []any {
	list := make([]any, count)
	for i := range list {
		list[i] = item
	}
	return list
}

func run(source string, budget *expression.Budget) (any, error) {
	scope := expression.Scope{}
	for name := range given {
		scope[name] = cel.DynType
	}
	if err := scope.Vet(source, false); err != nil {
		return nil, err
	}
	program, err := expression.Compile(source)
	if err != nil {
		return nil, err
	}
	result, err := budget.Eval(program, func(name string) (any, bool) {
		value, known := given[name]
		return value, known
	})
	if err != nil {
		return nil, err
	}
	return budget.Native(result)
}

func TestOrdinaryExpressionsGiveTheirValues(t *testing.T) {
	for source, want := range map[string]any{
		`[1, 2] + [3] == [1, 2, 3] && [1] != [2] && small.a == 1.0 && 2 in [1, 2] && "a" in small`: true,
		`small.map(k, k)`: []any{"a", "b", "c"},
		`small.transformMap(k, v, k != "c", v + 1)`:      map[string]any{"a": int64(2), "b": int64(3)},
		`["a"].transformMapEntry(i, v, {v: i})`:          map[string]any{"a": int64(0)},
		`[3, 1, 2].sortBy(x, -x).slice(0, 2).reverse()`:  []any{int64(2), int64(3)},
		`["a", "z"].map(k, small[?k].orValue(0))`:        []any{int64(1), int64(0)},
		`[?small.?a, ?small.?z]`:                         []any{int64(1)},
		`{?"a": small.?a, ?"z": small.?z}`:               map[string]any{"a": int64(1)},
		`small.?a.optMap(x, x + 1)`:                      int64(2),
		`small.missing == 1 || true`:                     true,
		`numbers.transformMap(i, n, n).size()`:           int64(100_000),
		`numbers.transformMapEntry(i, n, {i: n}).size()`: int64(100_000),
		`[numbers.transformMap(i, n, n)].all(m, numbers.all(n, size(m) > 0 && n in m && m != {} && m[?n].hasValue()))`: true,
		`numbers.distinct()`:                                              []any{int64(7)},
		`numbers.all(n, n > 0) && sum(numbers) == 700000`:                 true,
		`numbers.map(n, n + 1).filter(n, n == 8).size()`:                  int64(100_000),
		`numbers.all(n, large != null && large.numbers != [])`:            true,
		`numbers.all(n, pick(large, ["name"]).size() == 1)`:               true,
		`large == large && text.contains("aa") && text.indexOf("b") < 0`:  true,
		`sets.equivalent(lists.range(1000), lists.range(1000).reverse())`: true,
		`numbers.all(n, !"abc".matches(hex)) && text.matches("^a+$")`:     true,
		`"a,b".split(",").map(s, s.upperAscii())`:                         []any{"A", "B"},
		`timestamp("2027-01-01T00:00:00Z").getHours("+02:00")`:            int64(2),
		`math.greatest([1, 5, 2]) + int("3") + size("né")`:                int64(10),
		`type(small.a) == int && [[1], [2]].flatten() == [1, 2]`:          true,
	} {
		got, err := run(source, &expression.Budget{Left: expression.MaxSteps})
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %v, %v; want %v", source, got, err, want)
		}
	}
}

func TestMistakesAreStillFoundBeforeTheRun(t *testing.T) {
	for source, want := range map[string]string{
		`[[1]].map(x, x).all(y, nobody)`: "undeclared reference to 'nobody', at line 1 column 24",
		`[nobody].all(x, true)`:          "undeclared reference to 'nobody', at line 1 column 2",
		`[1, 2].all(x, x == "a")`:        "no matching overload",
		`false && text.matches("(")`:     "missing closing )",
		strings.Repeat(" ", 1<<20) + "1": "the limit is 16384",
	} {
		_, err := run(source, &expression.Budget{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s gives %v; want %q", source, err, want)
		}
	}
}

// Each of these would take hours or gigabytes. $e has 2^40 items if it is written out.
var hostile = []string{
	`$e == $e`, `$e != $e`, `$e[0] in $e`, `$e`, `{"k": $e} == {"k": $e}`, `optional.of($e) == optional.of($e)`,
	`sets.contains($e, $e)`, `$e.hasAll($e)`, `($e + $e).distinct()`, `$e.flatten(99)`, `pick({"k": $e}, ["k"])`,
	`[?dyn($e)]`, `{?"k": dyn($e)}`, `{$e: 1}`, `small[$e]`, `optional.unwrap(dyn($e))`, `math.greatest(dyn($e))`,
	`google.protobuf.ListValue{values: $e}`, `[1, 2].transformMapEntry(i, v, {$e: 1})`,
	`[1]` + strings.Repeat(`.map(x, {"a": x, "b": x})`, 40),
	`[1]` + strings.Repeat(`.map(x, {x: x})`, 40),
	`["ab"]` + strings.Repeat(`.map(x, x + x)`, 40),
	`[[1]]` + strings.Repeat(`.map(x, x + x)`, 40),
	`numbers.all(a, numbers.all(b, true))`,
	`numbers.all(a, numbers.exists(b, 1 / 0 == 1) || true)`,
	`numbers.map(a, [` + strings.Repeat("1,", 5000) + `1]).size()`,
	`[lists.range(9000).transformMap(i, n, n)].all(m, numbers.all(a, m.exists(k, true)))`,
	`numbers.all(a, large == large)`, `numbers.all(a, size(text) > 0)`, `numbers.all(a, !(8 in numbers))`,
	`numbers.all(a, small[text] == 1 || true)`, `numbers.map(a, text.split("")).size()`,
	`numbers.all(a, numbers.sort().size() > 0)`, `lists.range(10000).hasAll(numbers)`, `numbers.map(a, large)`,
	`text.indexOf(text.substring(500000) + "b")`, `text.matches("(a?){1000}b")`,
	`"a".matches("` + strings.Repeat("a{1000}", 2000) + `")`,
	`"a".matches("(?i)` + strings.Repeat("[B-\U0001E942]", 2000) + `")`,
	`numbers.all(i, a, !"".matches(string(i) + "\\pL{1000}"))`,
	`numbers.all(a, timestamp(0).getHours("Europe/Paris") >= 0)`,
	strings.Repeat(`[1].all(x, `, 29) + `small.a == 1` + strings.Repeat(`)`, 29),
}

func TestHostileExpressionsEndAtTheLimit(t *testing.T) {
	const steps, bytesPerStep = 1_000_000, 200
	shared := "[[1]]" + strings.Repeat(".map(x, [x, x])", 40)
	for _, source := range hostile {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := run(strings.ReplaceAll(source, "$e", shared), &expression.Budget{Left: steps})
		runtime.ReadMemStats(&after)
		if !errors.Is(err, expression.ErrCost) {
			t.Errorf("%.60s gives %.200v", source, err)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > steps*bytesPerStep {
			t.Errorf("%.60s allocates %d bytes", source, allocated)
		}
	}
}

// What these give does not matter: the parser and the checker must come back.
func TestHostileSyntaxIsDealtWithQuickly(t *testing.T) {
	var typeVariables, doubling string
	for i := range 25 {
		typeVariables += fmt.Sprintf("[].all(x%d, ", i)
		doubling += fmt.Sprintf("x%d == {x%[2]d: x%[2]d} && ", i, min(i+1, 24))
	}
	wide := "1"
	for range 11 {
		wide = "{" + wide + ":" + wide + "}"
	}
	for _, source := range []string{
		typeVariables + doubling + "true" + strings.Repeat(")", 25),
		strings.Repeat("[", 50) + wide + strings.Repeat("]", 50),
		"optional.of(1)" + strings.Repeat(".optMap(x, {x: x})", 50),
		"[1]" + strings.Repeat(".sortBy(x, x)", 50),
		"optional.of(1)" + strings.Repeat(".optFlatMap(x, optional.of({x: x}))", 50),
		strings.Repeat("optional.of(", 60) + "1" + strings.Repeat(")", 60),
		"[1]" + strings.Repeat(".map(x,[x])", 1400),
		"small" + strings.Repeat(".a", 8000),
		"[1]" + strings.Repeat("+[1]", 4000),
		strings.Repeat("(", 16000),
		strings.Repeat("a||", 5000) + "a",
		strings.Repeat("[]==[]&&", 2000) + "true",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := run(source, &expression.Budget{Left: 1000})
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 200<<20 {
			t.Errorf("%.60s allocates %d bytes, and gives %.200v", source, allocated, err)
		}
	}
}

func TestTheCostDoesNotDependOnTheOrderOfAMap(t *testing.T) {
	costs := map[int64]bool{}
	for range 50 {
		budget := &expression.Budget{Left: expression.MaxSteps}
		if _, err := run(`small.exists(k, k == "b") && small == small`, budget); err != nil {
			t.Fatal(err)
		}
		costs[budget.Left] = true
	}
	if len(costs) != 1 {
		t.Errorf("the same evaluation leaves %v", costs)
	}
}

func TestAnEvaluationEndsWhenItIsToldTo(t *testing.T) {
	errGone := errors.New("gone")
	budget := &expression.Budget{Left: expression.MaxSteps, Proceed: func() error { return errGone }}
	_, err := run(`numbers.all(a, numbers.all(b, true)) || true`, budget)
	if spent := expression.MaxSteps - budget.Left; !errors.Is(err, errGone) || spent > 20_000 {
		t.Errorf("got %v after %d steps", err, spent)
	}
}

func TestALargeBudgetDoesNotLiftTheLimitOfOneExpression(t *testing.T) {
	budget := &expression.Budget{Left: 10 * expression.MaxSteps}
	_, err := run(`numbers.all(a, text == text)`, budget)
	if !errors.Is(err, expression.ErrCost) || budget.Left != 9*expression.MaxSteps {
		t.Errorf("got %v, with %d steps left", err, budget.Left)
	}
}

// FuzzExpression looks for an expression that panics, hangs or takes the memory.
func FuzzExpression(f *testing.F) {
	for _, source := range hostile {
		if len(source) < 1000 {
			f.Add(strings.ReplaceAll(source, "$e", "[[1]].map(x, [x, x]).map(x, [x, x])"))
		}
	}
	f.Fuzz(func(t *testing.T, source string) {
		const steps = 100_000
		budget := &expression.Budget{Left: steps}
		if _, err := run(source, budget); budget.Left < 0 || budget.Left > steps {
			t.Errorf("%d steps are left, with %v", budget.Left, err)
		}
	})
}
