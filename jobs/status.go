package jobs

import (
	"context"
	"encoding/json"
	"time"
)

// State is the stage of a job's life cycle.
type State string

// A job in StateDone has no row.
const (
	StateWaiting  State = "waiting"
	StateRunning  State = "running"
	StateRetrying State = "retrying"
	StateFailed   State = "failed"
	StateDone     State = "done"
)

// Timeline holds the queue delay of a job and the duration of each completed step.
type Timeline struct {
	WaitMS float64      `json:"wait_ms"`
	Steps  []StepTiming `json:"steps"`
}

// StepTiming is the duration of one completed step.
type StepTiming struct {
	Name string  `json:"name"`
	MS   float64 `json:"ms"`
}

func (t Timeline) encode() string {
	// Marshal cannot fail, because the numbers are finite.
	text, _ := json.Marshal(t)
	return string(text)
}

// parseTimeline returns an empty timeline for invalid text, because timings must never fail a job.
func parseTimeline(text string) (t Timeline) {
	if text != "" {
		_ = json.Unmarshal([]byte(text), &t)
	}
	return t
}

func toMilliseconds(d time.Duration) float64 { return float64(max(d, 0).Microseconds()) / 1000 }

// Status is the state of one key's job, or the record of its last run.
type Status struct {
	// JobID is 0 in StateDone.
	JobID    int64
	State    State
	Error    string
	Timeline Timeline
}

// ReadStatuses returns a status for each of keys. A key that has no job row is in StateDone.
func (q *Queue) ReadStatuses(ctx context.Context, kindName string, keys []int64) (map[int64]Status, error) {
	ids, err := q.computeIDs(ctx, kindName, keys)
	if err != nil {
		return nil, err
	}
	rows, err := readStatusRows(ctx, q.db, ids)
	if err != nil {
		return nil, err
	}
	statuses := make(map[int64]Status, len(keys))
	for _, key := range keys {
		statuses[key] = Status{State: StateDone}
	}
	now := q.db.Now()
	for _, row := range rows {
		status := Status{State: StateDone, Timeline: parseTimeline(row.Timeline)}
		if !row.IsDone {
			status.JobID = row.ID
			status.State = row.computeState(now)
			status.Error = row.LastError
		}
		if key := extractKey(row.ID); statuses[key].JobID == 0 {
			statuses[key] = status
		}
	}
	return statuses, nil
}

// FindPendingKeys returns the set of those keys whose job is waiting, running or retrying.
func (q *Queue) FindPendingKeys(ctx context.Context, kindName string, keys []int64) (map[int64]bool, error) {
	ids, err := q.computeIDs(ctx, kindName, keys)
	if err != nil {
		return nil, err
	}
	rows, err := readJobs(ctx, q.db, ids)
	if err != nil {
		return nil, err
	}
	pending := make(map[int64]bool, len(rows))
	now := q.db.Now()
	for _, row := range rows {
		pending[extractKey(row.ID)] = row.computeState(now) != StateFailed
	}
	return pending, nil
}
