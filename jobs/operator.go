package jobs

import (
	"context"
	"fmt"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/validation"
)

// operatorChunkSize keeps the transactions of an operator's command short, so that they do not delay saves.
const operatorChunkSize = 500

// ErrJobNotFound reports an id that has no job row. The job may have finished.
var ErrJobNotFound = validation.New(validation.CodeJobNotFound, nil)

// RetryJob makes a failed or retrying job due now, and resets its attempt count and age.
func (q *Queue) RetryJob(ctx context.Context, id int64) error {
	return q.db.Write(ctx, func(tx *database.Tx) error {
		rows, err := lockJobs(ctx, tx, []int64{id})
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return ErrJobNotFound
		}
		_, err = q.requeueJobs(ctx, tx, rows)
		return err
	})
}

// RetryKind is RetryJob for every failed or retrying job of the named kind. It returns their number.
func (q *Queue) RetryKind(ctx context.Context, kindName string) (int, error) {
	return q.updateInChunks(ctx, kindName, q.requeueJobs)
}

func (q *Queue) requeueJobs(ctx context.Context, tx *database.Tx, rows []jobRow) (int, error) {
	now := q.db.Now()
	var requeuedRows []jobRow
	var readyJobs []readyJob
	for _, row := range rows {
		state := row.computeState(now)
		if state == StateRunning || state == StateWaiting {
			continue
		}
		requeued := row
		requeued.restart(now)
		requeued.releaseLease()
		requeued.Step = row.Step
		requeued.Timeline = row.Timeline
		requeuedRows = append(requeuedRows, requeued)
		readyJobs = append(readyJobs, requeued.toReadyJob())
	}
	tx.AfterCommit(func() { q.publishReadyJobs(readyJobs) })
	return len(requeuedRows), writeJobs(ctx, tx, requeuedRows)
}

// CancelKind deletes every job of the named kind, and returns their number. A running job loses its lease,
// and so commits nothing more. A periodic kind is scheduled again.
func (q *Queue) CancelKind(ctx context.Context, kindName string) (int, error) {
	return q.updateInChunks(ctx, kindName, func(ctx context.Context, tx *database.Tx, rows []jobRow) (int, error) {
		return len(rows), q.cancelJobs(ctx, tx, q.kinds[kindName], rows)
	})
}

func (q *Queue) cancelJobs(ctx context.Context, tx *database.Tx, kind *Kind, rows []jobRow) error {
	ids := make([]int64, len(rows))
	keys := make([]int64, len(rows))
	for i, row := range rows {
		ids[i] = row.ID
		keys[i] = extractKey(row.ID)
	}
	if kind.OnCancel != nil {
		if err := kind.OnCancel(ctx, tx, keys); err != nil {
			return err
		}
	}
	if err := deleteJobs(ctx, tx, ids); err != nil {
		return err
	}
	if kind.Interval == 0 {
		return nil
	}
	return q.schedulePeriodicJobs(ctx, tx)
}

// chunkUpdate changes locked rows, and returns how many it changed.
type chunkUpdate func(context.Context, *database.Tx, []jobRow) (int, error)

// updateInChunks calls update for all jobs of the named kind, in one transaction for each chunk,
// and returns the sum of its results.
func (q *Queue) updateInChunks(ctx context.Context, kindName string, update chunkUpdate) (int, error) {
	if err := q.checkKindRegistered(kindName); err != nil {
		return 0, err
	}
	pages := database.ReadKeyPages(-1, func(afterID int64) ([]int64, error) {
		return readJobIDs(ctx, q.db, kindName, afterID, operatorChunkSize)
	})
	totalCount := 0
	for ids, err := range pages {
		if err != nil {
			return totalCount, err
		}
		var changedCount int
		err = q.db.Write(ctx, func(tx *database.Tx) error {
			rows, err := lockJobs(ctx, tx, ids)
			if err != nil {
				return err
			}
			changedCount, err = update(ctx, tx, rows)
			return err
		})
		if err != nil {
			return totalCount, fmt.Errorf("update %s jobs: %w", kindName, err)
		}
		totalCount += changedCount
	}
	return totalCount, nil
}

// IsPaused reports whether an operator has paused the named kind.
func (q *Queue) IsPaused(ctx context.Context, kindName string) (bool, error) {
	pausedKinds, err := readPausedKinds(ctx, q.db)
	return slices.Contains(pausedKinds, kindName), err
}

// SetPaused pauses or resumes the named kind in all processes. Jobs that are already running finish.
func (q *Queue) SetPaused(ctx context.Context, kindName string, paused bool) error {
	if err := q.checkKindRegistered(kindName); err != nil {
		return err
	}
	return q.db.Write(ctx, func(tx *database.Tx) error { return writePaused(ctx, tx, kindName, paused) })
}
