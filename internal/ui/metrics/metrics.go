// Package metrics reports on a running service to Prometheus.
//
// What happens is counted as it happens (this file). How things stand is asked
// for at each scrape (state.go), and so costs nothing in between.
package metrics

import (
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/natron/natron/internal/event"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/reactor"
)

// Metrics counts what one instance does. It is a reactor.Observer.
type Metrics struct {
	registry *prometheus.Registry

	events, reserved, runs, children, sinkErrors, webhooks *prometheus.CounterVec
	steps, calls                                           *prometheus.HistogramVec
}

// A step takes from a millisecond, as emit does, to the hour of a slow highstate.
var buckets = []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 30, 60, 300, 900, 3600}

// New returns Metrics on a registry of their own.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	byKind := func(name, help string) *prometheus.HistogramVec {
		return promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"kind"})
	}
	return &Metrics{
		registry:   registry,
		events:     counter("natron_events_total", "Events that this instance has stored.", "source"),
		reserved:   counter("natron_reserved_events_total", "Events with a tag that their source may not use.", "source"),
		runs:       counter("natron_runs_total", "Runs that have ended on this instance.", "rule", "status"),
		children:   counter("natron_child_runs_total", "Items, gates, branches and calls of flows that have ended on this instance.", "rule", "status"),
		sinkErrors: counter("natron_sink_errors_total", "Calls of a step that failed or got no answer.", "kind"),
		webhooks:   counter("natron_webhook_responses_total", "Answers to webhook deliveries, by HTTP status.", "code"),
		steps:      byKind("natron_step_duration_seconds", "Time from a step's start to its end, with waits and retries."),
		calls:      byKind("natron_sink_call_duration_seconds", "Time that one call of a step took."),
	}
}

// EventStored is for bus.Options.Observe.
func (m *Metrics) EventStored(e event.Event) {
	m.events.WithLabelValues(string(e.Source)).Inc()
	if e.Reserved {
		m.reserved.WithLabelValues(string(e.Source)).Inc()
	}
}

// RunEnded implements reactor.Observer.
func (m *Metrics) RunEnded(run reactor.Run) {
	m.runs.WithLabelValues(run.Rule, run.Status).Inc()
	m.observeSteps(run)
}

// ChildEnded is RunEnded for a child run, which does not count among the runs.
func (m *Metrics) ChildEnded(run reactor.Run) {
	m.children.WithLabelValues(run.Rule, run.Status).Inc()
	m.observeSteps(run)
}

func (m *Metrics) observeSteps(run reactor.Run) {
	for _, s := range run.Steps {
		if s.Status != "skipped" && !s.Started.IsZero() && !s.Ended.IsZero() {
			m.steps.WithLabelValues(s.Kind).Observe(s.Ended.Sub(s.Started).Seconds())
		}
	}
}

// SinkCalled implements reactor.Observer.
func (m *Metrics) SinkCalled(kind string, took time.Duration, err error) {
	m.calls.WithLabelValues(kind).Observe(took.Seconds())
	if err != nil {
		m.sinkErrors.WithLabelValues(kind).Inc()
	}
}

// CountWebhooks counts the answers of next.
func (m *Metrics) CountWebhooks(next http.Handler) http.Handler {
	for _, code := range []string{"202", "400", "401", "404", "413", "503"} {
		m.webhooks.WithLabelValues(code)
	}
	return promhttp.InstrumentHandlerCounter(m.webhooks, next)
}

// Handler serves the counts, and the state of service. Call it once.
func (m *Metrics) Handler(service Service) http.Handler {
	m.registry.MustRegister(state{service})
	serve := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.startAtZero(service.Reactor)
		serve.ServeHTTP(w, r)
	})
}

// startAtZero makes series exist before their first count. Prometheus sees no
// increase in one that appears at 1, so a rule's first failure would raise no alert.
func (m *Metrics) startAtZero(r *reactor.Reactor) {
	for _, source := range []event.Source{event.SourceSalt, event.SourceWebhook, event.SourceAPI, event.SourceNATS, event.SourceNatron, event.SourceManual} {
		m.events.WithLabelValues(string(source))
		m.reserved.WithLabelValues(string(source))
	}
	for _, rule := range r.Rules().Rules() {
		m.runs.WithLabelValues(rule.Name, "succeeded")
		m.runs.WithLabelValues(rule.Name, "failed")
	}
	for _, rule := range ruleset.Of(r.Rules()).Rules() {
		if slices.ContainsFunc(slices.Concat(rule.Steps, rule.OnFailure), (*ruleset.Step).Nests) {
			m.children.WithLabelValues(rule.Name, "succeeded")
			m.children.WithLabelValues(rule.Name, "failed")
		}
	}
	for kind := range r.Rules().Kinds() {
		m.sinkErrors.WithLabelValues(kind)
	}
}
