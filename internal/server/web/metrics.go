package web

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"

	"example.com/fpm/fault"
	"example.com/fpm/internal/server/service"
	"example.com/fpm/internal/wire"
)

// Metrics counts requests for Prometheus, and logs those that fail. No label names a member.
type Metrics struct {
	log      *slog.Logger
	sample   rate.Limiter
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
}

// NewMetrics starts at zero.
func NewMetrics(log *slog.Logger) *Metrics {
	m := &Metrics{
		log:      log,
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "fpm_requests_total", Help: "Requests, by their outcome."}, []string{"operation", "outcome"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "fpm_request_seconds", Help: "The time from a request to its reply.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 8)}, []string{"operation"}),
	}
	m.sample.SetLimit(20) // a flood must not fill the disk with its refusals
	m.sample.SetBurst(100)
	return m
}

// Observe takes one request.
func (m *Metrics) Observe(operation, who string, took time.Duration, err error) {
	outcome := "ok"
	if err != nil {
		outcome = [...]string{fault.Refused: "refused", fault.Usage: "refused", fault.Unavailable: "unavailable", fault.Integrity: "integrity"}[fault.From(err, fault.Unavailable).Kind]
		if !errors.Is(err, wire.ErrLogin) && m.sample.Allow() {
			m.log.Info("request failed", "operation", operation, "caller", who, "outcome", outcome, "cause", fmt.Sprintf("%.500v", err))
		}
	}
	m.requests.WithLabelValues(operation, outcome).Inc()
	m.seconds.WithLabelValues(operation).Observe(took.Seconds())
}

// Handler adds the archive's gauges, and the process's.
func (m *Metrics) Handler(archive *service.Service) http.Handler {
	gauge := func(name, help string, value func() int64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.requests, m.seconds, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		gauge("fpm_log_events", "The size of the log.", func() int64 { size, _ := archive.Ready(); return size }),
		gauge("fpm_connections", "Open NATS connections.", archive.Connections),
		gauge("fpm_ready", "1 if the server can answer and write.", func() int64 {
			if _, err := archive.Ready(); err != nil {
				return 0
			}
			return 1
		}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}
