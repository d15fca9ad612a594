package jobs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// errDeferred ends an attempt whose job returns to the queue in Job.queue.
var errDeferred = errors.New("the job waits for a slot")

type deferredError struct {
	delay time.Duration
	cause error
}

func (deferredError) Error() string { return errDeferred.Error() }
func (deferredError) Unwrap() error { return errDeferred }

// Defer returns an error that ends an attempt without counting it. With a delay of 0 the job keeps its position in
// its queue. Otherwise it is due after delay, with cause, which must then not be nil, as its stored error.
func Defer(delay time.Duration, cause error) error { return deferredError{delay: delay, cause: cause} }

// AcquireSlot commits the job's progress, and takes a slot of the running step's Resource until the step ends.
// The step must return any error: if no slot is free soon, the job returns to that resource's queue, and
// the step runs again later, possibly in another process.
func (j *Job) AcquireSlot(ctx context.Context) error { return j.acquireSlot(ctx, "", nil) }

// AcquireSlotAndWait is like AcquireSlot, but then calls wait, for a limit of the step's own. Its time is delay.
func (j *Job) AcquireSlotAndWait(ctx context.Context, wait func() error) error {
	return j.acquireSlot(ctx, "", wait)
}

// RunForEachHost is like AcquireSlot, but calls run with a slot from the share of each of hosts in turn.
// When the step runs again after waiting for a host, it skips the hosts that it has completed.
func (j *Job) RunForEachHost(ctx context.Context, hosts []string, run func(host string) error) error {
	resumeQueue := j.getQueue()
	for _, host := range slices.Sorted(slices.Values(hosts)) {
		queue := newQueueName(j.stepResource, host)
		if queue.resource == resumeQueue.resource && queue.host < resumeQueue.host {
			continue
		}
		if err := j.acquireSlot(ctx, host, nil); err != nil {
			return err
		}
		if err := run(host); err != nil {
			return err
		}
	}
	j.releaseStepSlot()
	return nil
}

// RunInParallel calls run for each index below count, and returns the first error. It uses the step's slot, and
// further slots of the same queue while they are free, unless the job runs in isolation.
func (j *Job) RunInParallel(count int, run func(index int) error) error {
	results := make(chan error)
	runningCount := 0
	var extraSlots []*reservation
	var errs []error
	waitForResult := func() {
		errs = append(errs, <-results)
		runningCount--
		if len(extraSlots) > 0 {
			extraSlots[0].release()
			extraSlots = extraSlots[1:]
		}
	}
	for index := 0; index < count; {
		if runningCount > 0 {
			slot := j.tryExtraSlot()
			if slot == nil {
				waitForResult()
				continue
			}
			slot.isExtra = true
			extraSlots = append(extraSlots, slot)
		}
		go func(index int) { results <- run(index) }(index)
		runningCount++
		index++
	}
	for runningCount > 0 {
		waitForResult()
	}
	return cmp.Or(errs...)
}

func (j *Job) tryExtraSlot() *reservation {
	if j.CrashCount >= IsolationCrashCount {
		return nil
	}
	queue := j.getQueue()
	return j.getSlotPool(queue).reserveIf(queue, j.Priority, j.claimedRow.DueAt, (*slotUsage).countFreeSlots)
}

// reserveFirstSlot admits a claimed job to the queue from which it was claimed.
func (j *Job) reserveFirstSlot() {
	queue := j.workers.queue.parseQueueName(j.claimedRow.Kind, j.claimedRow.Queue)
	j.replaceSlot(j.getSlotPool(queue).reserveSlot(queue, j.Priority, j.claimedRow.DueAt), queue)
}

// acquireSlot calls wait, unless it is nil, once the job holds the slot.
func (j *Job) acquireSlot(ctx context.Context, host string, wait func() error) error {
	queue := newQueueName(j.stepResource, host)
	if queue != j.getQueue() {
		// A slot of ResourceDatabase is kept for now, so that claims cannot outpace these commits.
		if j.getQueue().resource != ResourceDatabase {
			j.replaceSlot(nil, queueName{})
		}
		if err := j.commitProgress(ctx); err != nil {
			return err
		}
		if err := j.switchQueue(queue); err != nil {
			return err
		}
		if err := j.waitForSlot(ctx); err != nil {
			return err
		}
	}
	if wait != nil {
		if err := j.countAsDelay(wait); err != nil {
			return err
		}
	}
	j.mu.Lock()
	j.stepHoldsSlot = true
	if host != "" {
		j.hosts = append(j.hosts, queue.host)
	}
	j.mu.Unlock()
	j.recordStart()
	return nil
}

// switchQueue exchanges the job's slot for a reservation in queue, or returns errDeferred.
func (j *Job) switchQueue(queue queueName) error {
	slot := j.getSlotPool(queue).reserveIf(queue, j.Priority, j.claimedRow.DueAt, (*slotUsage).countAdmissible)
	if slot != nil {
		j.replaceSlot(slot, queue)
		return nil
	}
	return j.deferToQueue(queue)
}

// deferToQueue returns errDeferred. A host gets a queue of its own only if its share is what the job lacks,
// which bounds the number of queues.
func (j *Job) deferToQueue(queue queueName) error {
	if !j.getSlotPool(queue).hasFreeSlot(j.Priority) {
		queue.host = ""
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.queue = queue
	return errDeferred
}

// waitForSlot returns errDeferred unless the job's reservation is granted within maxSlotWait.
func (j *Job) waitForSlot(ctx context.Context) error {
	j.mu.Lock()
	slot := j.slot
	j.mu.Unlock()
	if slot == nil {
		return ctx.Err() // The attempt has been abandoned.
	}
	select {
	case <-slot.granted:
		return nil
	default:
	}
	return j.countAsDelay(func() error {
		select {
		case <-slot.granted:
			return nil
		case <-time.After(maxSlotWait):
			return j.deferToQueue(slot.queue)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

func (j *Job) countAsDelay(wait func() error) error {
	startTime := time.Now()
	err := wait()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.slotWait += time.Since(startTime)
	return err
}

// releaseStepSlot releases the slot that the running step has acquired, if any.
func (j *Job) releaseStepSlot() {
	j.mu.Lock()
	holdsSlot := j.stepHoldsSlot
	j.stepHoldsSlot = false
	j.mu.Unlock()
	if holdsSlot {
		j.replaceSlot(nil, queueName{})
	}
}

// replaceSlot releases the job's reservation, and stores slot, which may be nil, and queue.
func (j *Job) replaceSlot(slot *reservation, queue queueName) {
	j.mu.Lock()
	previous := j.slot
	j.slot = slot
	j.queue = queue
	j.mu.Unlock()
	if previous != nil {
		previous.release()
	}
}

func (j *Job) holdsSlotOf(resource Resource) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.slot != nil && j.slot.queue.resource == resource
}

func (j *Job) getQueue() queueName {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.queue
}

func (j *Job) getSlotPool(queue queueName) *slotPool {
	return j.workers.dispatchers[queue.resource].slots
}
