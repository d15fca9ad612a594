package catalogio

import (
	"context"
	"fmt"

	"aftersave/internal/validation"
	"aftersave/jobs"
)

// When the job of an import fails permanently, the stored state remains Running, so that retrying the job resumes
// the import. It changes to Failed when a later import runs, because resuming would then overwrite newer rows.

func describeJobFailure(status jobs.Status) string {
	args := validation.Args{"Cause": truncateText(status.Error, 500)}
	return validation.New(validation.CodeImportJobFailed, args).Error()
}

// readJobStatuses returns the job status of each active import in records, by import id.
func (im *Importer) readJobStatuses(ctx context.Context, records []importRecord) (map[int64]jobs.Status, error) {
	var ids []int64
	for i := range records {
		if records[i].State.IsActive() {
			ids = append(ids, records[i].ID)
		}
	}
	if ids == nil {
		return nil, nil
	}
	statuses, err := im.queue.ReadStatuses(ctx, ImportKind, ids)
	if err != nil {
		return nil, fmt.Errorf("read the jobs of running imports: %w", err)
	}
	return statuses, nil
}

// applyJobStates sets the state of each of records whose job has failed to Failed, and Waiting for the other active
// ones. It does not write the database.
func (im *Importer) applyJobStates(ctx context.Context, records []importRecord) error {
	statuses, err := im.readJobStatuses(ctx, records)
	if err != nil || len(statuses) == 0 {
		return err
	}
	isPaused, err := im.queue.IsPaused(ctx, ImportKind)
	if err != nil {
		return err
	}
	for i := range records {
		record := &records[i]
		status, isActive := statuses[record.ID]
		switch {
		case !isActive:
		case status.State == jobs.StateFailed:
			record.State = StateFailed
			record.Errors = append(record.Errors, RowError{Message: describeJobFailure(status)})
		case isPaused:
			record.Waiting = WaitingPaused
		// An import that waits for an earlier one has saved no chunk, and its job runs only to check that.
		case record.State == StateRunning && record.nextChunk == 0 && status.State == jobs.StateWaiting:
			record.Waiting = WaitingQueued
		}
	}
	return nil
}

// markFailedImports stores the state Failed for each of records whose job has failed, and counts the others.
func (im *Importer) markFailedImports(ctx context.Context, records []importRecord) (activeCount int, err error) {
	statuses, err := im.readJobStatuses(ctx, records)
	if err != nil {
		return 0, err
	}
	for i := range records {
		status := statuses[records[i].ID]
		if status.State != jobs.StateFailed {
			activeCount++
			continue
		}
		if err := im.markFailed(ctx, &records[i], describeJobFailure(status)); err != nil {
			return 0, fmt.Errorf("mark import %d as failed: %w", records[i].ID, err)
		}
	}
	return activeCount, nil
}
