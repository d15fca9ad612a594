package latency

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// maxMinuteCount covers about 34 hours of continuous activity. At this limit, the half of the minutes with the
// lowest delay is evicted.
const maxMinuteCount = 2048

// minuteIndex aggregates the jobs with SourceSave by minute, to find the minutes with the highest delay.
type minuteIndex struct {
	target  time.Duration
	byStart map[int64]*minuteStats
	// evicted is the sum of the evicted minutes that were on time.
	evicted JobCounters
}

type minuteStats struct {
	JobCounters
	startTime time.Time
	// p95 is set by sortByDelayDescending.
	p95 float64
	// bottleneck is what the job with the longest delay waited for.
	bottleneck slotKey

	// These fields cover only late jobs, so that on-time jobs in the same minute do not lower the rates.
	lateStarts   int64
	lateRun      time.Duration
	due, working interval
}

// interval is the smallest time range that contains every time passed to extendTo.
type interval struct{ from, to time.Time }

func (i *interval) extendTo(t time.Time) {
	if i.from.IsZero() || t.Before(i.from) {
		i.from = t
	}
	if t.After(i.to) {
		i.to = t
	}
}

func (i *interval) getDuration() time.Duration { return i.to.Sub(i.from) }

func (all *minuteIndex) recordStart(at time.Time, delay time.Duration, waitedFor slotKey) {
	m := all.getOrCreateMinute(at)
	if delay > m.Delay.Max {
		m.bottleneck = waitedFor
	}
	m.Delay.Observe(delay)
	if delay > all.target {
		m.lateStarts++
		m.due.extendTo(at.Add(-delay))
	}
}

func (all *minuteIndex) recordFinish(at time.Time, result Result) {
	m := all.getOrCreateMinute(at)
	m.recordResult(result)
	if result.Total-result.Run > all.target {
		m.lateRun += result.Run
		m.working.extendTo(at.Add(-result.Run))
		m.working.extendTo(at)
	}
}

func (all *minuteIndex) getOrCreateMinute(at time.Time) *minuteStats {
	start := at.Unix() / 60 * 60
	m := all.byStart[start]
	if m == nil {
		if len(all.byStart) == maxMinuteCount {
			all.evictLowestDelays()
		}
		m = &minuteStats{startTime: time.Unix(start, 0).UTC()}
		all.byStart[start] = m
	}
	return m
}

func (all *minuteIndex) evictLowestDelays() {
	for _, m := range all.sortByDelayDescending()[maxMinuteCount/2:] {
		if !m.IsLate(all.target) {
			all.evicted.Add(&m.JobCounters)
		}
		delete(all.byStart, m.startTime.Unix())
	}
}

func (all *minuteIndex) sortByDelayDescending() []*minuteStats {
	sorted := make([]*minuteStats, 0, len(all.byStart))
	for _, m := range all.byStart {
		m.p95 = m.Delay.ComputeSummary().P95
		sorted = append(sorted, m)
	}
	slices.SortFunc(sorted, func(a, b *minuteStats) int {
		return cmp.Or(cmp.Compare(b.p95, a.p95), a.startTime.Compare(b.startTime))
	})
	return sorted
}

// buildEvidence reconstructs the Evidence of the late minute m from job lines alone.
func (all *minuteIndex) buildEvidence(m *minuteStats) Evidence {
	evidence := Evidence{Target: all.target, Saves: m.JobCounters}
	evidence.Baseline.Add(&all.evicted)
	for _, other := range all.byStart {
		if !other.IsLate(all.target) {
			evidence.Baseline.Add(&other.JobCounters)
		}
	}
	// During a backlog every slot is busy, so the mean number of concurrent jobs equals the slot count.
	slots := max(int(math.Round(computeRatio(m.lateRun, m.working.getDuration()))), 1)
	evidence.Workers = slots
	// The window is at least the delay target, because jobs that arrive simultaneously have that long to start.
	window := max(m.due.getDuration(), all.target, time.Millisecond)
	evidence.ArrivalsPerSecond = float64(m.lateStarts) / window.Seconds()
	evidence.Bottleneck = Bottleneck{
		// The log lines of the first release name no resource.
		Resource:          cmp.Or(m.bottleneck.resource, resourceCPU),
		Host:              m.bottleneck.host,
		Slots:             slots,
		ProcessCount:      1,
		BusyShare:         1,
		HoldTime:          m.Run / time.Duration(max(m.Finished, 1)),
		ArrivalsPerSecond: evidence.ArrivalsPerSecond,
	}
	evidence.BusyShare = 1
	return evidence
}
