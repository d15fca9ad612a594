package jobs

import (
	"context"
	"fmt"
	"strconv"

	"aftersave/internal/database"
)

const (
	jobColumns = "id, kind, priority, source, request_id, external_id, enqueued_at, due_at, " +
		"generation, attempt, crashes, lease, lease_until, step, timeline, error, queue"
	enqueueInto = "aftersave_jobs (id, kind, priority, source, request_id, external_id, enqueued_at, due_at)"
	dueIndex    = "aftersave_jobs_by_due"
)

// selectJobs returns the rows that clauses, the SQL after the table name, select.
func selectJobs(ctx context.Context, reader database.Reader, clauses string, args ...any) ([]jobRow, error) {
	var rows []jobRow
	query := "SELECT " + jobColumns + " FROM aftersave_jobs" + clauses
	if err := reader.SelectContext(ctx, &rows, query, args...); err != nil {
		return nil, fmt.Errorf("read jobs: %w", err)
	}
	return rows, nil
}

func buildIDClause(dialect database.Dialect, ids []int64) string {
	return dialect.ForcePrimaryKey() + " WHERE id IN " + database.FormatIDList(ids)
}

func readJobs(ctx context.Context, db *database.DB, ids []int64) ([]jobRow, error) {
	return selectJobs(ctx, db, buildIDClause(db.Dialect, ids))
}

func lockJobs(ctx context.Context, tx *database.Tx, ids []int64) ([]jobRow, error) {
	return selectJobs(ctx, tx, buildIDClause(tx.Dialect, ids)+tx.ForUpdate())
}

// lockRunnableJobs locks the jobs of ids, except those that another transaction has locked, those of a paused
// kind, and those of an outbound kind in a copy of the database.
func (q *Queue) lockRunnableJobs(ctx context.Context, tx *database.Tx, ids []int64) ([]jobRow, error) {
	clauses := buildIDClause(tx.Dialect, ids) + " AND kind NOT IN (SELECT kind FROM aftersave_job_pauses)"
	// The subquery is added only when it can matter, because it delays the start of each claimed job.
	if outboundIDs := q.filterOutboundIDs(ids); len(outboundIDs) > 0 {
		clauses += " AND (id NOT IN " + database.FormatIDList(outboundIDs) + " OR " + q.db.OutboundCondition() + ")"
	}
	return selectJobs(ctx, tx, clauses+tx.SkipLocked())
}

// leaseJobs starts an attempt of each locked job in ids, and counts a crash where the previous lease expired.
func leaseJobs(ctx context.Context, tx *database.Tx, ids []int64, lease int64, until database.Time) error {
	if len(ids) == 0 {
		return nil
	}
	query := "UPDATE aftersave_jobs" + tx.Dialect.ForcePrimaryKey() +
		" SET crashes = crashes + (lease <> 0), attempt = attempt + 1, lease = ?, lease_until = ?" +
		" WHERE id IN " + database.FormatIDList(ids)
	return tx.ExecDeferred(ctx, query, lease, int64(until))
}

// writeJobs overwrites rows, which tx must have locked.
func writeJobs(ctx context.Context, tx *database.Tx, rows []jobRow) error {
	values := make(database.Rows, len(rows))
	for i, row := range rows {
		values[i] = append(row.listEnqueueValues(), row.Generation, row.AttemptCount, row.CrashCount,
			row.Lease, int64(row.LeaseUntil), row.Step, row.Timeline, row.LastError, row.Queue)
	}
	return tx.Replace(ctx, "aftersave_jobs ("+jobColumns+")", values)
}

// listEnqueueValues returns the values of the columns in enqueueInto.
func (r *jobRow) listEnqueueValues() []any {
	return []any{
		r.ID,
		r.Kind,
		int64(r.Priority),
		string(r.Source),
		r.RequestID,
		r.ExternalID,
		int64(r.EnqueuedAt),
		int64(r.DueAt),
	}
}

func buildEnqueueRows(rows []jobRow) database.Rows {
	values := make(database.Rows, len(rows))
	for i := range rows {
		values[i] = rows[i].listEnqueueValues()
	}
	return values
}

// upsertJobs inserts rows, and merges each into an existing row of the same id, in any state. The existing row
// keeps its earlier times, unless it is running, has failed, or has a lower priority.
func upsertJobs(ctx context.Context, tx *database.Tx, rows []jobRow) error {
	resetsTimes := "attempt > 0 AND lease <> 0 OR due_at = " + strconv.FormatInt(int64(failedDueTime), 10) +
		" OR new.priority < priority"
	assignments := `enqueued_at = CASE WHEN ` + resetsTimes + ` OR new.enqueued_at < enqueued_at
			THEN new.enqueued_at ELSE enqueued_at END,
		due_at = CASE WHEN ` + resetsTimes + ` OR new.due_at < due_at THEN new.due_at ELSE due_at END,
		source = CASE WHEN new.priority <= priority THEN new.source ELSE source END,
		priority = CASE WHEN new.priority < priority THEN new.priority ELSE priority END,
		request_id = new.request_id, external_id = new.external_id,
		generation = generation + 1, attempt = 0, crashes = 0, step = '', timeline = '', error = '', queue = ''`
	return tx.Upsert(ctx, enqueueInto, assignments, buildEnqueueRows(rows))
}

func insertMissingJobs(ctx context.Context, tx *database.Tx, rows []jobRow) error {
	return tx.InsertMissing(ctx, enqueueInto, buildEnqueueRows(rows))
}

func deleteJobs(ctx context.Context, tx *database.Tx, ids []int64) error {
	return tx.DeleteByKey(ctx, "aftersave_jobs", "id", ids)
}

// readJobIDs returns up to limit ids of the named kind that are greater than afterID, in ascending order.
func readJobIDs(ctx context.Context, db *database.DB, kindName string, afterID int64, limit int) ([]int64, error) {
	query := "SELECT id FROM aftersave_jobs" + db.Dialect.ForcePrimaryKey() +
		" WHERE id > ? AND kind = ? ORDER BY id LIMIT ?"
	var ids []int64
	if err := db.SelectContext(ctx, &ids, query, afterID, kindName, limit); err != nil {
		return nil, fmt.Errorf("read the ids of %s jobs: %w", kindName, err)
	}
	return ids, nil
}
