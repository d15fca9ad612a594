package jobs

import (
	"context"
	"sync"
	"time"

	"aftersave/internal/database"
)

// readyJob notifies workers that a job may be due. A notification can be lost, duplicated or stale,
// so the claim checks the job's row.
type readyJob struct {
	ID int64 `db:"id"`
	indexRange
	DueAt database.Time `db:"due_at"`
}

// publishBuffer collects the ready jobs for Redis, so that no caller waits for it.
type publishBuffer struct {
	mu         sync.Mutex
	jobs       []readyJob
	isFlushing bool
}

// publishReadyJobs notifies workers of each committed job when it becomes due, without blocking.
// It ignores jobs that are due after sweepLookAhead, which a later sweep finds.
func (q *Queue) publishReadyJobs(jobs []readyJob) {
	if len(jobs) == 0 {
		return
	}
	now := q.db.Now()
	dueJobs := make([]readyJob, 0, len(jobs))
	jobsByDelay := map[time.Duration][]readyJob{}
	for _, job := range jobs {
		switch {
		case job.DueAt <= now:
			dueJobs = append(dueJobs, job)
		case job.DueAt <= now.Add(sweepLookAhead):
			delay := job.DueAt.Sub(now).Truncate(time.Millisecond) + time.Millisecond
			jobsByDelay[delay] = append(jobsByDelay[delay], job)
		}
	}
	for delay, delayedJobs := range jobsByDelay {
		time.AfterFunc(delay, func() { q.publishAsync(delayedJobs) })
	}
	if len(dueJobs) > 0 {
		q.publishAsync(dueJobs)
	}
}

// publishAsync bypasses Redis for the jobs that this process can start at once, which saves two round trips.
func (q *Queue) publishAsync(jobs []readyJob) {
	var remoteJobs []readyJob
	for key, group := range q.groupByKey(jobs) {
		d := q.findDispatcher(key)
		if !q.redis.IsUp() || d != nil && d.canStartNow(key, len(group)) {
			q.publishLocally(key, group)
		} else {
			remoteJobs = append(remoteJobs, group...)
		}
	}
	if len(remoteJobs) == 0 {
		return
	}
	q.unpublished.mu.Lock()
	defer q.unpublished.mu.Unlock()
	q.unpublished.jobs = append(q.unpublished.jobs, remoteJobs...)
	if !q.unpublished.isFlushing {
		q.unpublished.isFlushing = true
		go q.flushPublishBuffer()
	}
}

func (q *Queue) flushPublishBuffer() {
	for {
		q.unpublished.mu.Lock()
		jobs := q.unpublished.jobs
		q.unpublished.jobs = nil
		q.unpublished.isFlushing = len(jobs) > 0
		q.unpublished.mu.Unlock()
		if len(jobs) == 0 {
			return
		}
		q.publishNow(context.Background(), jobs)
	}
}

// publishNow adds due jobs to the sets in Redis or, if that fails, to this process's local sets.
func (q *Queue) publishNow(ctx context.Context, jobs []readyJob) {
	jobsByKey := q.groupByKey(jobs)
	for key, group := range jobsByKey {
		// The queues of hosts have no set in Redis, so that its memory does not depend on their number.
		if key.queue.host != "" {
			q.publishLocally(key, group)
			delete(jobsByKey, key)
		}
	}
	if len(jobsByKey) == 0 {
		return
	}
	err := q.pushToRedis(ctx, jobsByKey)
	for key, group := range jobsByKey {
		if err != nil {
			q.publishLocally(key, group)
		} else if d := q.findDispatcher(key); d != nil {
			// Other processes learn of these jobs from their blocking pop, or their next sweep.
			d.signalReady(key, func(set *readySet) { set.mayBeInRedis = true })
		}
	}
}

func (q *Queue) publishLocally(key readyKey, jobs []readyJob) {
	if d := q.findDispatcher(key); d != nil {
		d.signalReady(key, func(set *readySet) { set.add(collectIDs(jobs)) })
	}
}

// groupByKey omits the jobs of kinds that are not registered.
func (q *Queue) groupByKey(jobs []readyJob) map[readyKey][]readyJob {
	jobsByKey := map[readyKey][]readyJob{}
	for _, job := range jobs {
		if q.kinds[job.Kind] != nil {
			key := q.buildReadyKey(job.indexRange)
			jobsByKey[key] = append(jobsByKey[key], job)
		}
	}
	return jobsByKey
}

func (q *Queue) buildReadyKey(r indexRange) readyKey {
	return readyKey{queue: q.parseQueueName(r.Kind, r.Queue), priority: r.Priority.normalize()}
}

// findDispatcher returns nil unless this process runs jobs.
func (q *Queue) findDispatcher(key readyKey) *dispatcher {
	if workers := q.workers.Load(); workers != nil {
		return workers.dispatchers[key.queue.resource]
	}
	return nil
}

func collectIDs(jobs []readyJob) []int64 {
	ids := make([]int64, len(jobs))
	for i, job := range jobs {
		ids[i] = job.ID
	}
	return ids
}
