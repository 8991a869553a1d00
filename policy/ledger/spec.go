package ledger

import (
	"reflect"

	"example.com/fpm/events"
)

// SpecChange sets the added spec of a model of GPU. With nil, the built-in one applies again.
type SpecChange struct {
	ID   string
	Spec *events.Spec
}

func (d *decision) spec() error {
	if err := d.needAdmin("add GPU specs"); err != nil {
		return err
	}
	spec := d.event.Spec
	before, index := d.state.Spec(spec.ID)
	if reflect.DeepEqual(before, spec) {
		return d.repeats(index)
	}
	d.Specs = []SpecChange{{ID: spec.ID, Spec: spec}}
	d.record(Act{Spec: spec})
	return d.fresh(index, "the spec of "+spec.ID)
}
