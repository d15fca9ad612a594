package latency

import "github.com/prometheus/client_golang/prometheus"

// metrics holds the per-process Prometheus series.
type metrics struct {
	delay, step                *prometheus.HistogramVec
	save                       prometheus.Histogram
	outcomes, enqueued, merged *prometheus.CounterVec
}

func newMetrics() metrics {
	seconds := []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600}
	buildOptions := func(name, help string) prometheus.HistogramOpts {
		return prometheus.HistogramOpts{Namespace: "aftersave", Name: name, Help: help, Buckets: seconds}
	}
	newCounter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "aftersave", Name: name, Help: help}, labels)
	}
	return metrics{
		delay: prometheus.NewHistogramVec(
			buildOptions("job_delay_seconds", "Time from when a job fell due to its start."),
			[]string{"kind", "source"}),
		step: prometheus.NewHistogramVec(
			buildOptions("job_step_duration_seconds", "Time that a step of a job took."), []string{"kind", "step"}),
		save: prometheus.NewHistogram(buildOptions(
			"save_duration_seconds", "Time to save a product with its job.",
		)),
		outcomes: newCounter("job_attempts_total", "Attempts that ended, by outcome.", "kind", "source", "outcome"),
		enqueued: newCounter("jobs_enqueued_total", "Jobs asked for.", "kind", "source"),
		merged:   newCounter("jobs_merged_total", "Requests that joined a job already waiting.", "kind"),
	}
}

// ListCollectors returns the recorder's series, to be registered with Prometheus.
func (r *Recorder) ListCollectors() []prometheus.Collector {
	m := r.metrics
	droppedLines := prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "aftersave_log_dropped_lines_total",
		Help: "Log lines dropped because standard output was not read or was closed.",
	}, func() float64 { return float64(countDroppedLines(r.log)) })
	return []prometheus.Collector{m.delay, m.step, m.save, m.outcomes, m.enqueued, m.merged, droppedLines}
}
