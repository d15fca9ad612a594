package jobs

import (
	"math"

	"aftersave/internal/database"
)

const (
	// failedDueTime is the due time of a failed job, which never becomes due.
	failedDueTime = database.Time(math.MaxInt64)
	// firstGeneration is the generation of a row into which no request has been merged.
	firstGeneration = 1
)

// jobRow is a stored job. The row is the authoritative state: Redis holds only the ids of ready jobs.
type jobRow struct {
	ID         int64    `db:"id"`
	Kind       string   `db:"kind"`
	Priority   Priority `db:"priority"`
	Source     Source   `db:"source"`
	RequestID  string   `db:"request_id"`
	ExternalID string   `db:"external_id"`
	// EnqueuedAt is the time of the oldest request that no completed run has covered.
	EnqueuedAt database.Time `db:"enqueued_at"`
	DueAt      database.Time `db:"due_at"`
	// Generation is incremented by each merged request.
	Generation   int64 `db:"generation"`
	AttemptCount int   `db:"attempt"`
	// CrashCount is the number of consecutive leases that expired.
	CrashCount int `db:"crashes"`
	// Lease is a random token, or 0 when no worker holds the job.
	Lease      int64         `db:"lease"`
	LeaseUntil database.Time `db:"lease_until"`
	// Step is the name of the last completed step.
	Step      string `db:"step"`
	Timeline  string `db:"timeline"`
	LastError string `db:"error"`
	// Queue is the stored form of the queueName that the next step waits in, or empty for that of the kind.
	Queue string `db:"queue"`
}

// restart resets the row to a new job that is due at dueAt.
func (r *jobRow) restart(dueAt database.Time) {
	r.EnqueuedAt = dueAt
	r.DueAt = dueAt
	r.AttemptCount = 0
	r.CrashCount = 0
	r.Step = ""
	r.Timeline = ""
	r.LastError = ""
	r.Queue = ""
}

func (r *jobRow) releaseLease() {
	r.Lease = 0
	r.LeaseUntil = 0
}

func (r *jobRow) computeState(now database.Time) State {
	switch {
	case r.LeaseUntil > now:
		return StateRunning
	case r.DueAt == failedDueTime:
		return StateFailed
	case r.AttemptCount > 0:
		return StateRetrying
	}
	return StateWaiting
}

func (r *jobRow) toReadyJob() readyJob {
	return readyJob{ID: r.ID, indexRange: r.getIndexRange(), DueAt: r.DueAt}
}

func (r *jobRow) getIndexRange() indexRange {
	return indexRange{Kind: r.Kind, Priority: r.Priority, Queue: r.Queue}
}
