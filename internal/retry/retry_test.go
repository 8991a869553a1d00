package retry_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"example.com/fpm/internal/retry"
)

var errDown = errors.New("down")

func TestPausesAndLimits(t *testing.T) {
	const s = time.Second
	for name, test := range map[string]struct {
		policy   retry.Policy
		deadline time.Duration
		want     []time.Duration
	}{
		"equal pauses":    {retry.Policy{Pause: s, Tries: 3}, time.Hour, []time.Duration{0, s, 2 * s}},
		"doubling pauses": {retry.Policy{Pause: s, MaxPause: 3 * s, Tries: 4}, time.Hour, []time.Duration{0, s, 3 * s, 6 * s}},
		"a time limit":    {retry.Policy{Pause: 2 * s, Within: 5 * s}, time.Hour, []time.Duration{0, 2 * s, 4 * s}},
		"a context":       {retry.Policy{Pause: 20 * time.Minute}, 30 * time.Minute, []time.Duration{0, 20 * time.Minute}},
		"an ended one":    {retry.Policy{Pause: s}, 0, []time.Duration{0}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), test.deadline)
				defer cancel()
				start := time.Now()
				var tried []time.Duration
				err := test.policy.Do(ctx, func() error {
					tried = append(tried, time.Since(start))
					return errDown
				})
				if !errors.Is(err, errDown) || !slices.Equal(tried, test.want) {
					t.Errorf("tried at %v and returned %v; want %v and %v", tried, err, test.want, errDown)
				}
				if waited := time.Since(start); waited > test.deadline {
					t.Errorf("returned after %v, though the context ended after %v", waited, test.deadline)
				}
			})
		})
	}
}

func TestStopEndsTheTriesAndLeavesNoMark(t *testing.T) {
	for _, limit := range []uint{1, 5} {
		tries := 0
		err := retry.Policy{Tries: limit}.Do(t.Context(), func() error {
			tries++
			return retry.Stop(errDown)
		})
		if tries != 1 || !errors.Is(err, errDown) || errors.Unwrap(err) != nil {
			t.Errorf("limit %d: %d tries and %#v; want one, and the bare error", limit, tries, err)
		}
	}
}

func TestUntil(t *testing.T) {
	for limit, want := range map[uint]bool{2: false, 3: true} {
		polls := 0
		got := retry.Policy{Tries: limit}.Until(t.Context(), func() bool {
			polls++
			return polls == 3
		})
		if got != want {
			t.Errorf("with %d tries for what takes 3: got %v, want %v", limit, got, want)
		}
	}
}
