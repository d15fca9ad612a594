package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"aftersave/internal/database"
)

// Priority orders the jobs of a queue. The values are stored.
type Priority int

const (
	// PriorityHigh is for work that a user is waiting for.
	PriorityHigh Priority = iota
	// PriorityLow work runs when no high-priority job is waiting; see Limit.LowPrioritySlots.
	PriorityLow
	priorityCount
)

// normalize converts the stored value 2, which the first release gave to imported products, to PriorityLow.
func (p Priority) normalize() Priority { return min(p, PriorityLow) }

// Source identifies what enqueued a job. Only jobs from SourceSave are compared with the delay target.
type Source string

// The values of Source are stored and logged.
const (
	SourceSave     Source = "save"
	SourceImport   Source = "import"
	SourceRebuild  Source = "rebuild"
	SourceSchedule Source = "schedule"
)

// Request describes a run of the job for one kind and key.
type Request struct {
	Kind string
	// Key must not be negative.
	Key      int64
	Priority Priority
	Source   Source
	// Delay postpones the job. A negative value is the time for which the work has already waited elsewhere.
	Delay time.Duration
	// RequestID and ExternalID appear in the job's log lines.
	RequestID  string
	ExternalID string
}

// Enqueue adds jobs to tx, so that they exist if and only if tx commits. Their rows are written
// directly before the commit, after all other writes of tx.
func (q *Queue) Enqueue(tx *database.Tx, requests ...Request) {
	q.enqueueBuffer.Add(tx, requests...)
}

// EnqueueAndCommit calls Enqueue in a transaction of its own.
func (q *Queue) EnqueueAndCommit(ctx context.Context, requests ...Request) error {
	err := q.db.Write(ctx, func(tx *database.Tx) error {
		q.Enqueue(tx, requests...)
		return nil
	})
	if err != nil {
		return fmt.Errorf("enqueue jobs: %w", err)
	}
	return nil
}

// flushRequests writes the jobs in order of id, so that concurrent transactions lock them in the same order.
func (q *Queue) flushRequests(ctx context.Context, tx *database.Tx, requests []Request) error {
	rows, err := q.buildRows(ctx, tx, requests)
	if err != nil {
		return err
	}
	slices.SortStableFunc(rows, func(a, b jobRow) int { return cmp.Compare(a.ID, b.ID) })
	tx.AfterCommit(func() {
		readyJobs := make([]readyJob, len(rows))
		for i := range rows {
			readyJobs[i] = rows[i].toReadyJob()
			q.recorder.RecordEnqueue(rows[i].Kind, string(rows[i].Source), 1)
		}
		q.publishReadyJobs(readyJobs)
	})
	return upsertJobs(ctx, tx, rows)
}

func (q *Queue) buildRows(ctx context.Context, tx *database.Tx, requests []Request) ([]jobRow, error) {
	kindNames := make([]string, len(requests))
	for i, request := range requests {
		kindNames[i] = request.Kind
	}
	numbers, err := q.assignKindNumbers(ctx, tx, kindNames)
	if err != nil {
		return nil, err
	}
	now := q.db.Now()
	rows := make([]jobRow, len(requests))
	for i, request := range requests {
		rows[i] = jobRow{
			ID:         numbers.computeID(request.Kind, request.Key),
			Kind:       request.Kind,
			Priority:   request.Priority,
			Source:     request.Source,
			RequestID:  request.RequestID,
			ExternalID: request.ExternalID,
			EnqueuedAt: now.Add(min(request.Delay, 0)),
			DueAt:      now.Add(request.Delay),
		}
	}
	return rows, nil
}

// schedulePeriodicJobs inserts a due job for each periodic kind that has none.
func (q *Queue) schedulePeriodicJobs(ctx context.Context, tx *database.Tx) error {
	var requests []Request
	for _, name := range q.ListKindNames() {
		if q.kinds[name].Interval > 0 {
			requests = append(requests, Request{Kind: name, Priority: PriorityLow, Source: SourceSchedule})
		}
	}
	rows, err := q.buildRows(ctx, tx, requests)
	if err != nil {
		return err
	}
	return insertMissingJobs(ctx, tx, rows)
}
