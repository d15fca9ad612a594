package view

import "aftersave/jobs"

// Processing is the status of a product's latest post-processing job.
type Processing struct {
	State  string            `json:"state" enum:"queued,running,retrying,done,failed"`
	WaitMS float64           `json:"wait_ms" doc:"From the save to the start of its first step."`
	Steps  []jobs.StepTiming `json:"steps" nullable:"false"`
	Error  string            `json:"error,omitempty"`
	JobID  int64             `json:"-"`
}

// NewProcessing returns the view of status. The API's name for jobs.StateWaiting is "queued".
func NewProcessing(status jobs.Status) *Processing {
	processing := &Processing{
		State:  string(status.State),
		WaitMS: status.Timeline.WaitMS,
		Steps:  convertNilToEmpty(status.Timeline.Steps),
		Error:  status.Error,
		JobID:  status.JobID,
	}
	if status.State == jobs.StateWaiting {
		processing.State = "queued"
	}
	return processing
}

// HasEnded reports whether State is final, until a manual retry or another save.
func (p *Processing) HasEnded() bool {
	return p.State == string(jobs.StateDone) || p.State == string(jobs.StateFailed)
}
