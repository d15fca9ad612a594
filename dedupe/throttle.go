package dedupe

import (
	"sync/atomic"
	"time"

	"aftersave/internal/database"
)

// Throttle limits how often one process enqueues a job, so that a burst of callers does not contend for the
// job's row. Unlike Trigger, it writes nothing to Redis, and the caller enqueues the job, possibly in its own
// transaction. It drops requests, so the job needs a delay or an interval that covers them. The zero value is usable.
type Throttle struct {
	nextAllowedAt atomic.Int64
}

// Allow returns true for at most one call in each interval.
func (t *Throttle) Allow(now database.Time, interval time.Duration) bool {
	nextAllowedAt := t.nextAllowedAt.Load()
	if int64(now) < nextAllowedAt {
		return false
	}
	return t.nextAllowedAt.CompareAndSwap(nextAllowedAt, int64(now.Add(interval)))
}

// AllowInTransaction is like Allow, but starts the interval only if tx commits.
func (t *Throttle) AllowInTransaction(tx *database.Tx, now database.Time, interval time.Duration) bool {
	if int64(now) < t.nextAllowedAt.Load() {
		return false
	}
	tx.AfterCommit(func() { t.nextAllowedAt.Store(int64(now.Add(interval))) })
	return true
}
