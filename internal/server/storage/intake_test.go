package storage

import (
	"context"
	"testing"
	"testing/synctest"
)

func TestAnErasureWaitsOnlyForEarlierSubmissions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var in intake
		endEarlier := in.begin()
		waited := make(chan error, 1)
		go func() { waited <- in.wait(context.Background()) }()
		synctest.Wait()
		if len(waited) > 0 {
			t.Error("it did not wait for a submission that is storing its files")
		}

		defer in.begin()()
		endEarlier()
		endEarlier()
		synctest.Wait()
		if len(waited) == 0 {
			t.Error("it waits for a later submission, so a busy server would never erase")
		}
	})
}
