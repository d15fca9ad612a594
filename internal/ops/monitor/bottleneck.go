package monitor

import (
	"slices"
	"time"

	"aftersave/jobs"
	"aftersave/latency"
)

// slotMeasurement holds the recent usage of one resource, or of one host's share of it, in several processes.
type slotMeasurement struct {
	latency.Bottleneck
	releasesPerSecond float64
}

func measureSlots(processes []*sample, resource jobs.Resource, host string) slotMeasurement {
	var m slotMeasurement
	m.Resource = string(resource)
	m.Host = host
	var busy, available time.Duration
	var jobCount int64
	for _, process := range processes {
		load := process.Load
		if load.Workers == 0 {
			continue
		}
		slots := jobs.WorkerConfig{Limits: load.Limits}.GetLimit(resource).GetSlots(host)
		m.Slots += slots
		// A process that has just started has measured nothing yet.
		if load.Span >= time.Second {
			m.ProcessCount++
		}
		available += time.Duration(slots) * load.Span
		for _, usage := range load.Slots {
			if usage.Resource == m.Resource && usage.Host == host {
				busy += usage.Busy
				jobCount += usage.JobCount
				m.releasesPerSecond += float64(usage.JobCount) / max(load.Span, time.Second).Seconds()
			}
		}
	}
	m.BusyShare = computeFraction(busy, available)
	if jobCount > 0 {
		m.HoldTime = busy / time.Duration(jobCount)
	}
	return m
}

// measureBottleneck measures the resource of the first of waits. It attributes growthPerSecond, the rate at which
// the backlog grows, to that resource.
func (r recentActivity) measureBottleneck(waits []jobs.Wait, growthPerSecond float64) latency.Bottleneck {
	if len(waits) == 0 {
		return latency.Bottleneck{}
	}
	m := measureSlots(r.liveProcesses, waits[0].Resource, waits[0].Host)
	m.Waiting = waits[0].Waiting
	m.ArrivalsPerSecond = max(m.releasesPerSecond+growthPerSecond, 0)
	return m.Bottleneck
}

// estimateDrainTime returns the time until waits are empty, if the backlog goes on shrinking as it was measured to.
// It returns 0 if the backlog is not shrinking, or if any of waits is not moving.
func (r recentActivity) estimateDrainTime(waits []jobs.Wait, growthPerSecond float64) time.Duration {
	if growthPerSecond >= 0 {
		return 0
	}
	var totalSeconds, slowestSeconds float64
	for _, wait := range waits {
		rate := measureSlots(r.liveProcesses, wait.Resource, wait.Host).releasesPerSecond
		if rate == 0 {
			return 0
		}
		totalSeconds += float64(wait.Waiting) / -growthPerSecond
		slowestSeconds = max(slowestSeconds, float64(wait.Waiting)/rate)
	}
	return time.Duration(max(totalSeconds, slowestSeconds) * float64(time.Second))
}

func selectWaits(waits []jobs.Wait, source jobs.Source) []jobs.Wait {
	return slices.DeleteFunc(slices.Clone(waits), func(wait jobs.Wait) bool { return wait.Source != source })
}

// measureDatabaseTime returns the mean time that a job spends in steps that use only the database. If jobs were
// in such steps throughout the samples and none left them, it returns oldestAge.
func (r recentActivity) measureDatabaseTime(oldestAge time.Duration) time.Duration {
	m := measureSlots(r.liveProcesses, jobs.ResourceDatabase, "")
	const minMeanJobCount = 0.9
	if m.HoldTime == 0 && m.ProcessCount > 0 && m.BusyShare*float64(m.Slots) > minMeanJobCount {
		return oldestAge
	}
	return m.HoldTime
}
