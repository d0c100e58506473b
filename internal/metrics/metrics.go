// Package metrics counts what the daemon does, for system/metrics and for Prometheus. Counts restart with each daemon.
//
// Each count is kept twice: as a running total for Prometheus, and by the minute for a week, so that Last can sum a span.
package metrics

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	namespace = "claude_flow"
	// retention is the longest range that can be asked for.
	retention = 7 * 24 * time.Hour
)

// Counter is something that is counted under one label.
type Counter struct{ name, label, help string }

// What is counted besides calls.
var (
	RateLimited = Counter{"rate_limited_total", "limit", "Requests refused by a rate limit."}
	QueueFull   = Counter{"queue_refusals_total", "method", "Calls refused because the request queue was full."}
	BreakerTrip = Counter{"circuit_breaker_trips_total", "method", "Times that a method's circuit breaker opened."}
	HealthCheck = Counter{"health_checks_total", "status", "Periodic health checks, by their result."}
	Assignment  = Counter{"assignments_total", "strategy", "Tasks given to agents."}
)

// Totals are the counts of a span of time.
type Totals struct {
	Succeeded, Failed int64
	Time              time.Duration // spent in all those calls
	Calls             map[string]int64
	Counts            map[Counter]map[string]int64
}

func newTotals() Totals {
	return Totals{Calls: map[string]int64{}, Counts: map[Counter]map[string]int64{}}
}

func (t Totals) count(c Counter, label string, n int64) {
	if t.Counts[c] == nil {
		t.Counts[c] = map[string]int64{}
	}
	t.Counts[c][label] += n
}

// Sum adds up a counter over its labels.
func (t Totals) Sum(c Counter) (sum int64) {
	for _, n := range t.Counts[c] {
		sum += n
	}
	return sum
}

type minute struct {
	start time.Time
	Totals
}

// Metrics is one daemon's counts.
type Metrics struct {
	registry *prometheus.Registry
	calls    *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	servers  *prometheus.GaugeVec
	counters map[Counter]*prometheus.CounterVec

	mu      sync.Mutex // guards minutes
	minutes []*minute
}

// New returns empty counts.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), counters: map[Counter]*prometheus.CounterVec{}}
	m.calls = prometheus.NewCounterVec(prometheus.CounterOpts{
		Namespace: namespace, Name: "requests_total", Help: "Calls, by method and by outcome: ok, or the kind of error.",
	}, []string{"method", "outcome"})
	m.seconds = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Namespace: namespace, Name: "request_duration_seconds", Help: "How long calls took.", Buckets: prometheus.ExponentialBuckets(0.0005, 5, 8),
	}, []string{"method"})
	m.servers = prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: namespace, Name: "server_up", Help: "Whether an upstream server is connected."}, []string{"server"})
	m.registry.MustRegister(m.calls, m.seconds, m.servers, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for _, c := range []Counter{RateLimited, QueueFull, BreakerTrip, HealthCheck, Assignment} {
		m.counters[c] = prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: c.name, Help: c.help}, []string{c.label})
		m.registry.MustRegister(m.counters[c])
	}
	return m
}

// current returns this minute's totals. The caller holds m.mu.
func (m *Metrics) current() *Totals {
	now := time.Now()
	if n := len(m.minutes); n == 0 || now.Sub(m.minutes[n-1].start) >= time.Minute {
		m.minutes = append(m.minutes, &minute{now, newTotals()})
		for now.Sub(m.minutes[0].start) > retention {
			m.minutes = m.minutes[1:]
		}
	}
	return &m.minutes[len(m.minutes)-1].Totals
}

// ObserveCall counts a call. Its outcome is "ok" or the kind of its error.
func (m *Metrics) ObserveCall(method, outcome string, took time.Duration) {
	m.calls.WithLabelValues(method, outcome).Inc()
	m.seconds.WithLabelValues(method).Observe(took.Seconds())
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.current()
	t.Calls[method]++
	t.Time += took
	if outcome == "ok" {
		t.Succeeded++
	} else {
		t.Failed++
	}
}

// SetServers records the upstream servers, and whether each is connected.
func (m *Metrics) SetServers(up map[string]bool) {
	m.servers.Reset()
	for id, connected := range up {
		value := 0.0
		if connected {
			value = 1
		}
		m.servers.WithLabelValues(id).Set(value)
	}
}

// Count adds one to a counter.
func (m *Metrics) Count(c Counter, label string) {
	m.counters[c].WithLabelValues(label).Inc()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.current().count(c, label, 1)
}

// Last returns the totals of the given span up to now, to the minute.
func (m *Metrics) Last(span time.Duration) Totals {
	m.mu.Lock()
	defer m.mu.Unlock()
	sum := newTotals()
	for _, t := range m.minutes {
		if time.Since(t.start) > span {
			continue
		}
		sum.Succeeded += t.Succeeded
		sum.Failed += t.Failed
		sum.Time += t.Time
		for method, n := range t.Calls {
			sum.Calls[method] += n
		}
		for c, labels := range t.Counts {
			for label, n := range labels {
				sum.count(c, label, n)
			}
		}
	}
	return sum
}

// RegisterGauge registers a Prometheus gauge whose values, by label, are read at each scrape.
func (m *Metrics) RegisterGauge(name, label, help string, read func() map[string]int64) {
	m.registry.MustRegister(gauge{prometheus.NewDesc(namespace+"_"+name, help, []string{label}, nil), read})
}

type gauge struct {
	desc *prometheus.Desc
	read func() map[string]int64
}

func (g gauge) Describe(descs chan<- *prometheus.Desc) { descs <- g.desc }

func (g gauge) Collect(values chan<- prometheus.Metric) {
	for label, n := range g.read() {
		values <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, float64(n), label)
	}
}

// Handler serves Prometheus's format.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
