package client

import (
	"testing"

	"example.com/fpm/events"
)

func TestEachKindOfEventSaysWhetherItMayEndASubmission(t *testing.T) {
	for _, kind := range events.Kinds {
		if _, said := mayEnd[kind]; !said {
			t.Errorf("mayEnd lacks the kind %s", kind)
		}
	}
}
