package worker

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestATaskRunsAtOnceAfterEachPauseAndWhenDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGroup(t.Context(), slog.New(slog.DiscardHandler))
		defer g.Stop()
		var runs atomic.Int64
		due := NewAlarm()
		g.Regularly(time.Minute, due, "", func() error {
			runs.Add(1)
			return nil
		})
		for i, step := range []func(){func() {}, func() { time.Sleep(time.Minute) }, due.Wake} {
			step()
			synctest.Wait()
			if got := runs.Load(); got != int64(i+1) {
				t.Errorf("after step %d it has run %d times", i, got)
			}
		}
	})
}

func TestAGroupOutlastsItsContextAndIsSilentOnceStopped(t *testing.T) {
	var logged bytes.Buffer
	ctx, cancel := context.WithCancel(t.Context())
	g := NewGroup(ctx, slog.New(slog.NewTextHandler(&logged, nil)))
	cancel()
	if err := g.Stopped(); err != nil {
		t.Errorf("a signal stopped the group before its requests could end: %v", err)
	}
	g.Warn("before", errors.New("synthetic"))
	g.Stop()
	g.Warn("after", errors.New("synthetic"))
	if text := logged.String(); !strings.Contains(text, "before") || strings.Contains(text, "after") {
		t.Errorf("it logged %q", text)
	}
	if err := g.Stopped(); !errors.Is(err, ErrStopping) {
		t.Errorf("after Stop: %v", err)
	}
}

func TestASuccessClearsTheLastError(t *testing.T) {
	var last LastError
	if err := last.Get(); err != nil {
		t.Errorf("before any try: %v", err)
	}
	for _, outcome := range []error{errors.New("synthetic"), nil} {
		last.Set(outcome)
		if got := last.Get(); !errors.Is(got, outcome) {
			t.Errorf("got %v, want %v", got, outcome)
		}
	}
}
