package jobs

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

// rangeSelection is a part of dueIndex, and the order that reads it without sorting.
type rangeSelection struct {
	condition string
	args      []any
	order     string
}

func selectRange(r indexRange) rangeSelection {
	return rangeSelection{
		condition: "kind = ? AND priority = ? AND queue = ?",
		args:      []any{r.Kind, int64(r.Priority), r.Queue},
		order:     "due_at",
	}
}

func selectRangesAfter(dialect database.Dialect, r indexRange) rangeSelection {
	selection := selectRange(r)
	selection.order = "kind, priority, queue, due_at"
	selection.condition = "(kind, priority, queue) > (?, ?, ?)"
	if dialect == database.MySQL {
		// MySQL does not seek to a row comparison.
		selection.condition = "(kind = ? AND priority = ? AND queue > ? OR kind = ? AND priority > ? OR kind > ?)"
		selection.args = append(selection.args, r.Kind, int64(r.Priority), r.Kind)
	}
	return selection
}

// readUnleasedJobs returns the first sweepLimit selected jobs that no worker holds, whether or not they are due.
func (q *Queue) readUnleasedJobs(ctx context.Context, selection rangeSelection) ([]readyJob, error) {
	query := fmt.Sprintf(`SELECT id, kind, priority, queue, due_at FROM aftersave_jobs%s
		WHERE %s AND lease_until <= %d ORDER BY %s LIMIT %d`,
		q.db.Dialect.ForceIndex(dueIndex), selection.condition, q.db.Now(), selection.order, sweepLimit)
	var jobs []readyJob
	if err := q.db.SelectContext(ctx, &jobs, query, selection.args...); err != nil {
		return nil, fmt.Errorf("read due jobs: %w", err)
	}
	return jobs, nil
}
