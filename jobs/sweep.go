package jobs

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	sweepInterval = time.Second
	sweepTimeout  = 5 * time.Second
	sweepLimit    = 2000
	// sweepLookAhead extends past the next sweep, so that a scheduled job starts on time.
	sweepLookAhead = sweepInterval + 200*time.Millisecond
)

// indexRange identifies the jobs that are adjacent in the index of due times.
type indexRange struct {
	Kind     string   `db:"kind"`
	Priority Priority `db:"priority"`
	// Queue is the stored form of a queueName. It is empty for the queue of the kind's Resource.
	Queue string `db:"queue"`
}

// runSweepLoop publishes the due job rows each second. This one mechanism covers retries, dead workers,
// a crash between a commit and its publication, and data loss in Redis.
func (w *Workers) runSweepLoop(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		w.sweepAll(ctx)
	}
}

// sweepAll publishes the first due jobs of every range. A full page ends in a long range, whose remainder
// the next page skips, so the cost does not grow with the backlog.
func (w *Workers) sweepAll(ctx context.Context) {
	w.refreshOutboundState(ctx)
	var previous indexRange
	for {
		page := w.sweepPage(ctx, selectRangesAfter(w.queue.db.Dialect, previous))
		if len(page) < sweepLimit {
			break
		}
		previous = page[len(page)-1].indexRange
	}
	// Each dispatcher then restarts its blocking pop, if Redis has returned.
	for _, d := range w.dispatchers {
		d.wake()
	}
}

// refreshOutboundState keeps the previous state after an error.
func (w *Workers) refreshOutboundState(ctx context.Context) {
	if len(w.outboundPools) == 0 {
		return
	}
	queryCtx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	isEnabled, err := w.queue.db.IsOutboundEnabled(queryCtx)
	if err != nil {
		w.logQueueError(ctx, "read the outbound state", err)
		return
	}
	for _, pool := range w.outboundPools {
		pool.changeLimits(func() { pool.isOutboundEnabled = isEnabled })
	}
}

// sweepRanges publishes the next jobs of a backlog before the periodic sweep would.
func (w *Workers) sweepRanges(ctx context.Context, ranges []indexRange) {
	for _, r := range ranges {
		w.sweepPage(ctx, selectRange(r))
	}
}

// sweepPage publishes those of the first sweepLimit selected jobs that may run, and returns all of them.
func (w *Workers) sweepPage(ctx context.Context, selection rangeSelection) []readyJob {
	q := w.queue
	queryCtx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	page, err := q.readUnleasedJobs(queryCtx, selection)
	var dueJobs []readyJob
	if err == nil {
		dueJobs, err = q.filterRunnableJobs(queryCtx, page)
	}
	if err != nil {
		w.logQueueError(ctx, "look for due jobs", err)
		return nil
	}
	dueJobs = slices.DeleteFunc(dueJobs, func(job readyJob) bool { return w.declined.Contains(job.ID) })
	slices.SortStableFunc(dueJobs, func(a, b readyJob) int { return cmp.Compare(a.DueAt, b.DueAt) })
	now := q.db.Now()
	dueCount := 0
	for dueCount < len(dueJobs) && dueJobs[dueCount].DueAt <= now {
		dueCount++
	}
	q.publishNow(ctx, dueJobs[:dueCount])
	q.publishReadyJobs(dueJobs[dueCount:])
	if len(page) == sweepLimit && slices.Contains(dueJobs[:dueCount], page[sweepLimit-1]) {
		w.recordTruncation(page[sweepLimit-1].indexRange)
	}
	return page
}

func (w *Workers) recordTruncation(truncated indexRange) {
	key := w.queue.buildReadyKey(truncated)
	w.dispatchers[key.queue.resource].signalReady(key, func(set *readySet) {
		if !slices.Contains(set.truncatedRanges, truncated) {
			set.truncatedRanges = append(set.truncatedRanges, truncated)
		}
	})
}

// filterRunnableJobs returns the jobs of page that are due within sweepLookAhead, and whose kind may run.
func (q *Queue) filterRunnableJobs(ctx context.Context, page []readyJob) ([]readyJob, error) {
	dueLimit := q.db.Now().Add(sweepLookAhead)
	jobs := slices.DeleteFunc(slices.Clone(page), func(job readyJob) bool {
		return job.DueAt > dueLimit || q.kinds[job.Kind] == nil
	})
	if len(jobs) == 0 {
		return nil, nil
	}
	pausedKinds, err := readPausedKinds(ctx, q.db)
	if err != nil {
		return nil, err
	}
	jobs = slices.DeleteFunc(jobs, func(job readyJob) bool { return slices.Contains(pausedKinds, job.Kind) })
	isOutbound := func(job readyJob) bool { return q.kinds[job.Kind].Outbound }
	if !slices.ContainsFunc(jobs, isOutbound) {
		return jobs, nil
	}
	outboundEnabled, err := q.db.IsOutboundEnabled(ctx)
	if !outboundEnabled {
		jobs = slices.DeleteFunc(jobs, isOutbound)
	}
	return jobs, err
}
