// Package breaker backs off from an external system as a whole. While the system fails, its resource has no slots,
// so its jobs wait as rows and use none of their attempts.
package breaker

import (
	"sync"
	"time"

	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/jobs"
)

const (
	// failureThreshold is the number of consecutive failures that opens the breaker.
	failureThreshold = 5
	// maxBackoff is also the longest time that jobs wait after the system has recovered.
	maxBackoff = 30 * time.Second
	// failureRetention is how long after a backoff its cause is still reported, if no call follows.
	failureRetention = 5 * time.Minute
	maxFailureBytes  = 500
)

// SlotSetter is the part of *jobs.Queue that a Breaker uses.
type SlotSetter interface {
	SetSlots(resource jobs.Resource, slots int)
}

// Breaker is a circuit breaker for one resource in one process. After each backoff it admits one call at a time,
// until a call succeeds.
type Breaker struct {
	Resource jobs.Resource

	queue SlotSetter
	slots int
	log   *zap.Logger

	mu           sync.Mutex
	failureCount int
	// backoffCount is the number of backoffs since the last success.
	backoffCount int
	openUntil    time.Time
	lastFailure  error
}

// New returns a closed breaker for resource, which has the given number of slots.
func New(queue SlotSetter, resource jobs.Resource, slots int, log *zap.Logger) *Breaker {
	return &Breaker{queue: queue, Resource: resource, slots: slots, log: log}
}

// RecordSuccess closes the breaker, unless a backoff is running, in which case the call started before it.
func (b *Breaker) RecordSuccess() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failureCount = 0
	if b.backoffCount == 0 || time.Now().Before(b.openUntil) {
		return
	}
	b.backoffCount = 0
	b.queue.SetSlots(b.Resource, b.slots)
	b.log.Info("an endpoint has recovered", zap.String("resource", string(b.Resource)))
}

// RecordFailure counts a call that failed with cause. A positive retryAfter opens the breaker at once,
// for at least that long.
func (b *Breaker) RecordFailure(cause error, retryAfter time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failureCount++
	b.lastFailure = cause
	now := time.Now()
	if now.Before(b.openUntil) {
		// The calls that were running when the breaker opened do not double the backoff.
		if now.Add(retryAfter).After(b.openUntil) {
			b.openFor(retryAfter)
		}
		return
	}
	if b.backoffCount == 0 && b.failureCount < failureThreshold && retryAfter <= 0 {
		return
	}
	if b.backoffCount == 0 {
		b.log.Warn("an endpoint is failing; its jobs wait",
			zap.String("resource", string(b.Resource)), zap.Error(cause))
	}
	b.backoffCount++
	b.openFor(max(retryAfter, min(jobs.ComputeBackoff(b.backoffCount), maxBackoff)))
}

// IsOpen reports whether a backoff is running.
func (b *Breaker) IsOpen() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Now().Before(b.openUntil)
}

// DescribeFailure returns the last error of a system that is failing, and otherwise "".
func (b *Breaker) DescribeFailure() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.backoffCount == 0 || time.Since(b.openUntil) > failureRetention {
		return ""
	}
	return database.TruncateUTF8(b.lastFailure.Error(), maxFailureBytes)
}

// openFor must be called with b.mu held.
func (b *Breaker) openFor(duration time.Duration) {
	openUntil := time.Now().Add(duration)
	b.openUntil = openUntil
	b.queue.SetSlots(b.Resource, 0)
	time.AfterFunc(duration, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.openUntil.Equal(openUntil) && b.backoffCount > 0 {
			b.queue.SetSlots(b.Resource, 1)
		}
	})
}
