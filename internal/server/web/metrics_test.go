package web_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"example.com/fpm/fault"
	"example.com/fpm/internal/server/web"
	"example.com/fpm/internal/wire"
)

func TestFailuresAreLoggedByTheirOutcome(t *testing.T) {
	for want, err := range map[string]error{
		"outcome=refused":     fault.Usage.Errorf("wrong"),
		"outcome=integrity":   fault.Integrity.Errorf("damaged"),
		"outcome=unavailable": errors.New("plain"),
	} {
		var log strings.Builder
		metrics := web.NewMetrics(slog.New(slog.NewTextHandler(&log, nil)))
		metrics.Observe("find", "member lab", time.Millisecond, nil)
		metrics.Observe("find", "member lab", time.Millisecond, wire.ErrLogin)
		metrics.Observe("find", "member lab", time.Millisecond, err)
		if strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), want) {
			t.Errorf("the log is %q, want one line with %s", &log, want)
		}
	}
}
