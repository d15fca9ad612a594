package monitor

import (
	"sync"
	"time"
)

// adaptiveCache caches the result of a slow read, such as summing a day of samples, for 20 times the read's
// duration, up to diagnosisWindow. This limits the read to about 5% of wall time for any number of callers. A read
// of at most 20 ms is not cached.
type adaptiveCache[T any] struct {
	mu      sync.Mutex
	value   T
	expires time.Time
}

func (c *adaptiveCache[T]) getOrLoad(read func() (T, error)) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	start := time.Now()
	if start.Before(c.expires) {
		return c.value, nil
	}
	value, err := read()
	if elapsed := time.Since(start); err == nil && elapsed > 20*time.Millisecond {
		c.value = value
		c.expires = start.Add(min(20*elapsed, diagnosisWindow))
	}
	return value, err
}
