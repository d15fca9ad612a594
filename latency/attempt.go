package latency

import (
	"time"

	"go.uber.org/zap"
)

// These are the messages of the two log lines that every attempt writes.
const (
	startedMessage  = "job started"
	finishedMessage = "job finished"
)

// SourceSave is the source of jobs that a product save enqueued. Only these jobs are compared with the delay
// target, so that an import's backlog is not reported as an incident.
const SourceSave = "save"

const sourceRebuild = "rebuild"

const (
	outcomeDone     = "done"
	outcomeRetry    = "retry"
	outcomeFailed   = "failed"
	outcomeDeferred = "deferred"
)

// Attempt is one run of a job.
type Attempt struct {
	Kind  string
	JobID int64
	// KeyField is the log field name for Key, such as "product_id". If it is empty, Key is not logged.
	KeyField   string
	Key        int64
	ExternalID string
	RequestID  string
	Source     string // It is save, import, rebuild or schedule.
	Number     int    // It is 1 for the first attempt.
	// Delay is the time from the job's due time to its start.
	Delay time.Duration
	// Resource is what the attempt starts with a slot of, and Host is the host whose share that slot is, or empty.
	Resource, Host string
}

// StepTime is the duration of one step of an attempt.
type StepTime struct {
	Name     string
	Duration time.Duration
}

// Result holds the outcome and the durations of an attempt.
type Result struct {
	Outcome string // It is done, deferred, retry, dropped or failed.
	Err     error
	// Run is the duration of this attempt.
	Run time.Duration
	// Total is the time since the job was enqueued, including earlier attempts.
	Total time.Duration
	// SlotWait is the time spent waiting for slots after the start. Run and Steps exclude it.
	SlotWait time.Duration
	// Hosts lists the hosts that the steps contacted, separated by commas.
	Hosts string
	Steps []StepTime
}

func (a Attempt) appendFields(fields []zap.Field) []zap.Field {
	fields = append(fields, zap.String("kind", a.Kind), zap.Int64("job_id", a.JobID))
	if a.KeyField != "" {
		fields = append(fields, zap.Int64(a.KeyField, a.Key))
	}
	if a.ExternalID != "" {
		fields = append(fields, zap.String("external_id", a.ExternalID))
	}
	if a.RequestID != "" {
		fields = append(fields, zap.String("request_id", a.RequestID))
	}
	return append(fields, zap.String("source", a.Source), zap.Int("attempt", a.Number))
}

func (a Attempt) appendStartFields(fields []zap.Field) []zap.Field {
	if a.Resource != "" {
		fields = append(fields, zap.String("resource", a.Resource))
	}
	if a.Host != "" {
		fields = append(fields, zap.String("host", a.Host))
	}
	return append(fields, zap.Float64("delay_ms", ConvertToMilliseconds(max(a.Delay, 0))))
}

func (r Result) appendFields(fields []zap.Field) []zap.Field {
	fields = append(fields, zap.String("outcome", r.Outcome))
	if r.Err != nil {
		fields = append(fields, zap.String("error", r.Err.Error()))
	}
	fields = append(
		fields,
		zap.Float64("run_ms", ConvertToMilliseconds(r.Run)),
		zap.Float64("total_ms", ConvertToMilliseconds(r.Total)),
	)
	if r.SlotWait > 0 {
		fields = append(fields, zap.Float64("slot_wait_ms", ConvertToMilliseconds(r.SlotWait)))
	}
	if r.Hosts != "" {
		fields = append(fields, zap.String("host", r.Hosts))
	}
	for _, step := range r.Steps {
		fields = append(fields, zap.Float64(step.Name+"_ms", ConvertToMilliseconds(step.Duration)))
	}
	return fields
}

// ConvertToMilliseconds converts duration to milliseconds with microsecond precision, the unit of logs and reports.
func ConvertToMilliseconds(duration time.Duration) float64 {
	return float64(duration.Microseconds()) / 1000
}
