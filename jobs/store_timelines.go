package jobs

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

// timelineRow is the encoded Timeline of the last completed run of a job.
type timelineRow struct {
	JobID    int64
	Timeline string
}

// statusRow holds the columns of a job that determine its Status or, if IsDone, the timeline of its last run.
type statusRow struct {
	jobRow
	IsDone bool `db:"is_done"`
}

// readStatusRows returns up to two rows for each of jobIDs, in one round trip.
func readStatusRows(ctx context.Context, db *database.DB, jobIDs []int64) ([]statusRow, error) {
	if len(jobIDs) == 0 {
		return nil, nil
	}
	idClause := buildIDClause(db.Dialect, jobIDs)
	query := "SELECT id, timeline, 0 AS is_done, due_at, lease_until, attempt, error FROM aftersave_jobs" + idClause +
		" UNION ALL SELECT id, timeline, 1, 0, 0, 0, '' FROM aftersave_job_timelines" + idClause
	var rows []statusRow
	if err := db.SelectContext(ctx, &rows, query); err != nil {
		return nil, fmt.Errorf("read job statuses: %w", err)
	}
	return rows, nil
}

func writeTimelines(ctx context.Context, tx *database.Tx, rows []timelineRow) error {
	values := make(database.Rows, len(rows))
	for i, row := range rows {
		values[i] = []any{row.JobID, row.Timeline}
	}
	return tx.Replace(ctx, "aftersave_job_timelines (id, timeline)", values)
}

func deleteTimelines(ctx context.Context, tx *database.Tx, jobIDs []int64) error {
	return tx.DeleteByKey(ctx, "aftersave_job_timelines", "id", jobIDs)
}
