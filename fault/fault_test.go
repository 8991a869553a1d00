package fault_test

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"example.com/fpm/fault"
)

func TestAnErrorIsKnownByItsCodeAndNotByItsWords(t *testing.T) {
	busy := fault.Unavailable.Errorf("the archive is busy").WithCode("busy")
	for name, c := range map[string]struct {
		err  error
		same bool
	}{
		"reworded":            {fault.Unavailable.Errorf("too many requests").WithCode("busy"), true},
		"with another hint":   {busy.Hintf("wait"), true},
		"wrapped, flattened":  {fault.From(fmt.Errorf("list: %w", busy), fault.Refused), true},
		"the same words only": {fault.Unavailable.Errorf("the archive is busy"), false},
		"another code":        {busy.WithCode("login"), false},
	} {
		if got := errors.Is(c.err, busy); got != c.same {
			t.Errorf("%s: errors.Is gives %v", name, got)
		}
	}
}

func TestFromKeepsTheKindAndTheHint(t *testing.T) {
	cause := fault.Integrity.Errorf("damaged").Hintf("restore it").WithDetail("file", "a")
	got := fault.From(fmt.Errorf("table: %w", cause), fault.Refused)
	want := &fault.Error{
		Kind:    fault.Integrity,
		Message: "table: damaged",
		Hint:    "restore it",
		Details: map[string]string{"file": "a"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if got := fault.From(errors.New("plain"), fault.Unavailable); got.Kind != fault.Unavailable {
		t.Errorf("an unsorted error has the kind %d", got.Kind)
	}
}

func TestASharedErrorIsNeverChanged(t *testing.T) {
	shared := fault.Refused.Errorf("no").WithDetail("ref", "a")
	changed := shared.WithDetail("ref", "b").WithCode("code").Hintf("hint")
	if shared.Details["ref"] != "a" || shared.Code != "" || shared.Hint != "" || changed.Details["ref"] != "b" {
		t.Errorf("the shared error is %+v, and its copy %+v", shared, changed)
	}
}

func TestIsFindsTheKindUnderWrappers(t *testing.T) {
	err := fmt.Errorf("list: %w", fault.Unavailable.Errorf("busy"))
	if !fault.Is(err, fault.Unavailable) || fault.Is(err, fault.Refused) || fault.Is(errors.New("plain"), fault.Refused) {
		t.Error("only the kind of the wrapped error should match")
	}
}
