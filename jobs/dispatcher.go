package jobs

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// dispatcher claims the jobs that wait for one resource, as its slots admit them.
type dispatcher struct {
	workers  *Workers
	resource Resource
	slots    *slotPool
	// listening is set while a blocking pop is open, which implies that the high-priority set in Redis is empty.
	listening atomic.Bool
	wakeups   chan struct{}

	mu        sync.Mutex
	readySets map[readyKey]*readySet
}

func newDispatcher(workers *Workers, resource Resource, limit Limit) *dispatcher {
	d := &dispatcher{
		workers:   workers,
		resource:  resource,
		wakeups:   make(chan struct{}, 1),
		readySets: map[readyKey]*readySet{},
	}
	d.slots = &slotPool{
		recorder:    workers.queue.recorder,
		onRelease:   d.wake,
		limit:       limit,
		usageByHost: map[string]*slotUsage{},
	}
	return d
}

func (d *dispatcher) wake() {
	select {
	case d.wakeups <- struct{}{}:
	default:
	}
}

// updateReadySet calls update with the set of key, and deletes the set if that leaves it empty.
func (d *dispatcher) updateReadySet(key readyKey, update func(*readySet)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.readySets[key] == nil {
		d.readySets[key] = &readySet{members: map[int64]struct{}{}}
	}
	update(d.readySets[key])
	if d.readySets[key].isEmpty() {
		delete(d.readySets, key)
	}
}

// signalReady calls updateReadySet from outside the dispatcher's loop, and wakes that loop.
func (d *dispatcher) signalReady(key readyKey, update func(*readySet)) {
	d.updateReadySet(key, update)
	d.wake()
}

func (d *dispatcher) runLoop(ctx context.Context) {
	for ctx.Err() == nil {
		if d.claimNextBatch(ctx) {
			continue
		}
		d.startBlockingPop(ctx)
		select {
		case <-ctx.Done():
		case <-d.wakeups:
		}
	}
}

// claimNextBatch claims from the first ready set whose jobs the slots admit. It returns false if there is none.
func (d *dispatcher) claimNextBatch(ctx context.Context) bool {
	for _, key := range d.listReadyKeys() {
		count := d.slots.countAdmissible(key.queue.host, key.priority)
		if count <= 0 {
			continue
		}
		ids, truncatedRanges := d.takeJobs(ctx, key, count)
		if len(ids) == 0 && len(truncatedRanges) == 0 {
			continue
		}
		d.workers.sweepRanges(ctx, truncatedRanges)
		if len(ids) > 0 && d.workers.claimAndStart(ctx, key, ids) == 0 {
			// Reading the table again would return the same jobs, so leave that to the next periodic sweep.
			d.updateReadySet(key, func(set *readySet) { set.truncatedRanges = nil })
		}
		return true
	}
	return false
}

// listReadyKeys returns the keys in order of priority. The order of hosts is random, so that none is starved.
func (d *dispatcher) listReadyKeys() []readyKey {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.SortedFunc(maps.Keys(d.readySets), func(a, b readyKey) int { return int(a.priority - b.priority) })
}

// takeJobs returns up to count ids from this process's set or else from Redis. If neither has any, it returns
// the ranges of the table in which more jobs wait.
func (d *dispatcher) takeJobs(ctx context.Context, key readyKey, count int) (ids []int64, ranges []indexRange) {
	mayBeInRedis := false
	d.updateReadySet(key, func(set *readySet) {
		ids = set.pop(count)
		if len(ids) == 0 {
			mayBeInRedis = set.mayBeInRedis
			set.mayBeInRedis = false
		}
	})
	if mayBeInRedis {
		ids = d.workers.queue.popFromRedis(ctx, key, count)
	}
	d.updateReadySet(key, func(set *readySet) {
		if mayBeInRedis && len(ids) == count {
			set.mayBeInRedis = true
		}
		if len(ids) == 0 {
			ranges = set.truncatedRanges
			set.truncatedRanges = nil
		}
	})
	return ids, ranges
}

// startBlockingPop keeps one blocking pop open, which wakes the dispatcher for a high-priority job from any process.
func (d *dispatcher) startBlockingPop(ctx context.Context) {
	q := d.workers.queue
	if !q.redis.IsUp() || d.slots.countAdmissible("", PriorityHigh) <= 0 || !d.listening.CompareAndSwap(false, true) {
		return
	}
	key := readyKey{queue: queueName{resource: d.resource}, priority: PriorityHigh}
	go func() {
		ids := q.waitForRedisJob(ctx, key)
		d.listening.Store(false)
		d.signalReady(key, func(set *readySet) {
			set.add(ids)
			set.mayBeInRedis = true
		})
	}()
}

// canStartNow reports whether jobCount more jobs of key would start at once, and overtake no job in Redis.
func (d *dispatcher) canStartNow(key readyKey, jobCount int) bool {
	if key.priority != PriorityHigh || !d.listening.Load() {
		return false
	}
	d.updateReadySet(key, func(set *readySet) { jobCount += len(set.order) })
	return jobCount <= d.slots.countAdmissible(key.queue.host, key.priority)
}
