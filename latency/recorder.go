package latency

import (
	"sync"
	"time"

	"go.uber.org/zap"
)

// Recorder logs and counts the job attempts of one process. It is safe for concurrent use.
type Recorder struct {
	log     *zap.Logger
	target  time.Duration
	metrics metrics
	// fields pools *[]zap.Field values, which avoids allocating about 1 KB for each line.
	fields sync.Pool

	mu         sync.Mutex
	counters   JobCountersList
	slotTimers map[slotKey]*slotTimer
}

// NewRecorder returns a recorder that logs a warning when a job with SourceSave has a delay above target.
func NewRecorder(log *zap.Logger, target time.Duration) *Recorder {
	return &Recorder{log: log, target: target, metrics: newMetrics(), slotTimers: map[slotKey]*slotTimer{},
		fields: sync.Pool{New: func() any { return new([]zap.Field) }}}
}

// GetDelayTarget returns the maximum acceptable delay of a job with SourceSave.
func (r *Recorder) GetDelayTarget() time.Duration { return r.target }

// RecordStart logs the start of attempt and records its delay.
func (r *Recorder) RecordStart(attempt Attempt) {
	delay := max(attempt.Delay, 0)
	level := zap.InfoLevel
	fields := r.fields.Get().(*[]zap.Field)
	*fields = attempt.appendStartFields(attempt.appendFields((*fields)[:0]))
	if attempt.Source == SourceSave && delay > r.target {
		level = zap.WarnLevel
	}
	r.log.Log(level, startedMessage, *fields...)
	r.fields.Put(fields)

	r.metrics.delay.WithLabelValues(attempt.Kind, attempt.Source).Observe(delay.Seconds())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counters.getOrCreate(attempt.Kind, attempt.Source).Delay.Observe(delay)
}

// RecordFinish logs the result of attempt and records its outcome and step durations.
func (r *Recorder) RecordFinish(attempt Attempt, result Result) {
	level := zap.WarnLevel
	switch result.Outcome {
	case outcomeDone, outcomeDeferred:
		level = zap.InfoLevel
	case outcomeFailed:
		level = zap.ErrorLevel
	}
	fields := r.fields.Get().(*[]zap.Field)
	*fields = result.appendFields(attempt.appendFields((*fields)[:0]))
	r.log.Log(level, finishedMessage, *fields...)
	r.fields.Put(fields)

	r.metrics.outcomes.WithLabelValues(attempt.Kind, attempt.Source, result.Outcome).Inc()
	for _, step := range result.Steps {
		r.metrics.step.WithLabelValues(attempt.Kind, step.Name).Observe(step.Duration.Seconds())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counters.getOrCreate(attempt.Kind, attempt.Source).recordResult(result)
}

// RecordEnqueue records that count jobs were committed.
func (r *Recorder) RecordEnqueue(kind, source string, count int) {
	r.metrics.enqueued.WithLabelValues(kind, source).Add(float64(count))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counters.getOrCreate(kind, source).Enqueued += int64(count)
}

// RecordMerge records that count enqueue requests were merged into a waiting job of kind.
func (r *Recorder) RecordMerge(kind string, count int) {
	r.metrics.merged.WithLabelValues(kind).Add(float64(count))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counters.getOrCreate(kind, "").Merged += int64(count)
}

// RecordSave records elapsed as the duration of one product save.
func (r *Recorder) RecordSave(elapsed time.Duration) { r.metrics.save.Observe(elapsed.Seconds()) }

// TakeCounters returns the counters accumulated since the previous call, and resets them.
func (r *Recorder) TakeCounters() JobCountersList {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := r.counters
	r.counters = nil
	return taken
}
