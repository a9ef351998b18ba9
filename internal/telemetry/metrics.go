// Package telemetry measures and traces what a process does. Neither ever carries an argument, a result or a prompt.
package telemetry

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"countersign/internal/core"
)

const prefix = "countersign_"

var (
	requests       = counter("http_requests_total", "Requests answered.", "route", "status")
	requestSeconds = histogram("http_request_seconds", "Time to the end of a reply, with waits and streams.", "route")
	callSeconds    = histogram("tool_call_seconds", "Attempts to call a tool.", "source", "outcome")
	modelSeconds   = histogram("model_call_seconds", "Turns asked of the models, with fail-over.", "outcome")
	tokens         = counter("model_tokens_total", "Tokens used.", "direction")
	events         = counter("audit_events_total", "Audit events committed.", "action")
	endings        = counter("tasks_ended_total", "Tasks that have ended.", "status")

	registry = func() *prometheus.Registry {
		all := prometheus.NewRegistry()
		all.MustRegister(requests, requestSeconds, callSeconds, modelSeconds, tokens, events, endings,
			collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		return all
	}()
)

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
}

func histogram(name, help string, labels ...string) *prometheus.HistogramVec {
	buckets := []float64{.005, .025, .1, .25, 1, 2.5, 10, 30, 120}
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: prefix + name, Help: help, Buckets: buckets}, labels)
}

// CountRequest takes a route's pattern, never a path.
func CountRequest(route string, status int, began time.Time) {
	requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	requestSeconds.WithLabelValues(route).Observe(time.Since(began).Seconds())
}

// CountCall notes an attempt to call a tool.
func CountCall(source, outcome string, began time.Time) {
	callSeconds.WithLabelValues(source, outcome).Observe(time.Since(began).Seconds())
}

// CountTurn notes a request to the models.
func CountTurn(outcome string, usage core.Usage, began time.Time) {
	modelSeconds.WithLabelValues(outcome).Observe(time.Since(began).Seconds())
	// A provider's own count can be anything, and a counter cannot fall.
	tokens.WithLabelValues("input").Add(float64(max(usage.InputTokens, 0)))
	tokens.WithLabelValues("output").Add(float64(max(usage.OutputTokens, 0)))
}

// CountEvent notes an audit event.
func CountEvent(action string) { events.WithLabelValues(action).Inc() }

// CountEnding notes how a task has ended.
func CountEnding(status core.Status) { endings.WithLabelValues(string(status)).Inc() }

// Gauges are values that are read anew for each scrape.
type Gauges []prometheus.Metric

// Set adds one.
func (g *Gauges) Set(name, help string, value float64) {
	*g = append(*g, prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, nil), prometheus.GaugeValue, value))
}

// SetFor adds one that has a label.
func (g *Gauges) SetFor(label, its, name, help string, value float64) {
	*g = append(*g, prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, []string{label}, nil), prometheus.GaugeValue, value, its))
}

// Describe implements prometheus.Collector.
func (Gauges) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (g Gauges) Collect(out chan<- prometheus.Metric) {
	for _, gauge := range g {
		out <- gauge
	}
}

// Handler serves the process's counts, and what read finds.
func Handler(read func(context.Context) Gauges) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		now := prometheus.NewRegistry()
		now.MustRegister(read(r.Context()))
		promhttp.HandlerFor(prometheus.Gatherers{registry, now}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
}
