package ledger

import (
	"reflect"
	"testing"

	"example.com/fpm/events"
)

func TestEachKindOfEventHasARule(t *testing.T) {
	for _, kind := range events.Kinds {
		if rule := rules[kind]; rule.decide == nil || rule.byAdmins == nil {
			t.Errorf("the %s event has no complete row in kinds.go", kind)
		}
	}
	if len(rules) != len(events.Kinds) {
		t.Errorf("there are %d rules for %d kinds of event", len(rules), len(events.Kinds))
	}
}

func TestAWriterHasAMethodForEachPartOfAChange(t *testing.T) {
	parts := reflect.TypeFor[Change]().NumField() - 1 // Repeats is never stored
	if methods := reflect.TypeFor[Writer]().NumMethod(); methods != parts {
		t.Errorf("Change has %d parts, and Writer %d methods", parts, methods)
	}
}
