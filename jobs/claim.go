package jobs

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"aftersave/internal/database"
)

const claimErrorDelay = 100 * time.Millisecond

// claimAndStart leases the claimable jobs of ids, which come from the set of key. It starts them,
// and returns their number.
func (w *Workers) claimAndStart(ctx context.Context, key readyKey, ids []int64) int {
	if w.isolationLock.Acquire(ctx, int64(len(ids))) != nil {
		return 0
	}
	var crashedIDs []int64
	claimedJobs, err := w.claimJobs(ids, func(row *jobRow) bool {
		// The slots were counted for key, and the job has since moved to another queue or priority.
		if w.queue.buildReadyKey(row.getIndexRange()) != key {
			return false
		}
		if row.CrashCount >= IsolationCrashCount && row.CrashCount < MaxCrashCount {
			crashedIDs = append(crashedIDs, row.ID)
			return false
		}
		return true
	})
	w.isolationLock.Release(int64(len(ids) - len(claimedJobs)))
	if err != nil {
		w.logQueueError(ctx, "claim jobs", err)
		// The sweep publishes the ids again. Without a delay, the dispatcher would drain the ready sets in vain.
		select {
		case <-ctx.Done():
		case <-time.After(claimErrorDelay):
		}
	}
	for _, job := range claimedJobs {
		job.reserveFirstSlot()
		w.jobGroup.Go(func() {
			w.executeJob(job)
			w.isolationLock.Release(1)
		})
	}
	if len(crashedIDs) > 0 && w.isIsolating.CompareAndSwap(false, true) {
		w.jobGroup.Go(func() {
			defer w.isIsolating.Store(false)
			for _, id := range crashedIDs {
				w.runInIsolation(ctx, id)
			}
		})
	}
	return len(claimedJobs)
}

// runInIsolation runs a job that may crash its process, once no other job holds a lease in this process.
func (w *Workers) runInIsolation(ctx context.Context, id int64) {
	if w.isolationLock.Acquire(ctx, exclusiveWeight) != nil {
		return
	}
	defer w.isolationLock.Release(exclusiveWeight)
	claimedJobs, err := w.claimJobs([]int64{id}, func(*jobRow) bool { return true })
	if err != nil {
		w.logQueueError(ctx, "claim jobs", err)
	}
	for _, job := range claimedJobs {
		job.reserveFirstSlot()
		w.executeJob(job)
	}
}

// claimJobs commits the lease and the attempt count of each due job that accept selects, before any work,
// so that a crash is recorded. It cannot be cancelled, because an interrupted claim would leak leases.
func (w *Workers) claimJobs(ids []int64, accept func(*jobRow) bool) ([]*Job, error) {
	ids = slices.DeleteFunc(w.excludeActiveJobs(ids), w.declined.Contains)
	if len(ids) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), w.lease/2)
	defer cancel()
	q := w.queue
	var claimedJobs []*Job
	err := q.db.Write(ctx, func(tx *database.Tx) error {
		now := q.db.Now()
		lease := 1 + rand.Int64N(1<<62)
		rows, err := q.lockRunnableJobs(ctx, tx, ids)
		if err != nil {
			return err
		}
		slices.SortFunc(rows, func(a, b jobRow) int { return cmp.Compare(a.DueAt, b.DueAt) })
		claimedJobs = nil
		var claimedIDs []int64
		for _, row := range rows {
			if row.Lease != 0 {
				row.CrashCount++
			}
			if q.isClaimable(&row, now) && accept(&row) {
				claimedIDs = append(claimedIDs, row.ID)
				claimedJobs = append(claimedJobs, w.newJob(q.kinds[row.Kind], row, lease))
			}
		}
		return leaseJobs(ctx, tx, claimedIDs, lease, now.Add(w.lease))
	})
	if err != nil {
		return nil, err
	}
	return claimedJobs, nil
}

// isClaimable reports whether row is due and not leased, and whether this process knows its kind.
func (q *Queue) isClaimable(row *jobRow, now database.Time) bool {
	return q.kinds[row.Kind] != nil && row.DueAt <= now && row.LeaseUntil <= now
}

// excludeActiveJobs omits the jobs that are running in this process, whose leases can expire during an outage.
func (w *Workers) excludeActiveJobs(ids []int64) []int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(ids), func(id int64) bool { return w.active[id] != nil })
}

// filterOutboundIDs returns those of ids whose kind is Outbound.
func (q *Queue) filterOutboundIDs(ids []int64) []int64 {
	numbers := *q.kindNumbers.Load()
	var outboundIDs []int64
	for name, kind := range q.kinds {
		if !kind.Outbound {
			continue
		}
		for _, id := range ids {
			if id == numbers.computeID(name, extractKey(id)) {
				outboundIDs = append(outboundIDs, id)
			}
		}
	}
	return outboundIDs
}
