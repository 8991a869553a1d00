package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
)

// sourceOfRules returns the code of the packages whose refusals get their hints from this one.
func sourceOfRules(t *testing.T) string {
	t.Helper()
	var source strings.Builder
	for _, dir := range []string{"../../events", "../../policy/ledger"} {
		names, _ := filepath.Glob(filepath.Join(dir, "*.go"))
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			source.Write(text)
		}
	}
	return source.String()
}

func TestEachCodeHasAHintThatUsesItsDetails(t *testing.T) {
	declaration := regexp.MustCompile(`(?m)\b(Code\w+) +(?:fault\.Code )?= "(.+?)"(?: +// (.+))?$`)
	placeholder := regexp.MustCompile(`\{(\w+)\}`)
	declared := declaration.FindAllStringSubmatch(sourceOfRules(t), -1)
	for _, match := range declared {
		name, code, details := match[1], fault.Code(match[2]), match[3]
		if hints[code] == "" {
			t.Errorf("%s has no hint in hints.go", name)
		}
		var used []string
		for _, found := range placeholder.FindAllStringSubmatch(hints[code], -1) {
			used = append(used, found[1])
		}
		slices.Sort(used)
		if got := strings.Join(slices.Compact(used), ", "); got != details {
			t.Errorf("%s has the details %q, and its hint uses %q", name, details, got)
		}
	}
	if len(declared) != len(hints) {
		t.Errorf("there are %d codes and %d hints", len(declared), len(hints))
	}
}

func TestNoHintOfTheRulesNamesACommandOrAFlag(t *testing.T) {
	naming := regexp.MustCompile(`Hintf\(.*(--[a-z]|"fpm ).*`)
	for _, line := range naming.FindAllString(sourceOfRules(t), -1) {
		t.Errorf("this belongs in hints.go: %s", line)
	}
}

func TestExplainWordsAHintOnlyWhereThereIsNone(t *testing.T) {
	replaced := fault.Refused.Errorf("it was superseded").WithCode(ledger.CodeReplaced).
		WithDetail(ledger.DetailRef, "0111f283").WithDetail(ledger.DetailSuccessor, "0a7d6233")
	const want = `its successor is 0a7d6233; if the change was a mistake, an admin can run "fpm reinstate 0111f283"`
	for name, c := range map[string]struct {
		err  error
		want string
	}{
		"wrapped":                {fmt.Errorf("review: %w", replaced), want},
		"with a hint":            {replaced.Hintf("its own"), "its own"},
		"from a newer server":    {replaced.WithCode("not-yet-known"), ""},
		"no refusal of a ledger": {os.ErrNotExist, ""},
	} {
		if got := explain(c.err, fault.Refused).Hint; got != c.want {
			t.Errorf("%s: the hint is %q, want %q", name, got, c.want)
		}
		findings := []events.Finding{events.Finding{Rule: "ledger"}.WithCause(c.err)}
		if got := explainFindings(findings)[0].Hint; got != c.want {
			t.Errorf("%s: the finding's hint is %q, want %q", name, got, c.want)
		}
	}
}
