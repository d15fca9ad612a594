package monitor

import (
	"context"
	"math"
	"time"

	"aftersave/internal/redisconn"
	"aftersave/jobs"
	"aftersave/latency"
)

// BuildReport returns the state of the pipeline. Samples of other processes are up to sampleInterval old.
func (m *Monitor) BuildReport(ctx context.Context) (Report, error) {
	m.sampler.refreshSample(ctx)
	stats, err := m.ReadQueueStats(ctx)
	if err != nil {
		return Report{}, err
	}
	now := m.db.Now()
	samples, err := readSamples(ctx, m.db, getRecentResolution(), now)
	if err != nil {
		return Report{}, err
	}
	hour, err := m.hour.getOrLoad(func() (history, error) { return m.readHistory(ctx, getHourResolution(), now) })
	if err != nil {
		return Report{}, err
	}
	day, err := m.day.getOrLoad(func() (history, error) { return m.readHistory(ctx, getDayResolution(), now) })
	if err != nil {
		return Report{}, err
	}
	outbound, err := m.readOutboundStatus(ctx)
	if err != nil {
		return Report{}, err
	}
	problems, err := m.listProblems(ctx, stats)
	if err != nil {
		return Report{}, err
	}

	activity := sumRecentSamples(samples, now)
	var queued jobs.KindStats
	for _, kind := range stats.Queues {
		if kind.Name == m.config.SaveKind {
			queued = kind
		}
	}
	evidence := m.buildEvidence(activity, queued)
	evidence.Problems = problems
	evidence.RedisDown = stats.Redis == "down"
	// An ACL without INFO is a valid configuration, so ReasonUnknownLimit is not reported.
	if stats.RedisRestriction.Reason != redisconn.ReasonUnknownLimit {
		evidence.RedisReason = string(stats.RedisRestriction.Reason)
		evidence.RedisDetail = stats.RedisRestriction.Detail
	}
	evidence.Baseline.Add(&day.baseline)
	// The hourly baseline is needed during the first 15 minutes, when the daily one is empty.
	evidence.Baseline.Add(&hour.baseline)

	report := Report{At: now.UTC(), Diagnosis: latency.Diagnose(evidence), Oldest: findOldestUnfinishedJob(stats),
		Problems:  problems,
		Backlog:   m.buildBacklog(activity, queued),
		Processes: activity.listProcesses(),
		Hour:      hour.period,
		Day:       day.period,
		Outbound:  outbound}
	for _, source := range []jobs.Source{jobs.SourceSave, jobs.SourceImport, jobs.SourceRebuild} {
		counts := queued.Sources[source]
		report.Sources = append(report.Sources, Source{Name: string(source), Waiting: counts.Waiting,
			OldestWaitingMS: counts.OldestWaitingMS,
			Delay:           hour.total.SumByKind(m.config.SaveKind, string(source)).Delay.ComputeSummary()})
	}
	return report, nil
}

func (m *Monitor) buildEvidence(activity recentActivity, queued jobs.KindStats) latency.Evidence {
	kind := m.config.SaveKind
	counts := queued.Sources[jobs.SourceSave]
	evidence := latency.Evidence{
		Target:        m.recorder.GetDelayTarget(),
		Saves:         activity.counters.SumByKind(kind, latency.SourceSave),
		CPU:           activity.sumCPUUsage(),
		Waiting:       counts.Waiting,
		OldestWaiting: convertToDuration(counts.OldestWaitingMS),
		Retrying:      counts.Retrying,
		Paused:        queued.Paused,
	}
	workers := measureSlots(activity.liveProcesses, jobs.ResourceCPU, "")
	evidence.Workers = workers.Slots
	evidence.BusyShare = workers.BusyShare
	evidence.ArrivalsPerSecond = activity.computeRate(func(t latency.JobCountersList) int64 {
		return t.SumByKind(kind, latency.SourceSave).Enqueued - t.SumByKind(kind, "").Merged
	})
	completionsPerSecond := activity.computeRate(func(t latency.JobCountersList) int64 {
		saves := t.SumByKind(kind, latency.SourceSave)
		return saves.Finished - saves.Retried
	})
	growthPerSecond := evidence.ArrivalsPerSecond - completionsPerSecond
	waits := selectWaits(queued.Waits, jobs.SourceSave)
	evidence.Bottleneck = activity.measureBottleneck(waits, growthPerSecond)
	if oldestAge := convertToDuration(counts.OldestUnfinishedMS); counts.Running > 0 && oldestAge > evidence.Target {
		evidence.DatabaseTime = activity.measureDatabaseTime(oldestAge)
	}
	if !queued.Paused {
		evidence.DrainTime = activity.estimateDrainTime(waits, growthPerSecond)
	}
	if counts.Retrying > 0 {
		evidence.OldestRetrying = convertToDuration(counts.OldestUnfinishedMS)
	}
	return evidence
}

func (m *Monitor) buildBacklog(activity recentActivity, queued jobs.KindStats) Backlog {
	b := Backlog{Waiting: queued.Waiting, Running: queued.Running, Retrying: queued.Retrying, Failed: queued.Failed,
		Waits:                queued.Waits,
		ArrivalsPerSecond:    activity.computeRate(m.countArrivals),
		CompletionsPerSecond: activity.computeRate(m.countCompletions)}
	if !queued.Paused {
		drainTime := activity.estimateDrainTime(queued.Waits, b.ArrivalsPerSecond-b.CompletionsPerSecond)
		b.DrainMS = math.Ceil(latency.ConvertToMilliseconds(drainTime))
	}
	return b
}

// countArrivals may return a negative count for one process or minute, because a merge is recorded by the process
// that completes the job.
func (m *Monitor) countArrivals(counters latency.JobCountersList) int64 {
	all := counters.SumByKind(m.config.SaveKind, "")
	return all.Enqueued - all.Merged
}

func (m *Monitor) countCompletions(counters latency.JobCountersList) int64 {
	all := counters.SumByKind(m.config.SaveKind, "")
	return all.Finished - all.Retried
}

func findOldestUnfinishedJob(stats jobs.Stats) (oldest *OldestJob) {
	for _, kind := range stats.Queues {
		for source, counts := range kind.Sources {
			if counts.CountPending() > 0 && (oldest == nil || counts.OldestUnfinishedMS > oldest.AgeMS) {
				oldest = &OldestJob{Kind: kind.Name, Source: string(source), AgeMS: counts.OldestUnfinishedMS}
			}
		}
	}
	return oldest
}

func convertToDuration(ms float64) time.Duration {
	return time.Duration(ms * float64(time.Millisecond))
}
