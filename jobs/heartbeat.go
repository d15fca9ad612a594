package jobs

import (
	"context"
	"maps"
	"slices"
	"time"

	"aftersave/internal/database"
)

// runHeartbeatLoop renews the leases of long-running jobs until ctx ends.
func (w *Workers) runHeartbeatLoop(ctx context.Context) {
	interval := w.lease / 5
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if jobs := w.listJobsLeasedBefore(time.Now().Add(-interval / 2)); len(jobs) > 0 {
			w.renewOrInterrupt(ctx, jobs)
		}
	}
}

func (w *Workers) listJobsLeasedBefore(cutoff time.Time) map[int64]*Job {
	w.mu.Lock()
	defer w.mu.Unlock()
	jobs := map[int64]*Job{}
	for id, job := range w.active {
		if job.leasedAt.Before(cutoff) {
			jobs[id] = job
		}
	}
	return jobs
}

// renewOrInterrupt interrupts each of jobs whose lease another worker holds, or has expired during an outage.
func (w *Workers) renewOrInterrupt(ctx context.Context, jobs map[int64]*Job) {
	startTime := time.Now()
	renewed, err := w.renewLeases(ctx, jobs)
	if err != nil {
		w.logQueueError(ctx, "renew leases", err)
	}
	for id, job := range jobs {
		switch {
		case err == nil && renewed[id]:
			job.leasedAt = startTime
		case err == nil, time.Since(job.leasedAt) > w.lease:
			job.interrupt(ErrLeaseLost)
		}
	}
}

// renewLeases returns the set of ids whose lease was extended.
func (w *Workers) renewLeases(ctx context.Context, jobs map[int64]*Job) (renewed map[int64]bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, w.lease/2)
	defer cancel()
	err = w.queue.db.Write(ctx, func(tx *database.Tx) error {
		rows, err := lockJobs(ctx, tx, slices.Collect(maps.Keys(jobs)))
		if err != nil {
			return err
		}
		rows = slices.DeleteFunc(rows, func(row jobRow) bool { return row.Lease != jobs[row.ID].lease })
		renewed = map[int64]bool{}
		for i := range rows {
			rows[i].LeaseUntil = w.queue.db.Now().Add(w.lease)
			renewed[rows[i].ID] = true
		}
		return writeJobs(ctx, tx, rows)
	})
	return renewed, err
}
