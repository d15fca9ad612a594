// Package monitor reports the state of the pipeline across all processes. Each process writes a sample to
// aftersave_samples every five seconds, and any process can aggregate the samples into a report.
package monitor

import (
	"time"

	"aftersave/jobs"
	"aftersave/latency"
)

// Report is the state of the pipeline over all processes.
type Report struct {
	At time.Time `json:"at"`
	// Diagnosis is derived from the saves of the last 15 seconds and the jobs that are waiting now.
	Diagnosis latency.Diagnosis `json:"verdict"`
	Problems  []latency.Problem `json:"problems" doc:"Failing images, deliveries and jobs, and paused kinds; the most severe first"`
	// Sources always has three elements, in the order save, import, rebuild.
	Sources   []Source       `json:"sources"`
	Oldest    *OldestJob     `json:"oldest_unfinished,omitempty" doc:"Absent when no job is unfinished"`
	Outbound  OutboundStatus `json:"outbound"`
	Backlog   Backlog        `json:"backlog"`
	Processes []Process      `json:"processes"`
	Hour      Period         `json:"hour" doc:"60 points of a minute"`
	Day       Period         `json:"day" doc:"96 points of 15 minutes"`
}

// Source holds the delay and the backlog of the product processing jobs of one source.
type Source struct {
	Name            string          `json:"name" enum:"save,import,rebuild"`
	Delay           latency.Summary `json:"delay" doc:"Over the last hour"`
	Waiting         int64           `json:"waiting"`
	OldestWaitingMS float64         `json:"oldest_waiting_ms"`
}

// OldestJob describes the oldest unfinished job.
type OldestJob struct {
	Kind   string  `json:"kind"`
	Source string  `json:"source"`
	AgeMS  float64 `json:"age_ms"`
}

// Backlog counts the unfinished product processing jobs of all sources.
type Backlog struct {
	Waiting              int64       `json:"waiting"`
	Waits                []jobs.Wait `json:"waits,omitempty" doc:"What those jobs wait for, longest wait first"`
	Running              int64       `json:"running"`
	Retrying             int64       `json:"retrying"`
	Failed               int64       `json:"failed"`
	ArrivalsPerSecond    float64     `json:"arrivals_per_second"`
	CompletionsPerSecond float64     `json:"completions_per_second"`
	DrainMS              float64     `json:"drain_ms" doc:"Time until nothing waits; 0 unless the backlog is shrinking"`
}

// Process describes a running `serve` or `work` process. BusyShare and CPUShare are fractions from 0 to 1.
type Process struct {
	Host      string  `json:"host"`
	PID       int     `json:"pid"`
	Workers   int     `json:"workers"`
	BusyShare float64 `json:"busy_share"`
	CPUs      int     `json:"cpus"`
	CPUShare  float64 `json:"cpu_share" doc:"Of its machine, by any program"`
}

// Period holds the statistics of the last hour or day.
type Period struct {
	Points []Point             `json:"points" doc:"Oldest first, with no gaps; the last is still filling"`
	Steps  []Step              `json:"steps" doc:"Where product processing spent its time"`
	Kinds  []latency.KindDelay `json:"kinds" doc:"The delay of every kind of job"`
}

// Point holds the statistics of one interval of a Period.
type Point struct {
	Start       time.Time       `json:"start"`
	Delay       latency.Summary `json:"delay" doc:"Of admins' saves; a count of 0 is a gap in the chart"`
	Arrivals    int64           `json:"arrivals" doc:"Products queued for processing, by any source"`
	Completions int64           `json:"completions"`
}

// Step is the time spent in one step of product processing.
type Step struct {
	Name   string  `json:"name"`
	Count  int64   `json:"count"`
	MeanMS float64 `json:"mean_ms"`
	Share  float64 `json:"share" doc:"Of the time in all steps"`
}
