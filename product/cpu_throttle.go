package product

import (
	"sync/atomic"
	"time"

	"aftersave/internal/database"
)

// idleToRunRatio keeps the throttled work below a tenth of one core.
const idleToRunRatio = 12

// cpuThrottle limits the CPU share of recounts: a run is followed by an idle period that is proportional to its
// duration. Package dedupe merges the requests of a burst, but under continuous saves it still enqueues a recount
// after every recountDelay, however long one takes.
type cpuThrottle struct {
	// idleUntil is a database.Time.
	idleUntil atomic.Int64
}

// getDelay returns the time from now until the next run may start. It is not positive if that may start at once.
func (t *cpuThrottle) getDelay(now database.Time) time.Duration {
	return database.Time(t.idleUntil.Load()).Sub(now)
}

func (t *cpuThrottle) recordRun(startedAt, endedAt database.Time) {
	idleDuration := idleToRunRatio * endedAt.Sub(startedAt)
	t.idleUntil.Store(int64(endedAt.Add(idleDuration)))
}
