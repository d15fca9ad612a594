package limit

import (
	"maps"
	"time"

	"aftersave/internal/database"
)

type action int

const (
	actionAcquire action = iota
	actionRenew
	actionRelease
)

type request struct {
	action   action
	limit    Limit
	permitID int64
	// horizon is how far in the future the start time of an acquisition may be.
	horizon time.Duration
}

// decision is the result of an acquisition.
type decision struct {
	isGranted bool
	// waitUntil is the start time of a granted call, and otherwise the time of the next request.
	waitUntil database.Time
}

// usage is the state of one Limit, which all processes share.
type usage struct {
	// nextCallAt is the earliest start time that the rate allows.
	nextCallAt database.Time
	// permits holds the expiry time of each running call, by permit id.
	permits    map[int64]database.Time
	isModified bool
}

func (u *usage) deleteExpiredPermits(now database.Time) {
	maps.DeleteFunc(u.permits, func(_ int64, expiresAt database.Time) bool { return expiresAt <= now })
}

func (u *usage) applyRequest(r request, now database.Time) decision {
	switch r.action {
	case actionAcquire:
		return u.acquirePermit(r, now)
	case actionRenew:
		u.permits[r.permitID] = now.Add(permitLifetime)
	case actionRelease:
		delete(u.permits, r.permitID)
	}
	u.isModified = true
	return decision{}
}

func (u *usage) acquirePermit(r request, now database.Time) decision {
	startAt := max(now, u.nextCallAt)
	// A start time beyond every horizon was stored under a lower rate, which no longer applies.
	if startAt.Sub(now) > highPriorityHorizon+r.limit.CallInterval {
		startAt = now
	}
	if startAt.Sub(now) > r.horizon {
		return decision{waitUntil: startAt.Add(-r.horizon / 2)}
	}
	if r.limit.Concurrency > 0 {
		if len(u.permits) >= r.limit.Concurrency {
			return decision{waitUntil: now.Add(pollInterval)}
		}
		u.permits[r.permitID] = now.Add(permitLifetime)
	}
	u.nextCallAt = startAt.Add(r.limit.CallInterval)
	u.isModified = true
	return decision{isGranted: true, waitUntil: startAt}
}
