// Package dedupe reduces a burst of requests for the same job to one enqueue.
package dedupe

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/redis/go-redis/v9"

	"aftersave/internal/redisconn"
)

const markerPrefix = "waiting:"

// Marker is a Redis key, set with SET NX, that tells all processes that a job is already queued.
type Marker struct {
	redis *redisconn.Conn
	name  string
	ttl   time.Duration
}

// NewMarker returns the marker called name. Its job should start within half of ttl.
func NewMarker(redis *redisconn.Conn, name string, ttl time.Duration) Marker {
	return Marker{redis: redis, name: markerPrefix + name, ttl: ttl}
}

// lock describes a marker that another caller has set.
type lock struct {
	token string
	// releaseTimeout is the time after which that caller's job should have released the marker.
	releaseTimeout time.Duration
}

// tryAcquire returns nil if the caller must enqueue the job, and otherwise the current lock. Without Redis it
// always returns nil, and the queue merges the requests: a marker in memory would not cover other processes.
func (m Marker) tryAcquire(ctx context.Context) *lock {
	var currentLock *lock
	_ = m.redis.Do(ctx, func(ctx context.Context, client redis.UniversalClient) error {
		key := m.redis.BuildKey(m.name)
		pipeline := client.TxPipeline()
		acquired := pipeline.SetNX(ctx, key, rand.Text(), m.ttl)
		token := pipeline.Get(ctx, key)
		remainingTTL := pipeline.PTTL(ctx, key)
		if _, err := pipeline.Exec(ctx); err != nil {
			return err
		}
		isRecent := remainingTTL.Val() > m.ttl/2 && remainingTTL.Val() <= m.ttl
		if !acquired.Val() && isRecent {
			currentLock = &lock{token: token.Val(), releaseTimeout: remainingTTL.Val() - m.ttl/2}
		}
		return nil
	})
	return currentLock
}

// isReleased reports whether the job of currentLock is known to have started.
func (m Marker) isReleased(ctx context.Context, currentLock lock) bool {
	var token string
	err := m.redis.Do(ctx, func(ctx context.Context, client redis.UniversalClient) error {
		tokens, err := client.MGet(ctx, m.redis.BuildKey(m.name)).Result()
		if err == nil {
			token, _ = tokens[0].(string)
		}
		return err
	})
	return err == nil && token != currentLock.token
}

// Release deletes the marker. The job calls it before it reads anything, so that a change made
// during the job causes another run. If Redis is down, the marker expires instead.
func (m Marker) Release(ctx context.Context) {
	_ = m.redis.Do(ctx, func(ctx context.Context, client redis.UniversalClient) error {
		return client.Del(ctx, m.redis.BuildKey(m.name)).Err()
	})
}
