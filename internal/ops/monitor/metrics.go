package monitor

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"aftersave/internal/redisconn"
	"aftersave/jobs"
)

// scrapeTimeout is below Prometheus's default timeout, so that an unresponsive database is reported as
// aftersave_database_up 0 and the scrape succeeds.
const scrapeTimeout = 5 * time.Second

// NewMetricsHandler returns the Prometheus handler. It exports this process's series and the queue's series, which are
// identical in every process.
func (m *Monitor) NewMetricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.recorder.ListCollectors()...)
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		queueCollector{m},
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "aftersave_workers", Help: "This process's --workers."},
			func() float64 { return float64(m.config.Limits[jobs.ResourceCPU].Slots) }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{
			Name: "aftersave_worker_busy_seconds_total",
			Help: "Time that those workers spent on images.",
		},
			func() float64 { return m.recorder.GetBusyTime(string(jobs.ResourceCPU)).Seconds() }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "aftersave_delay_target_seconds",
			Help: "This process's --delay-target.",
		},
			m.recorder.GetDelayTarget().Seconds),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// queueCollector is an unchecked collector: Describe sends no descriptors, so registration does not read the
// queue.
type queueCollector struct{ monitor *Monitor }

func (queueCollector) Describe(chan<- *prometheus.Desc) {}

func (c queueCollector) Collect(out chan<- prometheus.Metric) {
	newGauge := func(name, help string, labels ...string) func(float64, ...string) {
		description := prometheus.NewDesc("aftersave_"+name, help, labels, nil)
		return func(value float64, labelValues ...string) {
			out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labelValues...)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	stats, err := c.monitor.ReadQueueStats(ctx)
	newGauge("database_up", "1 if this process could read the queue.")(convertBoolToFloat(err == nil))
	if err != nil {
		return
	}
	if stats.Redis != "none" {
		newGauge("redis_up", "1 if this process can reach Redis.")(convertBoolToFloat(stats.Redis == "up"))
		setRestricted := newGauge("redis_restricted", "1 if Redis is up but not fully used, by reason.", "reason")
		for _, reason := range redisconn.ListReasons() {
			setRestricted(convertBoolToFloat(stats.RedisRestriction.Reason == reason), string(reason))
		}
	}
	if enabled, err := c.monitor.db.IsOutboundEnabled(ctx); err == nil {
		setEnabled := newGauge("outbound_enabled", "0 while the database is a copy that sends no mail or webhook.")
		setEnabled(convertBoolToFloat(enabled))
	}
	c.monitor.collectSourceMetrics(ctx, newGauge)
	setDepth := newGauge("queue_jobs", "Jobs of all processes, by state.", "kind", "source", "state")
	setOldestAge := newGauge(
		"queue_oldest_waiting_seconds", "Time since the oldest waiting job fell due.", "kind", "source",
	)
	setPaused := newGauge("queue_paused", "1 if an operator has paused the kind.", "kind")
	sources := []jobs.Source{jobs.SourceSave, jobs.SourceImport, jobs.SourceRebuild, jobs.SourceSchedule}
	for _, kind := range stats.Queues {
		setPaused(convertBoolToFloat(kind.Paused), kind.Name)
		// Empty queues report 0, because an absent series is indistinguishable from a failed scrape.
		for _, source := range sources {
			counts := kind.Sources[source]
			setOldestAge(counts.OldestWaitingMS/1000, kind.Name, string(source))
			for state, count := range map[jobs.State]int64{
				jobs.StateWaiting:  counts.Waiting,
				jobs.StateRunning:  counts.Running,
				jobs.StateRetrying: counts.Retrying,
				jobs.StateFailed:   counts.Failed,
			} {
				setDepth(float64(count), kind.Name, string(source), string(state))
			}
		}
	}
}

func convertBoolToFloat(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
