package privacy

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/events"
	"example.com/fpm/fault"
)

// CheckEvent refuses an event whose own texts hold private data. Those stay in the log for ever: no redaction reaches them.
//
// No text may hold a secret. A reason and an attestation may not identify a host, a person or a card either. The other
// texts may: a member's name and a policy are published on purpose, an import quotes its dataset, and admission has
// judged the files that a submission's facts come from.
func CheckEvent(event *events.Event) error {
	if event.Login != nil {
		return nil // no log takes it
	}
	isImported := event.Submit != nil || (event.Withdraw != nil && event.Withdraw.Imported)
	if !isImported {
		if found := search(event.Reason(), plain, false); len(found) > 0 {
			return refuseEvent("the reason", found[0].kind)
		}
	}
	if event.Policy != nil {
		var s Scanner
		s.Pieces(piecesOf(event.Policy.Source))
		if i := slices.IndexFunc(s.Leaks, func(leak Leak) bool { return leak.Kind.IsSecret() }); i >= 0 {
			return refuseEvent("the policy: "+s.Leaks[i].Place(), s.Leaks[i].Kind)
		}
	}
	texts := eventTexts{onlySecrets: event.Attest == nil}
	found := texts.find(reflect.ValueOf(&event.Predicate)) || texts.find(reflect.ValueOf(event.Subjects))
	if !found {
		return nil
	}
	slices.Reverse(texts.path)
	return refuseEvent("the event's "+strings.Join(texts.path, "."), texts.kind)
}

func refuseEvent(place string, kind Kind) error {
	hint := "write it again without that; an event stays in the log for ever"
	if kind.IsSecret() {
		hint += ", and if the secret has left this machine, revoke it"
	}
	return fault.Refused.Errorf("%s holds %s", place, kind).Hintf("%s", hint)
}

// eventTexts goes through an event by reflection, so that a new field is covered from the day that it is added.
type eventTexts struct {
	onlySecrets bool
	// What find has found, and its path from the innermost field outwards.
	kind Kind
	path []string
}

func (e *eventTexts) find(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.String:
		return e.findIn(value.String())
	case reflect.Pointer:
		return !value.IsNil() && e.find(value.Elem())
	case reflect.Slice:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			return value.Type() == reflect.TypeFor[jsontext.Value]() && e.findIn(string(value.Bytes()))
		}
		for i := range value.Len() {
			if e.find(value.Index(i)) {
				return true
			}
		}
	case reflect.Struct:
		if value.Type() == reflect.TypeFor[events.Signer]() { // enrolled before, and may be an e-mail address
			return false
		}
		for i := range value.NumField() {
			if e.find(value.Field(i)) {
				field := value.Type().Field(i)
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				e.path = append(e.path, cmp.Or(name, field.Name))
				return true
			}
		}
	}
	return false
}

func (e *eventTexts) findIn(text string) bool {
	for _, one := range search(text, plain, false) {
		if one.kind.IsSecret() || !e.onlySecrets {
			e.kind = one.kind
			return true
		}
	}
	return false
}
