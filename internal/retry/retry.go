// Package retry repeats an operation, with pauses, until it succeeds or its context ends.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Policy says how long to pause between tries, and when to give up.
type Policy struct {
	// Pause follows the first failure.
	Pause time.Duration
	// MaxPause makes each pause twice the one before, up to this length. Without it, all pauses are equal.
	MaxPause time.Duration
	// Jitter spreads each pause at random by this fraction, from 0 to 1, so that callers fall out of step.
	Jitter float64
	// Within allows no try to start later than this after the first. Zero sets no limit.
	Within time.Duration
	// Tries limits the number of tries. Zero sets no limit.
	Tries uint
}

// Stop marks an error that another try would not cure. Stop(nil) is nil.
func Stop(err error) error { return backoff.Permanent(err) }

// Do calls try until it returns nil or an error marked by Stop, the policy gives up, or ctx ends. It always tries
// once. It returns the last error of try, without the mark, even if ctx ended: that error says what was wrong.
func (p Policy) Do(ctx context.Context, try func() error) error {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval:     p.Pause,
		MaxInterval:         max(p.Pause, p.MaxPause),
		Multiplier:          2,
		RandomizationFactor: p.Jitter,
	}
	var last error
	operation := func() (struct{}, error) {
		last = try()
		return struct{}{}, last
	}
	_, _ = backoff.Retry(ctx, operation,
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(p.Within), backoff.WithMaxTries(p.Tries))
	if stopped, ok := errors.AsType[*backoff.PermanentError](last); ok {
		return stopped.Err
	}
	return last
}

var errNotYet = errors.New("not yet")

// Until polls done, and reports whether it came true before the policy gave up or ctx ended.
func (p Policy) Until(ctx context.Context, done func() bool) bool {
	err := p.Do(ctx, func() error {
		if done() {
			return nil
		}
		return errNotYet
	})
	return err == nil
}
