package jobs

import (
	"context"
	"fmt"
	"slices"
	"time"

	"aftersave/internal/database"
)

// sourceExpression is a job's source as an index into listSources.
const sourceExpression = "CASE source WHEN 'save' THEN 0 WHEN 'import' THEN 1 WHEN 'rebuild' THEN 2 ELSE 3 END"

func listSources() []Source {
	return []Source{SourceSave, SourceImport, SourceRebuild, SourceSchedule}
}

// buildStateExpression returns jobRow.computeState in SQL, as an index into listStoredStates.
func buildStateExpression(now database.Time) string {
	return fmt.Sprintf("CASE WHEN lease_until > %d THEN 0 WHEN due_at = %d THEN 1 WHEN attempt > 0 THEN 2 ELSE 3 END",
		now, failedDueTime)
}

func listStoredStates() []State {
	return []State{StateRunning, StateFailed, StateRetrying, StateWaiting}
}

// buildNotIdleCondition excludes the periodic jobs, whose key is 0, that are waiting for their next run.
func buildNotIdleCondition(now database.Time) string {
	return fmt.Sprintf("(due_at <= %d OR attempt > 0 OR lease <> 0 OR source <> '%s' OR id >= %d)",
		now, SourceSchedule, kindNumberCount)
}

// jobGroup aggregates the jobs that have the same kind, queue, source and state.
type jobGroup struct {
	Kind  string `db:"kind"`
	Queue string `db:"queue"`
	// Code holds the index of the source in its tens digit, and that of the state in its units digit.
	Code             int64         `db:"code"`
	JobCount         int64         `db:"job_count"`
	OldestDueAt      database.Time `db:"oldest_due_at"`
	OldestEnqueuedAt database.Time `db:"oldest_enqueued_at"`
}

func (g jobGroup) getSource() Source { return listSources()[g.Code/10%10] }

func (g jobGroup) getState() State { return listStoredStates()[g.Code%10] }

func readJobGroups(ctx context.Context, reader database.Reader, now database.Time) ([]jobGroup, error) {
	// Grouping by one integer takes half the time of grouping by three strings.
	query := fmt.Sprintf(`SELECT MIN(kind) AS kind, queue, id %% %d * 100 + %s * 10 + %s AS code,
			COUNT(*) AS job_count, MIN(due_at) AS oldest_due_at, MIN(enqueued_at) AS oldest_enqueued_at
		FROM aftersave_jobs WHERE %s GROUP BY code, queue`,
		kindNumberCount, sourceExpression, buildStateExpression(now), buildNotIdleCondition(now))
	var groups []jobGroup
	if err := reader.SelectContext(ctx, &groups, query); err != nil {
		return nil, fmt.Errorf("count jobs: %w", err)
	}
	return groups, nil
}

func readFilteredJobs(ctx context.Context, reader database.Reader, filter Filter, now database.Time) ([]jobRow, error) {
	where := " WHERE id > ? AND " + buildNotIdleCondition(now)
	args := []any{filter.AfterID}
	if filter.State != "" {
		where += " AND " + buildStateExpression(now) + " = ?"
		args = append(args, slices.Index(listStoredStates(), filter.State))
	}
	if filter.Kind != "" {
		where += " AND kind = ?"
		args = append(args, filter.Kind)
	}
	args = append(args, filter.Limit)
	return selectJobs(ctx, reader, where+" ORDER BY id LIMIT ?", args...)
}

// HasOverdueJob reports whether an unfinished high-priority job of the named kind became due more than
// maxDelay ago. Unlike ReadStats, it reads one index entry, whatever the size of the backlog.
func (q *Queue) HasOverdueJob(ctx context.Context, kindName string, maxDelay time.Duration) (bool, error) {
	query := "SELECT EXISTS (SELECT 1 FROM aftersave_jobs" + q.db.Dialect.ForceIndex(dueIndex) +
		" WHERE kind = ? AND priority = ? AND due_at < ?)"
	cutoff := q.db.Now().Add(-maxDelay)
	var exists bool
	if err := q.db.GetContext(ctx, &exists, query, kindName, int64(PriorityHigh), int64(cutoff)); err != nil {
		return false, fmt.Errorf("look for overdue %s jobs: %w", kindName, err)
	}
	return exists, nil
}

// HasMoreJobsThan reports whether more than jobCount jobs are stored. It reads at most that many index entries.
func (q *Queue) HasMoreJobsThan(ctx context.Context, jobCount int) (bool, error) {
	query := "SELECT 1 FROM aftersave_jobs" + q.db.Dialect.ForceIndex(dueIndex) + " LIMIT 1 OFFSET ?"
	var rows []int
	if err := q.db.SelectContext(ctx, &rows, query, jobCount); err != nil {
		return false, fmt.Errorf("compare the number of jobs with %d: %w", jobCount, err)
	}
	return len(rows) > 0, nil
}
