package monitor

import (
	"cmp"
	"slices"
	"time"

	"aftersave/internal/database"
	"aftersave/jobs"
	"aftersave/latency"
)

// minLoadWindow is the minimum window for a process's load and rates. It is about one sample, so that a burst is
// not averaged with the idle time before it.
const minLoadWindow = sampleInterval - time.Second

// recentActivity aggregates the samples of all processes within diagnosisWindow.
type recentActivity struct {
	counters latency.JobCountersList
	// liveProcesses holds the sum of the latest samples of each running process.
	liveProcesses []*sample
}

func sumRecentSamples(samples []sample, now database.Time) recentActivity {
	var r recentActivity
	latest := map[int64]*sample{}
	for _, s := range slices.Backward(samples) {
		r.counters.Add(s.Counters)
		sum := latest[s.processID]
		if sum == nil {
			latest[s.processID] = &s
			if !s.Load.Stopped && now.Sub(s.takenAt) < livenessTimeout {
				r.liveProcesses = append(r.liveProcesses, &s)
			}
		} else if sum.Load.Span < minLoadWindow {
			sum.Counters.Add(s.Counters)
			sum.Load.Span += s.Load.Span
			sum.Load.Slots = append(sum.Load.Slots, s.Load.Slots...)
			sum.Load.OwnCPU += s.Load.OwnCPU
			sum.Load.UsedCPU += s.Load.UsedCPU
		}
	}
	slices.SortFunc(r.liveProcesses, func(a, b *sample) int {
		return cmp.Or(cmp.Compare(a.Load.Host, b.Load.Host), cmp.Compare(a.Load.PID, b.Load.PID))
	})
	return r
}

// computeRate sums the per-second rate of count over the live processes. Each rate is computed separately, because
// the samples of different processes may cover different windows.
func (r recentActivity) computeRate(count func(latency.JobCountersList) int64) (rate float64) {
	for _, s := range r.liveProcesses {
		rate += float64(count(s.Counters)) / max(s.Load.Span, time.Second).Seconds()
	}
	return max(rate, 0)
}

func (l processLoad) computeCPUUtilization() float64 {
	return computeFraction(l.UsedCPU, time.Duration(l.CPUs)*l.Span)
}

// sumCPUUsage sums the CPU usage of the machines that run workers. It returns nil until a process with workers has
// been sampled for at least one second.
func (r recentActivity) sumCPUUsage() *latency.CPUUsage {
	var cpu latency.CPUUsage
	var cpus float64
	counted := map[string]bool{}
	for _, s := range r.liveProcesses {
		load := s.Load
		if load.Workers == 0 || load.Span < time.Second {
			continue
		}
		cpu.WorkerCPUs += load.OwnCPU.Seconds() / load.Span.Seconds()
		if !counted[load.Host] {
			counted[load.Host] = true
			cpus += float64(load.CPUs)
			cpu.IdleCPUs += float64(load.CPUs) * (1 - load.computeCPUUtilization())
		}
	}
	if cpus == 0 {
		return nil
	}
	cpu.Utilization = 1 - cpu.IdleCPUs/cpus
	return &cpu
}

func (r recentActivity) listProcesses() []Process {
	processes := make([]Process, len(r.liveProcesses))
	for i, s := range r.liveProcesses {
		load := s.Load
		processes[i] = Process{Host: load.Host, PID: load.PID, Workers: load.Workers, CPUs: load.CPUs,
			CPUShare:  load.computeCPUUtilization(),
			BusyShare: measureSlots([]*sample{s}, jobs.ResourceCPU, "").BusyShare}
	}
	return processes
}
