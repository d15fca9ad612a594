package dedupe

import (
	"context"
	"time"
)

const (
	// Requests within minAcquireInterval of each other share one attempt to acquire the marker.
	minAcquireInterval = 50 * time.Millisecond
	enqueueTimeout     = time.Second
)

// Trigger enqueues a job when it acquires a Marker. It runs in its own goroutine, so a save never waits for Redis.
type Trigger struct {
	marker    Marker
	enqueue   func(context.Context) error
	requested chan struct{}
	stop      chan struct{}
	stopped   chan struct{}
}

// NewTrigger starts a trigger, which the caller must close.
func NewTrigger(marker Marker, enqueue func(context.Context) error) *Trigger {
	t := &Trigger{
		marker:    marker,
		enqueue:   enqueue,
		requested: make(chan struct{}, 1),
		stop:      make(chan struct{}),
		stopped:   make(chan struct{}),
	}
	go t.runLoop()
	return t
}

// RequestRun requests a run of the job, without blocking. Call it after the change has committed.
func (t *Trigger) RequestRun() {
	select {
	case t.requested <- struct{}{}:
	default:
	}
}

// Close enqueues the job if a request is still pending, and stops the trigger.
func (t *Trigger) Close() {
	close(t.stop)
	<-t.stopped
}

// runLoop also checks that the holder of a lock did enqueue its job, because a process can crash
// between SET NX and the enqueue.
func (t *Trigger) runLoop() {
	defer close(t.stopped)
	ctx := context.Background()
	var currentLock *lock
	var releaseDeadline <-chan time.Time
	for {
		select {
		case <-t.stop:
			if currentLock != nil || len(t.requested) > 0 {
				t.enqueueJob(ctx)
			}
			return
		case <-releaseDeadline:
			if !t.marker.isReleased(ctx, *currentLock) {
				t.enqueueJob(ctx)
			}
			currentLock = nil
			releaseDeadline = nil
		case <-t.requested:
			currentLock = t.marker.tryAcquire(ctx)
			if currentLock == nil {
				releaseDeadline = nil
				t.enqueueJob(ctx)
			} else {
				releaseDeadline = time.After(currentLock.releaseTimeout)
			}
			time.Sleep(minAcquireInterval)
		}
	}
}

func (t *Trigger) enqueueJob(ctx context.Context) {
	enqueueCtx, cancel := context.WithTimeout(ctx, enqueueTimeout)
	defer cancel()
	if t.enqueue(enqueueCtx) != nil {
		// A marker without a job would make other processes drop their requests.
		t.marker.Release(ctx)
		t.RequestRun()
	}
}
