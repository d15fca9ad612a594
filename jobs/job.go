package jobs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"aftersave/internal/database"
	"aftersave/latency"
)

// ErrLeaseLost reports that another worker has claimed the job, or that it was cancelled.
var ErrLeaseLost = errors.New("the job's lease was lost")

// ErrSkipped is returned by a step that does not apply to its subject. The step is left out of the timeline
// and the log, its staged writes are kept, and the job goes on. It runs again if the job resumes.
var ErrSkipped = errors.New("the step does not apply")

// Job is one attempt, as its steps see it. Its methods are safe for concurrent use.
type Job struct {
	Key int64
	// Attempt is 1 for the first attempt.
	Attempt int
	// CrashCount is the number of consecutive leases that expired before this attempt; see MaxCrashCount.
	CrashCount int
	Priority   Priority
	Source     Source
	RequestID  string
	// EnqueuedAt is the time of the oldest request that this run covers.
	EnqueuedAt database.Time

	workers *Workers
	kind    *Kind
	// claimedRow is the job's row as it was before the claim.
	claimedRow jobRow
	claimedAt  database.Time
	lease      int64
	// leasedAt is accessed only by the heartbeat loop once the job is active.
	leasedAt  time.Time
	interrupt context.CancelCauseFunc
	// stepResource is the Resource of the running step.
	stepResource Resource

	commitMutex sync.Mutex
	mu          sync.Mutex
	// completed holds the uncommitted results of the steps that have succeeded.
	completed checkpoint
	// staged holds the writes of the running step.
	staged  []stagedWrite
	timings []latency.StepTime
	options completionOptions
	// committedStep is the last step whose completion has been committed.
	committedStep string

	// slot is nil between the steps that hold one. The job waits in queue if its attempt ends early.
	slot          *reservation
	queue         queueName
	stepHoldsSlot bool
	slotWait      time.Duration
	hosts         []string
	// attempt is nil until the start has been logged.
	attempt *latency.Attempt
}

// checkpoint is the progress that one commit stores.
type checkpoint struct {
	step     string
	timeline Timeline
	writes   []stagedWrite
}

// completionOptions holds what the steps requested for the case that the attempt succeeds.
type completionOptions struct {
	reschedule      bool
	rescheduleDelay time.Duration
	deleteTimeline  bool
}

func (w *Workers) newJob(kind *Kind, row jobRow, lease int64) *Job {
	return &Job{
		Key:           extractKey(row.ID),
		Attempt:       row.AttemptCount + 1,
		CrashCount:    row.CrashCount,
		Priority:      row.Priority.normalize(),
		Source:        row.Source,
		RequestID:     row.RequestID,
		EnqueuedAt:    row.EnqueuedAt,
		workers:       w,
		kind:          kind,
		claimedRow:    row,
		claimedAt:     w.queue.db.Now(),
		committedStep: row.Step,
		lease:         lease,
		leasedAt:      time.Now(),
		completed:     checkpoint{step: row.Step, timeline: parseTimeline(row.Timeline)},
	}
}

// Reschedule makes the job run again from its first step, delay after this attempt succeeds.
func (j *Job) Reschedule(delay time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.options.reschedule = true
	j.options.rescheduleDelay = delay
}

// RunInSlices calls processChunk until it returns true or an error. If work remains after sliceDuration,
// it reschedules the job and returns nil, which frees the slot for other jobs. The next attempt starts
// from the first step, so processChunk must store or stage its position.
func (j *Job) RunInSlices(sliceDuration time.Duration, processChunk func() (done bool, err error)) error {
	deadline := time.Now().Add(sliceDuration)
	for {
		done, err := processChunk()
		if err != nil || done {
			return err
		}
		if time.Now().After(deadline) {
			j.Reschedule(0)
			return nil
		}
	}
}

// DeleteTimeline deletes the stored timeline of the job's key when this attempt succeeds.
func (j *Job) DeleteTimeline() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.options.deleteTimeline = true
}

// Commit commits all staged writes now, so that a later failure of the step does not discard them.
func (j *Job) Commit(ctx context.Context) error {
	j.commitMutex.Lock()
	defer j.commitMutex.Unlock()
	j.mu.Lock()
	progress := j.buildCheckpoint()
	progress.writes = slices.Concat(progress.writes, j.staged)
	committedCount := len(j.staged)
	j.mu.Unlock()

	if _, err := j.workers.updates.Do(ctx, &jobUpdate{job: j, checkpoint: progress}); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.committedStep = progress.step
	j.completed.writes = nil
	j.staged = j.staged[committedCount:]
	return nil
}

// commitProgress calls Commit unless there is nothing to commit.
func (j *Job) commitProgress(ctx context.Context) error {
	j.mu.Lock()
	hasProgress := j.completed.step != j.committedStep || len(j.staged) > 0
	j.mu.Unlock()
	if !hasProgress {
		return ctx.Err()
	}
	return j.Commit(ctx)
}

// HasCompleted reports whether the named step has succeeded in this or an earlier attempt. A job resumes with
// the steps for which it is false, so a plan can gain, lose or reorder steps while jobs wait.
func (j *Job) HasCompleted(stepName string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.ContainsFunc(j.completed.timeline.Steps, func(step StepTiming) bool { return step.Name == stepName })
}

func (j *Job) runSteps(ctx context.Context) error {
	plan := j.kind.Plan
	// Loading overlaps with the wait for the first slot.
	runStep, err := plan.loadSubject(ctx, j)
	if err != nil {
		return err
	}
	if err := j.waitForSlot(ctx); err != nil {
		return err
	}
	for index, step := range plan.steps {
		if j.HasCompleted(step.name) {
			continue
		}
		j.stepResource = step.resource
		if step.resource == "" {
			j.recordStart()
		}
		startTime := time.Now()
		earlierSlotWait := j.slotWait
		err := runStep(ctx, index)
		j.endStep(step.name, time.Since(startTime)-(j.slotWait-earlierSlotWait), err)
		if err != nil && !errors.Is(err, ErrSkipped) {
			return err
		}
		j.releaseStepSlot()
	}
	return nil
}

func (j *Job) endStep(name string, duration time.Duration, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	staged := j.staged
	j.staged = nil
	if errors.Is(err, ErrSkipped) {
		j.completed.writes = append(j.completed.writes, staged...)
		return
	}
	if errors.Is(err, errDeferred) {
		return
	}
	j.timings = append(j.timings, latency.StepTime{Name: name, Duration: duration})
	if err == nil {
		j.completed.step = name
		j.completed.timeline.Steps = append(j.completed.timeline.Steps, StepTiming{name, toMilliseconds(duration)})
		j.completed.writes = append(j.completed.writes, staged...)
	}
}
