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
	sample   *rate.Limiter
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
}

// How many failures are logged. A flood must not fill the disk with its refusals.
const (
	loggedPerSecond = 20
	loggedAtOnce    = 100
)

// The buckets of a request's time go from 1 ms to 16 s.
const (
	firstBucket  = 0.001
	bucketFactor = 4
	buckets      = 8
)

// NewMetrics starts at zero.
func NewMetrics(log *slog.Logger) *Metrics {
	return &Metrics{
		log:    log,
		sample: rate.NewLimiter(loggedPerSecond, loggedAtOnce),
		requests: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "fpm_requests_total",
			Help: "Requests, by their outcome.",
		}, []string{"operation", "outcome"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "fpm_request_seconds",
			Help:    "The time from a request to its reply.",
			Buckets: prometheus.ExponentialBuckets(firstBucket, bucketFactor, buckets),
		}, []string{"operation"}),
	}
}

// Observe takes one request.
func (m *Metrics) Observe(operation, who string, took time.Duration, err error) {
	outcome := outcomeOf(err)
	m.requests.WithLabelValues(operation, outcome).Inc()
	m.seconds.WithLabelValues(operation).Observe(took.Seconds())
	if err == nil || errors.Is(err, wire.ErrLogin) { // the latter only tells a client to log in
		return
	}
	if m.sample.Allow() {
		m.log.Info("request failed",
			"operation", operation, "caller", who, "outcome", outcome, "cause", fmt.Sprintf("%.500v", err))
	}
}

func outcomeOf(err error) string {
	if err == nil {
		return "ok"
	}
	switch fault.From(err, fault.Unavailable).Kind {
	case fault.Refused, fault.Usage:
		return "refused"
	case fault.Integrity:
		return "integrity"
	default:
		return "unavailable"
	}
}

// Handler adds the archive's gauges, and the process's.
func (m *Metrics) Handler(archive *service.Service) http.Handler {
	size := func() int64 {
		size, _ := archive.Ready()
		return size
	}
	ready := func() int64 {
		if _, err := archive.Ready(); err != nil {
			return 0
		}
		return 1
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		m.requests,
		m.seconds,
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		gauge("fpm_log_events", "The size of the log.", size),
		gauge("fpm_connections", "Open NATS connections.", archive.Connections),
		gauge("fpm_ready", "1 if the server can answer and write.", ready),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func gauge(name, help string, value func() int64) prometheus.Collector {
	options := prometheus.GaugeOpts{Name: name, Help: help}
	return prometheus.NewGaugeFunc(options, func() float64 { return float64(value()) })
}
