package jobs

import (
	"context"
	"fmt"
)

// ListBacklogKeys returns the keys of the first limit low-priority jobs of the named kind that have reached a step
// of resource, and are due and waiting for a slot.
func (q *Queue) ListBacklogKeys(ctx context.Context, kindName string, resource Resource, limit int) ([]int64, error) {
	selection := selectRange(indexRange{Kind: kindName, Priority: PriorityLow, Queue: string(resource)})
	query := fmt.Sprintf("SELECT id FROM aftersave_jobs%s WHERE %s AND due_at <= %d AND lease = 0 ORDER BY %s LIMIT %d",
		q.db.Dialect.ForceIndex(dueIndex), selection.condition, q.db.Now(), selection.order, limit)
	var keys []int64
	if err := q.db.SelectContext(ctx, &keys, query, selection.args...); err != nil {
		return nil, fmt.Errorf("read the %s jobs that wait for %s: %w", kindName, resource, err)
	}
	for i, id := range keys {
		keys[i] = extractKey(id)
	}
	return keys, nil
}
