package jobs

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"aftersave/internal/database"
	"aftersave/latency"
)

const (
	// admissionHorizon is how far ahead a process admits jobs, at the rate at which slots have become free.
	admissionHorizon = 100 * time.Millisecond
	// maxSlotWait is the time after which an admitted job that has no slot returns to its queue.
	maxSlotWait = time.Second
	// maxAdmittedJobs bounds the memory of one resource's jobs. It is two full batches of commits.
	maxAdmittedJobs = 1024
)

// slotPool is the semaphore of one resource. It grants slots in order of priority, and then of due time.
type slotPool struct {
	recorder *latency.Recorder
	// onRelease is called, without the lock, when the pool may admit more jobs.
	onRelease func()

	mu    sync.Mutex
	limit Limit
	// isOutboundEnabled matters only if limit.Outbound is set.
	isOutboundEnabled bool
	total             slotUsage
	usageByHost       map[string]*slotUsage
	waiting           []*reservation
}

// slotUsage counts the reservations of a pool, or of one host.
type slotUsage struct {
	heldCount, waitingCount [priorityCount]int
	// meanHoldTime is a moving average. It is 0 until a slot has been released.
	meanHoldTime [priorityCount]time.Duration
}

// reservation is an admitted job's request for a slot. The channel granted is closed when the job holds the slot.
type reservation struct {
	pool     *slotPool
	queue    queueName
	priority Priority
	dueAt    database.Time
	granted  chan struct{}
	// isExtra marks a slot that Job.RunInParallel holds beside the step's own.
	isExtra bool
	// grantedAt is guarded by pool.mu.
	grantedAt time.Time
}

// countFreeSlots returns how many of slots a job of priority may take now.
func (u *slotUsage) countFreeSlots(priority Priority, slots, lowPrioritySlots int) int {
	freeCount := slots - u.heldCount[PriorityHigh] - u.heldCount[PriorityLow]
	if priority == PriorityHigh {
		return freeCount
	}
	defaultLimit := max(slots-max(slots/8, 1), 1)
	return min(freeCount, cmp.Or(lowPrioritySlots, defaultLimit)-u.heldCount[PriorityLow])
}

// countAdmissible returns how many more jobs of priority would get one of slots within admissionHorizon.
func (u *slotUsage) countAdmissible(priority Priority, slots, lowPrioritySlots int) int {
	count := u.countFreeSlots(priority, slots, lowPrioritySlots) - u.waitingCount[PriorityHigh]
	if priority == PriorityLow {
		count -= u.waitingCount[PriorityLow]
	}
	if holdTime := u.meanHoldTime[priority]; holdTime > 0 {
		expectedReleases := int(time.Duration(slots) * admissionHorizon / holdTime)
		count += min(expectedReleases, max(maxAdmittedJobs-slots, 0))
	}
	return count
}

func (u *slotUsage) recordHoldTime(priority Priority, holdTime time.Duration) {
	const smoothingFactor = 8
	mean := cmp.Or(u.meanHoldTime[priority], holdTime)
	u.meanHoldTime[priority] = mean + (holdTime-mean)/smoothingFactor
}

// applyLimits returns the lower of the results of count for the whole pool and for host.
func (p *slotPool) applyLimits(host string, priority Priority, count func(*slotUsage, Priority, int, int) int) int {
	if p.limit.Outbound && !p.isOutboundEnabled {
		return 0
	}
	result := count(&p.total, priority, p.limit.Slots, p.limit.LowPrioritySlots)
	if host == "" {
		return result
	}
	usage := cmp.Or(p.usageByHost[host], &slotUsage{})
	return min(result, count(usage, priority, p.limit.GetSlots(host), 0))
}

func (p *slotPool) countAdmissible(host string, priority Priority) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.applyLimits(host, priority, (*slotUsage).countAdmissible)
}

func (p *slotPool) hasFreeSlot(priority Priority) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.applyLimits("", priority, (*slotUsage).countFreeSlots) > 0
}

