package jobs

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"poing/providers"
)

// metrics are served without a login, so no label may name a repository or a person.
type metrics struct {
	requests, runs, tokens *prometheus.CounterVec
	crashes, modelCalls    prometheus.Counter
	cost, unpriced, merged prometheus.Counter
	depth                  *prometheus.GaugeVec
	workers, busy          prometheus.Gauge
	wait, duration         prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer) *metrics {
	f := promauto.With(registry)
	return &metrics{
		requests: f.NewCounterVec(prometheus.CounterOpts{
			Name: "poing_requests_total", Help: "Requests by outcome: accepted, duplicate or refused."}, []string{"outcome"}),
		runs: f.NewCounterVec(prometheus.CounterOpts{
			Name: "poing_runs_total", Help: "Runs that this process finished, by status."}, []string{"status"}),
		tokens: f.NewCounterVec(prometheus.CounterOpts{
			Name: "poing_tokens_total", Help: "Tokens by kind: input, cached input or output."}, []string{"kind"}),
		crashes: f.NewCounter(prometheus.CounterOpts{
			Name: "poing_crashes_total", Help: "Runs put back in the queue after their worker crashed or went silent."}),
		modelCalls: f.NewCounter(prometheus.CounterOpts{
			Name: "poing_model_calls_total", Help: "Calls to a model."}),
		cost: f.NewCounter(prometheus.CounterOpts{
			Name: "poing_cost_dollars_total", Help: "US dollars spent on the calls whose price is known."}),
		unpriced: f.NewCounter(prometheus.CounterOpts{
			Name: "poing_unpriced_tokens_total", Help: "Tokens whose price is not known, and so is not in the cost."}),
		merged: f.NewCounter(prometheus.CounterOpts{
			Name: "poing_pull_requests_merged_total", Help: "Merged pull requests to which a run had pushed."}),
		depth: f.NewGaugeVec(prometheus.GaugeOpts{
			Name: "poing_queue_runs", Help: "Unfinished runs of all processes, by status."}, []string{"status"}),
		workers: f.NewGauge(prometheus.GaugeOpts{
			Name: "poing_workers", Help: "How many runs this process works at once."}),
		busy: f.NewGauge(prometheus.GaugeOpts{
			Name: "poing_workers_busy", Help: "Runs that this process is working now."}),
		wait: f.NewHistogram(prometheus.HistogramOpts{
			Name: "poing_wait_seconds", Help: "Time from a request to the start of its run.", Buckets: prometheus.ExponentialBuckets(0.01, 4, 10)}),
		duration: f.NewHistogram(prometheus.HistogramOpts{
			Name: "poing_run_seconds", Help: "Time from a run's start to its result.", Buckets: prometheus.ExponentialBuckets(1, 2, 14)}),
	}
}

func (m *metrics) spent(usage providers.Usage) {
	add := func(counter prometheus.Counter, n int) { counter.Add(float64(max(n, 0))) }
	add(m.modelCalls, usage.ModelCalls)
	add(m.tokens.WithLabelValues("input"), usage.InputTokens-usage.CachedTokens)
	add(m.tokens.WithLabelValues("cached"), usage.CachedTokens)
	add(m.tokens.WithLabelValues("output"), usage.OutputTokens)
	if usage.CostUSD > 0 {
		m.cost.Add(usage.CostUSD)
	} else {
		add(m.unpriced, usage.Tokens())
	}
}
