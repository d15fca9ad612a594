package mail

import (
	"context"
	"sync"
	"time"

	"aftersave/internal/validation"
	"aftersave/jobs"
)

// maxServerBackoff bounds how long mail stays queued after the server has recovered.
const maxServerBackoff = 5 * time.Minute

// serverBackoff is a circuit breaker: after a failure that applies to every message, it rejects all
// sends of this process for an exponentially growing period.
type serverBackoff struct {
	// probe is a semaphore of size 1, held by the one send that tests a server not known to be healthy.
	probe chan struct{}

	mutex        sync.Mutex
	loggedIn     bool
	failureCount int
	retryAt      time.Time
	lastFailure  error
}

func newServerBackoff() *serverBackoff {
	return &serverBackoff{probe: make(chan struct{}, 1)}
}

// acquireProbe admits one caller at a time while the server is not known to be healthy, so that a wrong password
// costs one login and not one for each connection. release may be called more than once.
func (b *serverBackoff) acquireProbe(ctx context.Context) (release func(), err error) {
	select {
	case b.probe <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	release = sync.OnceFunc(func() { <-b.probe })
	if b.isHealthy() {
		release()
	}
	return release, nil
}

func (b *serverBackoff) isHealthy() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.loggedIn && b.failureCount == 0
}

// checkBackoff returns an error from jobs.RetryAfter while a backoff is in progress.
func (b *serverBackoff) checkBackoff() error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	remaining := time.Until(b.retryAt)
	if remaining <= 0 {
		return nil
	}
	cause := validation.New(validation.CodeMailServerBackoff, validation.Args{"Cause": b.lastFailure})
	return jobs.RetryAfter(remaining, cause)
}

// recordLogin records that the server accepted the login and the sender. It does not reset failureCount:
// a server whose sending quota is exhausted accepts both.
func (b *serverBackoff) recordLogin() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.loggedIn = true
}

// recordFailure starts a backoff, and returns failure marked with its duration.
// Concurrent sends that fail during one backoff count as one failure.
func (b *serverBackoff) recordFailure(failure error) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if !time.Now().Before(b.retryAt) {
		b.failureCount++
		b.retryAt = time.Now().Add(min(2*jobs.ComputeBackoff(b.failureCount), maxServerBackoff))
		b.lastFailure = failure
	}
	return jobs.RetryAfter(time.Until(b.retryAt), failure)
}

// recordSuccess ends any backoff, once the server has accepted a message.
func (b *serverBackoff) recordSuccess() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.failureCount = 0
	b.retryAt = time.Time{}
}
