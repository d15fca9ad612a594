package outbox

import (
	"context"
	"time"

	"aftersave/internal/database"
	"aftersave/jobs"
)

const (
	// pollInterval is as long as a p90 of 100 ms from the shop's commit to the save allows, since a poll takes
	// about 0.4 ms of CPU.
	pollInterval = 85 * time.Millisecond
	// A poll is slow while a long transaction keeps the server from purging deleted rows. The interval is then
	// slowPollFactor times its duration, up to maxPollInterval.
	slowPollFactor  = 5
	maxPollInterval = time.Second
)

// Poller enqueues the job that consumes a queue whenever that queue has a row. The shop's INSERT signals nothing, so
// every process polls, and the job's lease lets one of them work at a time.
type Poller struct {
	db       *database.DB
	jobQueue *jobs.Queue
	// kindsByQueue has no entry for a queue that this process does not consume.
	kindsByQueue map[Queue]string
}

// NewPoller returns a poller for the queues of kindsByQueue, whose values are kinds of job.
func NewPoller(db *database.DB, jobQueue *jobs.Queue, kindsByQueue map[Queue]string) *Poller {
	return &Poller{db: db, jobQueue: jobQueue, kindsByQueue: kindsByQueue}
}

// Poll starts the consumer of each queue that has a row, and returns the interval before the next poll.
func (p *Poller) Poll(ctx context.Context) (time.Duration, error) {
	startTime := time.Now()
	waitingQueues, err := readWaitingQueues(ctx, p.db)
	if err != nil {
		return maxPollInterval, err
	}
	interval := min(max(slowPollFactor*time.Since(startTime), pollInterval), maxPollInterval)
	for _, queue := range waitingQueues {
		if err := p.StartConsumer(ctx, queue); err != nil {
			return maxPollInterval, err
		}
	}
	return interval, nil
}

// StartConsumer enqueues the job of queue unless it is pending: a merged request would reset its backoff. If that job
// ends without a new row, the next poll enqueues it again.
func (p *Poller) StartConsumer(ctx context.Context, queue Queue) error {
	kind, isConsumed := p.kindsByQueue[queue]
	if !isConsumed {
		return nil
	}
	const key = 0
	isPending, err := p.jobQueue.FindPendingKeys(ctx, kind, []int64{key})
	if err != nil || isPending[key] {
		return err
	}
	return p.jobQueue.EnqueueAndCommit(ctx, jobs.Request{Kind: kind, Key: key, Source: jobs.SourceSchedule})
}