// reserveSlot admits a job unconditionally. The caller must release the result.
func (p *slotPool) reserveSlot(queue queueName, priority Priority, dueAt database.Time) *reservation {
	return p.reserveIf(queue, priority, dueAt, nil)
}

// reserveIf returns nil if count, a method of slotUsage or nil, is not positive for the pool or for the queue's host.
func (p *slotPool) reserveIf(
	queue queueName, priority Priority, dueAt database.Time, count func(*slotUsage, Priority, int, int) int,
) *reservation {
	p.mu.Lock()
	defer p.mu.Unlock()
	if count != nil && p.applyLimits(queue.host, priority, count) <= 0 {
		return nil
	}
	r := &reservation{pool: p, queue: queue, priority: priority, dueAt: dueAt, granted: make(chan struct{})}
	if queue.host != "" && p.usageByHost[queue.host] == nil {
		p.usageByHost[queue.host] = &slotUsage{}
	}
	p.updateUsage(r, func(usage *slotUsage) { usage.waitingCount[priority]++ })
	index, _ := slices.BinarySearchFunc(p.waiting, r, func(other, r *reservation) int {
		// The final -1 inserts r after the reservations that are equal to it.
		return cmp.Or(cmp.Compare(other.priority, r.priority), cmp.Compare(other.dueAt, r.dueAt), -1)
	})
	p.waiting = slices.Insert(p.waiting, index, r)
	p.grantSlots()
	return r
}

func (p *slotPool) updateUsage(r *reservation, update func(*slotUsage)) {
	update(&p.total)
	if usage := p.usageByHost[r.queue.host]; usage != nil {
		update(usage)
		if usage.heldCount == [priorityCount]int{} && usage.waitingCount == [priorityCount]int{} {
			delete(p.usageByHost, r.queue.host)
		}
	}
}

// grantSlots gives the free slots to the first waiting reservations whose limits allow it.
func (p *slotPool) grantSlots() {
	for index := 0; index < len(p.waiting); {
		r := p.waiting[index]
		if p.applyLimits("", r.priority, (*slotUsage).countFreeSlots) <= 0 {
			return
		}
		if p.applyLimits(r.queue.host, r.priority, (*slotUsage).countFreeSlots) <= 0 {
			index++
			continue
		}
		p.waiting = slices.Delete(p.waiting, index, index+1)
		p.updateUsage(r, func(usage *slotUsage) {
			usage.waitingCount[r.priority]--
			usage.heldCount[r.priority]++
		})
		r.grantedAt = time.Now()
		p.recorder.RecordSlotAcquired(string(r.queue.resource), r.queue.host)
		close(r.granted)
	}
}

// release frees the slot of r, or withdraws r if it has none.
func (r *reservation) release() {
	p := r.pool
	defer p.onRelease()
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.grantedAt.IsZero() {
		p.waiting = slices.DeleteFunc(p.waiting, func(other *reservation) bool { return other == r })
		p.updateUsage(r, func(usage *slotUsage) {
			usage.waitingCount[r.priority]--
			// The slots are held for longer than the mean predicted, so admit fewer jobs.
			usage.recordHoldTime(r.priority, maxSlotWait)
		})
		return
	}
	p.updateUsage(r, func(usage *slotUsage) {
		usage.heldCount[r.priority]--
		usage.recordHoldTime(r.priority, time.Since(r.grantedAt))
	})
	jobCount := int64(1)
	if r.isExtra {
		jobCount = 0
	}
	p.recorder.RecordSlotReleased(string(r.queue.resource), r.queue.host, jobCount)
	p.grantSlots()
}

// SetSlots changes the slot count of resource in this process. Running steps keep their slots. With 0, the jobs
// that need resource wait in its queue.
func (q *Queue) SetSlots(resource Resource, slots int) {
	if workers := q.workers.Load(); workers != nil {
		pool := workers.dispatchers[resource].slots
		pool.changeLimits(func() { pool.limit.Slots = slots })
	}
}

// changeLimits calls change with p.mu held, and then grants the slots that have become free.
func (p *slotPool) changeLimits(change func()) {
	defer p.onRelease()
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.grantSlots()
}
