package dedupe

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
)

func TestMarkerIsAcquiredOnceUntilRelease(t *testing.T) {
	_, conn := testenv.NewMySQLBackend(t).Open(t)
	marker := NewMarker(conn, "count", time.Hour)
	ctx := t.Context()
	require.Nil(t, marker.tryAcquire(ctx))
	currentLock := marker.tryAcquire(ctx)
	require.NotNil(t, currentLock)
	assert.False(t, marker.isReleased(ctx, *currentLock))

	marker.Release(ctx)
	assert.True(t, marker.isReleased(ctx, *currentLock))
	assert.Nil(t, marker.tryAcquire(ctx))
	assert.True(t, marker.isReleased(ctx, *currentLock), "a later claim is not the earlier lock")
}

func TestMarkerIsAlwaysAcquiredWithoutRedis(t *testing.T) {
	marker := NewMarker(nil, "count", time.Hour)
	assert.Nil(t, marker.tryAcquire(t.Context()))
	assert.Nil(t, marker.tryAcquire(t.Context()))
}

func TestStaleMarkerDoesNotDropRequest(t *testing.T) {
	_, conn := testenv.NewMySQLBackend(t).Open(t)
	ttlsByName := map[string]time.Duration{"fresh": time.Second, "without expiry": 0, "for a day": 24 * time.Hour}
	for name, remainingTTL := range ttlsByName {
		marker := NewMarker(conn, name, time.Second)
		require.NoError(t, conn.Do(t.Context(), func(ctx context.Context, client redis.UniversalClient) error {
			return client.Set(ctx, conn.BuildKey(marker.name), "stale", remainingTTL).Err()
		}))
		var enqueued atomic.Int64
		trigger := NewTrigger(marker, func(context.Context) error {
			enqueued.Add(1)
			return nil
		})
		trigger.RequestRun()
		testenv.WaitUntil(t, "an enqueue behind a marker "+name, func() bool { return enqueued.Load() == 1 })
		trigger.Close()
	}
}

func TestFailedEnqueueIsRetried(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		_, conn := backend.Open(t)
		var attemptCount atomic.Int64
		trigger := NewTrigger(NewMarker(conn, "count", time.Hour), func(context.Context) error {
			if attemptCount.Add(1) == 1 {
				return errors.New("the database is down")
			}
			return nil
		})
		trigger.RequestRun()
		testenv.WaitUntil(t, "a second attempt", func() bool { return attemptCount.Load() == 2 })
		trigger.Close()
		assert.EqualValues(t, 2, attemptCount.Load())
	})
}
