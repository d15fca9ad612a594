package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"aftersave/internal/database"
)

const (
	// DefaultTimeout limits one attempt of a kind that has no Timeout.
	DefaultTimeout = 5 * time.Minute
	// A step that ignores the cancellation of its context for cancellationGracePeriod is abandoned.
	// Its lease is released, so it can commit nothing.
	cancellationGracePeriod = 2 * time.Second
	commitRetryInterval     = 200 * time.Millisecond
)

// executeJob runs one attempt of a claimed job that has a reservation.
func (w *Workers) executeJob(job *Job) {
	ctx, interrupt := context.WithCancelCause(w.jobsContext)
	defer interrupt(nil)
	job.interrupt = interrupt
	w.setActive(job.claimedRow.ID, job)

	attemptErr := w.runAttempt(ctx, job)
	// A slot of ResourceDatabase covers the commit. No other slot is held while the job waits for that.
	if queue := job.getQueue(); !job.holdsSlotOf(ResourceDatabase) {
		job.replaceSlot(nil, queue)
	}
	if !errors.Is(attemptErr, errDeferred) {
		job.recordStart()
	}
	if isDeclined(attemptErr) {
		w.declined.Add(job.claimedRow.ID)
	}
	update, nextRun := w.completeAttempt(job, attemptErr)
	w.setActive(job.claimedRow.ID, nil)
	job.recordFinish(update)
	job.replaceSlot(nil, queueName{})
	w.queue.publishReadyJobs(nextRun)
}

// setActive records that job is running in this process. A nil job deletes the record.
func (w *Workers) setActive(id int64, job *Job) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if job == nil {
		delete(w.active, id)
		return
	}
	w.active[id] = job
}

// runAttempt runs the steps in a separate goroutine, so that a step that hangs cannot keep its slot.
func (w *Workers) runAttempt(ctx context.Context, job *Job) error {
	if job.CrashCount >= MaxCrashCount {
		return Permanent(fmt.Errorf("the worker running this job died %d times in a row", job.CrashCount))
	}
	timeout := cmp.Or(job.kind.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				w.queue.log.Error("a job panicked", zap.Int64("job_id", job.claimedRow.ID), zap.Stack("stack"))
				result <- fmt.Errorf("panic: %v", cause)
			}
		}()
		result <- job.runSteps(ctx)
	}()

	select {
	case err := <-result:
		if err == nil || ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
		select {
		case err := <-result:
			if err == nil {
				return nil
			}
		case <-time.After(cancellationGracePeriod):
		}
	}
	if cause := context.Cause(ctx); !errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	return fmt.Errorf("timed out after %v", timeout)
}

// completeAttempt commits the end of an attempt, and returns the job's next run, if there is one.
// If the database rejects the staged writes, that error becomes the result of the attempt.
func (w *Workers) completeAttempt(job *Job, attemptErr error) (*jobUpdate, []readyJob) {
	update := w.buildJobUpdate(job, attemptErr)
	job.mu.Lock()
	update.checkpoint = job.buildCheckpoint()
	update.runTime = job.computeRunTime()
	update.options = job.options
	job.mu.Unlock()

	nextRun, err := w.commitWithRetry(update)
	if err != nil && !errors.Is(err, ErrLeaseLost) && !database.IsUnavailable(err) {
		update = w.buildJobUpdate(job, err)
		nextRun, err = w.commitWithRetry(update)
	}
	if err != nil {
		// The lease expires, and the sweep then publishes the job again.
		return &jobUpdate{outcome: outcomeRetry, err: err}, nil
	}
	return update, nextRun
}

func (w *Workers) buildJobUpdate(job *Job, attemptErr error) *jobUpdate {
	update := &jobUpdate{job: job, err: attemptErr, queue: job.getQueue()}
	if errors.Is(attemptErr, errDeferred) {
		update.outcome = outcomeDeferred
		deferral, _ := errors.AsType[deferredError](attemptErr)
		update.retryDelay = deferral.delay
		update.err = deferral.cause
		return update
	}
	if errors.Is(attemptErr, errShuttingDown) || errors.Is(attemptErr, ErrLeaseLost) || isDeclined(attemptErr) {
		update.outcome = outcomeRetry
		update.interrupted = true
		return update
	}
	age := w.queue.db.Now().Sub(job.claimedRow.EnqueuedAt)
	update.outcome, update.retryDelay = job.kind.RetryPolicy.classifyError(attemptErr, job.Attempt, age)
	return update
}

// commitWithRetry retries for up to three lease durations while the database is unavailable,
// so that a short outage does not cause completed work to be repeated.
func (w *Workers) commitWithRetry(update *jobUpdate) ([]readyJob, error) {
	deadline := time.Now().Add(3 * w.lease)
	for {
		nextRun, err := w.updates.Do(context.Background(), update)
		if !database.IsUnavailable(err) || time.Now().After(deadline) || w.jobsContext.Err() != nil {
			return nextRun, err
		}
		time.Sleep(commitRetryInterval)
	}
}
