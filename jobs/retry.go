package jobs

import (
	"errors"
	"math/rand/v2"
	"time"
)

// RetryPolicy determines how a failed attempt is retried. Choose it by whether anything else would redo the work.
type RetryPolicy int

const (
	// RetryUntilSuccess is for work that nothing else would redo. The job is retried for three days,
	// and then kept as failed until an operator retries it.
	RetryUntilSuccess RetryPolicy = iota
	// RetryBestEffort is for work that the next run redoes. The job is dropped after three attempts.
	RetryBestEffort
)

// The outcomes of an attempt appear in log lines and metrics.
const (
	outcomeDone    = "done"
	outcomeRetry   = "retry"
	outcomeDropped = "dropped"
	outcomeFailed  = "failed"
	// outcomeDeferred means that the job has returned to a queue, to wait for the slot of its next step.
	outcomeDeferred = "deferred"
)

const (
	maxBestEffortAttempts = 3
	firstBackoff          = time.Second
	maxBackoff            = time.Hour
	maxRetryAge           = 72 * time.Hour
	// minAttemptsBeforeFailure applies to a job that was paused or edited shortly before it reached maxRetryAge.
	minAttemptsBeforeFailure = 12

	// IsolationCrashCount is the number of consecutive expired leases from which a job runs alone in its
	// process, so that a further crash is not counted against other jobs.
	IsolationCrashCount = 2
	// MaxCrashCount is the number of consecutive expired leases after which a job is kept as failed.
	MaxCrashCount = 5
)

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent wraps err so that the job is not retried.
func Permanent(err error) error { return permanentError{err} }

type retryAfterError struct {
	error
	delay time.Duration
}

func (e retryAfterError) Unwrap() error { return e.error }

// RetryAfter wraps err so that the job's next attempt starts after delay at the earliest.
func RetryAfter(delay time.Duration, err error) error { return retryAfterError{err, delay} }

// classifyError returns the outcome of an attempt that ended with err and, for a retry, the delay before it.
func (p RetryPolicy) classifyError(err error, attempt int, age time.Duration) (outcome string, delay time.Duration) {
	if err == nil {
		return outcomeDone, 0
	}
	_, isPermanent := errors.AsType[permanentError](err)
	switch {
	case p == RetryBestEffort && (isPermanent || attempt >= maxBestEffortAttempts):
		return outcomeDropped, 0
	case isPermanent, age > maxRetryAge && attempt >= minAttemptsBeforeFailure:
		return outcomeFailed, 0
	}
	retryAfter, _ := errors.AsType[retryAfterError](err)
	return outcomeRetry, max(ComputeBackoff(attempt), retryAfter.delay)
}

// ComputeBackoff returns the delay after a failed attempt. It doubles from one second to one hour,
// minus up to 25% of jitter, so that jobs that failed together are not retried together.
func ComputeBackoff(attempt int) time.Duration {
	doublings := min(max(attempt-1, 0), 20)
	delay := min(firstBackoff<<doublings, maxBackoff)
	return delay - rand.N(delay/4)
}
