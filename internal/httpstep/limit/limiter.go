// Package limit enforces the concurrency and the rate of calls over all processes, through the database.
package limit

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"aftersave/internal/database"
)

const (
	// permitLifetime is how long a process that has died keeps its permits.
	permitLifetime = 10 * time.Second
	// pollInterval applies while other processes hold all permits.
	pollInterval = 20 * time.Millisecond
	// A call may reserve a start time this far ahead. The longer horizon puts high-priority calls first.
	highPriorityHorizon = time.Second
	lowPriorityHorizon  = 100 * time.Millisecond
)

// ErrBusy reports that a limit admitted no call within the caller's timeout.
var ErrBusy = errors.New("the limit admits no further call yet")

// Limit describes the limits of the calls that share Name. The value 0 means no limit.
type Limit struct {
	Name         string
	Concurrency  int
	CallInterval time.Duration
}

// Limiter grants calls. Concurrent requests share one transaction.
type Limiter struct {
	db      *database.DB
	batcher *database.Batcher[request, decision]
}

// New returns a Limiter.
func New(db *database.DB) *Limiter {
	l := &Limiter{db: db}
	l.batcher = database.NewWriteBatcher(db, l.applyRequests)
	return l
}

// Acquire waits until limit admits a call, or returns ErrBusy after about timeout. After a nil error,
// the caller must start the call at once, and call release when it has ended.
func (l *Limiter) Acquire(
	ctx context.Context, limit Limit, isHighPriority bool, timeout time.Duration,
) (release func(), err error) {
	if limit.Concurrency == 0 && limit.CallInterval == 0 {
		return func() {}, nil
	}
	acquisition := request{action: actionAcquire, limit: limit, permitID: rand.Int64(), horizon: lowPriorityHorizon}
	if isHighPriority {
		acquisition.horizon = highPriorityHorizon
	}
	deadline := l.db.Now().Add(timeout)
	for l.db.Now() < deadline {
		result, err := l.batcher.Do(ctx, acquisition)
		if err != nil {
			return nil, fmt.Errorf("acquire a permit for %s: %w", limit.Name, err)
		}
		if !result.isGranted {
			l.sleepUntil(ctx, min(result.waitUntil, deadline))
			continue
		}
		release := l.holdPermit(acquisition)
		l.sleepUntil(ctx, result.waitUntil)
		if ctx.Err() != nil {
			release()
			return nil, ctx.Err()
		}
		return release, nil
	}
	return nil, ErrBusy
}

func (l *Limiter) sleepUntil(ctx context.Context, wakeTime database.Time) {
	select {
	case <-ctx.Done():
	case <-time.After(wakeTime.Sub(l.db.Now())):
	}
}

// holdPermit renews the permit of acquisition until the result is called. It ignores errors, because a permit expires.
func (l *Limiter) holdPermit(acquisition request) (release func()) {
	if acquisition.limit.Concurrency == 0 {
		return func() {}
	}
	sendRequest := func(action action) {
		update := request{action: action, limit: acquisition.limit, permitID: acquisition.permitID}
		_, _ = l.batcher.Do(context.Background(), update)
	}
	stop := make(chan struct{})
	go func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(permitLifetime / 4):
				sendRequest(actionRenew)
			}
		}
	}()
	return func() {
		stop <- struct{}{} // An unbuffered send keeps a renewal from following the release.
		sendRequest(actionRelease)
	}
}

func (l *Limiter) applyRequests(ctx context.Context, tx *database.Tx, requests []request) ([]decision, error) {
	names := make([]string, len(requests))
	for i, request := range requests {
		names[i] = request.limit.Name
	}
	usageByName, err := lockUsage(ctx, tx, names)
	if err != nil {
		return nil, err
	}
	now := l.db.Now()
	for _, usage := range usageByName {
		usage.deleteExpiredPermits(now)
	}
	decisions := make([]decision, len(requests))
	for i, request := range requests {
		decisions[i] = usageByName[request.limit.Name].applyRequest(request, now)
	}
	return decisions, writeUsage(ctx, tx, usageByName)
}
