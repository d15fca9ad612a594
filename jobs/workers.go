package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"aftersave/internal/database"
	"aftersave/internal/expiry"
)

const (
	defaultLease     = 10 * time.Second
	errorLogInterval = 30 * time.Second
	// exclusiveWeight is the capacity of Workers.isolationLock.
	exclusiveWeight = 1 << 30
	// sqliteLowPrioritySlots leaves most of SQLite's one writer to an import while it is enqueuing jobs.
	sqliteLowPrioritySlots = 256
)

var errShuttingDown = errors.New("the worker is shutting down")

// WorkerConfig sets the concurrency of a process's workers.
type WorkerConfig struct {
	// Limits needs no entry for ResourceDatabase. Jobs that need another resource without one wait for other processes.
	Limits map[Resource]Limit
	// Lease is the duration of a lease. The default, 0, means 10 seconds.
	Lease time.Duration
}

// GetLimit returns the slot counts of resource.
func (c WorkerConfig) GetLimit(resource Resource) Limit {
	limit, configured := c.Limits[resource]
	if !configured && resource == ResourceDatabase {
		return Limit{Slots: maxAdmittedJobs}
	}
	return limit
}

// Workers runs jobs until Stop is called.
type Workers struct {
	queue       *Queue
	lease       time.Duration
	dispatchers map[Resource]*dispatcher
	// outboundPools holds the slots of the resources whose Limit is Outbound.
	outboundPools []*slotPool
	updates       *database.Batcher[*jobUpdate, []readyJob]
	// isolationLock is held with a weight of 1 by each running job, and with exclusiveWeight by an isolated job.
	isolationLock *semaphore.Weighted
	// isIsolating is set while a job runs in isolation or waits to do so.
	isIsolating      atomic.Bool
	lastErrorLogTime atomic.Int64
	// declined holds the ids of the jobs that this process must not claim yet.
	declined *expiry.Set[int64]

	mu     sync.Mutex
	active map[int64]*Job

	stopDispatching context.CancelFunc
	dispatchGroup   sync.WaitGroup
	jobsContext     context.Context
	interruptJobs   context.CancelCauseFunc
	jobGroup        sync.WaitGroup
	stopHeartbeat   context.CancelFunc
	heartbeatGroup  sync.WaitGroup
}

// StartWorkers starts running the registered kinds. Jobs of other kinds stay queued for other processes.
func (q *Queue) StartWorkers(ctx context.Context, config WorkerConfig) (*Workers, error) {
	err := q.db.Write(ctx, func(tx *database.Tx) error {
		if _, err := q.assignKindNumbers(ctx, tx, q.ListKindNames()); err != nil {
			return err
		}
		return q.schedulePeriodicJobs(ctx, tx)
	})
	if err != nil {
		return nil, fmt.Errorf("schedule periodic jobs: %w", err)
	}
	w := &Workers{
		queue:         q,
		lease:         cmp.Or(config.Lease, defaultLease),
		dispatchers:   map[Resource]*dispatcher{},
		updates:       database.NewWriteBatcher(q.db, q.commitJobUpdates),
		isolationLock: semaphore.NewWeighted(exclusiveWeight),
		declined:      expiry.NewSet[int64](declineDuration),
		active:        map[int64]*Job{},
	}
	for _, resource := range q.listResources() {
		limit := config.GetLimit(resource)
		if resource == ResourceDatabase && q.db.Dialect == database.SQLite {
			limit.LowPrioritySlots = sqliteLowPrioritySlots
		}
		w.dispatchers[resource] = newDispatcher(w, resource, limit)
		if limit.Outbound {
			w.outboundPools = append(w.outboundPools, w.dispatchers[resource].slots)
		}
	}
	var dispatchCtx, heartbeatCtx context.Context
	dispatchCtx, w.stopDispatching = context.WithCancel(context.Background())
	heartbeatCtx, w.stopHeartbeat = context.WithCancel(context.Background())
	w.jobsContext, w.interruptJobs = context.WithCancelCause(context.Background())
	q.workers.Store(w)
	// Sweeping before the dispatchers start makes an existing backlog run in order of priority.
	w.sweepAll(ctx)
	for _, d := range w.dispatchers {
		w.dispatchGroup.Go(func() { d.runLoop(dispatchCtx) })
	}
	w.dispatchGroup.Go(func() { w.runSweepLoop(dispatchCtx) })
	w.heartbeatGroup.Go(func() { w.runHeartbeatLoop(heartbeatCtx) })
	return w, nil
}

// Stop stops claiming jobs and waits for the running ones. When ctx ends, it interrupts and releases them.
func (w *Workers) Stop(ctx context.Context) {
	cancelInterrupt := context.AfterFunc(ctx, func() { w.interruptJobs(errShuttingDown) })
	defer cancelInterrupt()
	w.queue.workers.Store(nil)
	w.stopDispatching()
	w.dispatchGroup.Wait()
	w.jobGroup.Wait()
	w.stopHeartbeat()
	w.heartbeatGroup.Wait()
}

// logQueueError logs a failure of the queue itself, at most once in each errorLogInterval,
// because an outage fails every operation.
func (w *Workers) logQueueError(ctx context.Context, operation string, err error) {
	now := time.Now().UnixNano()
	previous := w.lastErrorLogTime.Load()
	if ctx.Err() != nil || time.Duration(now-previous) <= errorLogInterval {
		return
	}
	if w.lastErrorLogTime.CompareAndSwap(previous, now) {
		w.queue.log.Error("the queue cannot "+operation+"; it keeps trying", zap.Error(err))
	}
}
