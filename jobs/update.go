package jobs

import (
	"context"
	"time"

	"aftersave/internal/database"
)

const maxErrorBytes = 1000

// jobUpdate is one job's part of a commit: a checkpoint or, if outcome is set, the end of its attempt.
type jobUpdate struct {
	job *Job
	// checkpoint is nil if there is no progress to store.
	checkpoint *checkpoint
	outcome    string
	err        error
	retryDelay time.Duration
	// interrupted is set when the attempt does not count toward the retry policy.
	interrupted bool
	options     completionOptions
	// queue is where the job waits if it runs again from its checkpoint.
	queue queueName
	// runTime is the part of the attempt that was not spent waiting for a slot.
	runTime time.Duration
}

// commitJobUpdates applies the staged writes of batch, and then updates the job rows. For each update it
// returns the job's next run, if there is one. It returns ErrLeaseLost if any job in batch no longer holds
// its lease; Batcher then retries each job in its own transaction.
func (q *Queue) commitJobUpdates(ctx context.Context, tx *database.Tx, batch []*jobUpdate) ([][]readyJob, error) {
	if err := applyStagedWrites(ctx, tx, batch); err != nil {
		return nil, err
	}
	ids := make([]int64, len(batch))
	for i, update := range batch {
		ids[i] = update.job.claimedRow.ID
	}
	rows, err := lockJobs(ctx, tx, ids)
	if err != nil {
		return nil, err
	}
	rowsByID := make(map[int64]*jobRow, len(rows))
	for i := range rows {
		rowsByID[rows[i].ID] = &rows[i]
	}

	changes := rowChanges{endedKeys: map[ending][]int64{}}
	nextRuns := make([][]readyJob, len(batch))
	for i, update := range batch {
		row := rowsByID[ids[i]]
		if row == nil || row.Lease != update.job.lease {
			return nil, ErrLeaseLost
		}
		mergeCount := int(row.Generation - firstGeneration)
		if mergeCount > 0 && update.outcome != "" {
			tx.AfterCommit(func() { q.recorder.RecordMerge(row.Kind, mergeCount) })
		}
		nextRuns[i] = update.applyToRow(*row, q.db.Now(), &changes)
	}
	return nextRuns, changes.writeRows(ctx, tx)
}

func applyStagedWrites(ctx context.Context, tx *database.Tx, batch []*jobUpdate) error {
	var mergedWrites []stagedWrite
	for _, update := range batch {
		if update.checkpoint == nil {
			continue
		}
		for _, write := range update.checkpoint.writes {
			mergedWrites = write.mergeInto(mergedWrites)
		}
	}
	for _, write := range mergedWrites {
		if err := write.apply(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

// applyToRow is the state machine of the queue. It adds the new state of row to changes,
// and returns the job's next run, if there is one.
func (u *jobUpdate) applyToRow(row jobRow, now database.Time, changes *rowChanges) []readyJob {
	// A request that was merged after the claim has reset the row, and requires another run.
	superseded := row.Generation != u.job.claimedRow.Generation
	advanced := !superseded && u.checkpoint != nil && u.checkpoint.step != row.Step
	if advanced {
		row.Step = u.checkpoint.step
		row.Timeline = u.checkpoint.timeline.encode()
	}
	if u.outcome == "" {
		if advanced {
			changes.updatedRows = append(changes.updatedRows, row)
		}
		return nil
	}

	row.releaseLease()
	// A deferred job has not yet run the step that may have crashed its process.
	if u.outcome != outcomeDeferred {
		row.CrashCount = 0
	}
	if !superseded {
		row.Queue = u.queue.String()
	}
	row.Generation = firstGeneration
	rescheduled := u.outcome == outcomeDone && u.options.reschedule
	switch {
	case superseded:
		if rescheduled {
			row.DueAt = min(row.DueAt, now.Add(u.options.rescheduleDelay))
		}
	case u.outcome == outcomeDeferred && u.retryDelay > 0:
		row.AttemptCount--
		row.DueAt = now.Add(u.retryDelay)
		row.LastError = formatStoredError(u.err)
	case u.outcome == outcomeDeferred:
		row.AttemptCount--
		// The job keeps its position, and the delay of its next start includes all earlier waits.
		row.DueAt = u.job.getReadyTime().Add(u.runTime)
	case u.interrupted:
		row.AttemptCount--
		if isDeclined(u.err) {
			row.LastError = formatStoredError(u.err)
		}
	case u.outcome == outcomeRetry:
		row.DueAt = now.Add(u.retryDelay)
		row.LastError = formatStoredError(u.err)
	case u.outcome == outcomeFailed:
		changes.recordEnd(u.job, true)
		row.DueAt = failedDueTime
		row.LastError = formatStoredError(u.err)
	case rescheduled:
		row.restart(now.Add(u.options.rescheduleDelay))
	case u.job.kind.Interval > 0 && u.job.Key == 0:
		row.restart(now.Add(u.job.kind.Interval))
		row.Priority = PriorityLow
		row.Source = SourceSchedule
		row.RequestID = ""
	default:
		u.deleteRow(row, changes)
		return nil
	}
	changes.updatedRows = append(changes.updatedRows, row)
	return []readyJob{row.toReadyJob()}
}

func (u *jobUpdate) deleteRow(row jobRow, changes *rowChanges) {
	changes.recordEnd(u.job, false)
	changes.deletedIDs = append(changes.deletedIDs, row.ID)
	switch {
	case u.options.deleteTimeline:
		changes.deletedTimelineIDs = append(changes.deletedTimelineIDs, row.ID)
	case u.job.kind.KeepTimeline:
		changes.timelines = append(changes.timelines, timelineRow{JobID: row.ID, Timeline: row.Timeline})
	}
}

// rowChanges collects the changes of a batch, so that each type of change takes one statement.
type rowChanges struct {
	updatedRows        []jobRow
	deletedIDs         []int64
	timelines          []timelineRow
	deletedTimelineIDs []int64
	endedKeys          map[ending][]int64
}

// ending identifies one call of Kind.OnEnd.
type ending struct {
	kind      *Kind
	hasFailed bool
}

func (c *rowChanges) recordEnd(job *Job, hasFailed bool) {
	if job.kind.OnEnd != nil {
		end := ending{kind: job.kind, hasFailed: hasFailed}
		c.endedKeys[end] = append(c.endedKeys[end], job.Key)
	}
}

func (c *rowChanges) writeRows(ctx context.Context, tx *database.Tx) error {
	for end, keys := range c.endedKeys {
		if err := end.kind.OnEnd(ctx, tx, keys, end.hasFailed); err != nil {
			return err
		}
	}
	if err := writeJobs(ctx, tx, c.updatedRows); err != nil {
		return err
	}
	if err := deleteJobs(ctx, tx, c.deletedIDs); err != nil {
		return err
	}
	if err := writeTimelines(ctx, tx, c.timelines); err != nil {
		return err
	}
	return deleteTimelines(ctx, tx, c.deletedTimelineIDs)
}

func formatStoredError(err error) string { return database.TruncateUTF8(err.Error(), maxErrorBytes) }
