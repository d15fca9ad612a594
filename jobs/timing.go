package jobs

import (
	"strings"
	"time"

	"aftersave/internal/database"
	"aftersave/latency"
)

// getReadyTime returns the time from which the claimed job could have started.
func (j *Job) getReadyTime() database.Time { return max(j.claimedRow.DueAt, j.claimedRow.LeaseUntil) }

// computeDelay returns the time that the job has waited in queues and for slots. The caller must hold j.mu.
func (j *Job) computeDelay() time.Duration {
	return max(j.claimedAt.Sub(j.getReadyTime()), 0) + j.slotWait
}

// computeRunTime returns 0 for a job that has not started. The caller must hold j.mu.
func (j *Job) computeRunTime() time.Duration {
	if j.attempt == nil {
		return 0
	}
	return max(j.workers.queue.db.Now().Sub(j.claimedAt)-j.slotWait, 0)
}

// buildCheckpoint returns a copy of j.completed that has the current wait time. The caller must hold j.mu.
func (j *Job) buildCheckpoint() *checkpoint {
	progress := j.completed
	switch {
	case j.Attempt == 1:
		progress.timeline.WaitMS = toMilliseconds(j.computeDelay())
	case j.claimedRow.Step == "":
		progress.timeline.WaitMS = toMilliseconds(j.claimedAt.Sub(j.claimedRow.EnqueuedAt) + j.slotWait)
	}
	return &progress
}

// recordStart logs the start of the attempt, once. It is called when the first step has the slot that it needs,
// so that the logged delay includes the wait for that slot.
func (j *Job) recordStart() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.attempt != nil {
		return
	}
	row := &j.claimedRow
	j.attempt = &latency.Attempt{
		Kind:       row.Kind,
		JobID:      row.ID,
		KeyField:   j.kind.KeyField,
		Key:        j.Key,
		ExternalID: row.ExternalID,
		RequestID:  row.RequestID,
		Source:     string(row.Source),
		Number:     j.Attempt,
		Delay:      j.computeDelay(),
		Resource:   string(j.queue.resource),
		Host:       j.queue.host,
	}
	j.workers.queue.recorder.RecordStart(*j.attempt)
}

// recordFinish logs nothing for a job that was deferred before it started.
func (j *Job) recordFinish(update *jobUpdate) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.attempt == nil {
		return
	}
	q := j.workers.queue
	q.recorder.RecordFinish(*j.attempt, latency.Result{
		Outcome:  update.outcome,
		Err:      update.err,
		Run:      j.computeRunTime(),
		Total:    q.db.Now().Sub(j.claimedRow.EnqueuedAt),
		SlotWait: j.computeDelay() - j.attempt.Delay,
		Hosts:    strings.Join(j.hosts, ","),
		Steps:    j.timings,
	})
}
