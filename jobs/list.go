package jobs

import (
	"context"

	"aftersave/internal/database"
)

// Info describes a job to an operator.
type Info struct {
	ID         int64          `json:"id"`
	Kind       string         `json:"kind"`
	Key        int64          `json:"key" doc:"What the job is about, such as a product's id."`
	ExternalID string         `json:"external_id,omitempty" doc:"The shop's own key of the product or job."`
	State      State          `json:"state" enum:"waiting,running,retrying,failed"`
	Source     Source         `json:"source"`
	Attempt    int            `json:"attempt"`
	Step       string         `json:"step" doc:"The last step finished."`
	Error      string         `json:"error"`
	EnqueuedAt database.Time  `json:"enqueued_at"`
	DueAt      *database.Time `json:"due_at" doc:"Null for a failed job."`
}

// Filter selects a page of jobs. An empty State or Kind matches every job.
type Filter struct {
	State   State
	Kind    string
	AfterID int64
	Limit   int
}

// ListJobs returns jobs in order of id, except the periodic ones that are not yet due.
func (q *Queue) ListJobs(ctx context.Context, filter Filter) ([]Info, error) {
	now := q.db.Now()
	rows, err := readFilteredJobs(ctx, q.db, filter, now)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, len(rows))
	for i, row := range rows {
		infos[i] = Info{
			ID:         row.ID,
			Kind:       row.Kind,
			Key:        extractKey(row.ID),
			ExternalID: row.ExternalID,
			State:      row.computeState(now),
			Source:     row.Source,
			Attempt:    row.AttemptCount,
			Step:       row.Step,
			Error:      row.LastError,
			EnqueuedAt: row.EnqueuedAt,
		}
		if row.DueAt != failedDueTime {
			infos[i].DueAt = new(row.DueAt)
		}
	}
	return infos, nil
}
