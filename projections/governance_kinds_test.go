package projections

import (
	"slices"
	"testing"

	"example.com/fpm/events"
)

func TestEachKindOfEventIsInsideOrOutsideGovernance(t *testing.T) {
	inside := []events.Kind{
		events.KindConfirm, events.KindGenesis, events.KindKey, events.KindMember, events.KindSettings, events.KindUpgrade,
	}
	for _, kind := range events.Kinds {
		if slices.Contains(inside, kind) == slices.Contains(outsideGovernance, kind) {
			t.Errorf("say in governedBy whether a proof needs the %s events", kind)
		}
	}
}
