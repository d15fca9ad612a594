package monitor

import (
	"time"

	"aftersave/internal/database"
	"aftersave/jobs"
	"aftersave/latency"
)

// resolution is the interval width of a series of samples. Each process updates all three resolutions, so a daily
// report reads a few hundred rows and no rollup job is needed.
type resolution struct {
	width time.Duration
	// rowCount is the number of intervals that are reported and retained.
	rowCount int
}

func getRecentResolution() resolution {
	return resolution{sampleInterval, int(diagnosisWindow / sampleInterval)}
}
func getHourResolution() resolution { return resolution{time.Minute, 60} }
func getDayResolution() resolution  { return resolution{15 * time.Minute, 96} }

func (r resolution) getWidthSeconds() int64 { return int64(r.width / time.Second) }

func (r resolution) truncateTime(t database.Time) database.Time {
	return t - t%database.Time(r.width.Microseconds())
}

func (r resolution) getRetentionCutoff(now database.Time) database.Time {
	return now.Add(-r.width * time.Duration(r.rowCount))
}

// sample holds the activity of one process in one interval. Its exported fields are stored as JSON.
type sample struct {
	processID int64
	// takenAt is the end of the interval at the recent resolution, and its start at the others.
	takenAt database.Time

	Counters latency.JobCountersList `json:"tallies,omitempty"`
	// Load is set only at the recent resolution.
	Load processLoad `json:"load,omitzero"`
}

// processLoad holds the worker and CPU usage of a process during Span.
type processLoad struct {
	Host    string        `json:"host"`
	PID     int           `json:"pid"`
	Workers int           `json:"workers"`
	CPUs    int           `json:"cpus"`
	Stopped bool          `json:"stopped,omitempty"`
	Span    time.Duration `json:"span"`
	// Limits and Slots hold the slot counts of the process, and their usage.
	Limits map[jobs.Resource]jobs.Limit `json:"limits,omitempty"`
	Slots  []latency.SlotUsage          `json:"slots,omitempty"`
	OwnCPU time.Duration                `json:"own_cpu"` // It is the sum over all CPUs.
	// UsedCPU is the CPU time of all programs, summed over the CPUs.
	UsedCPU time.Duration `json:"used_cpu"`
}
