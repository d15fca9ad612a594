package breaker

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"aftersave/jobs"
)

const slotCount = 8

type fakeQueue struct{ slots atomic.Int64 }

func (q *fakeQueue) SetSlots(_ jobs.Resource, slots int) { q.slots.Store(int64(slots)) }

// getSlotsAfter advances the fake clock by elapsed.
func (q *fakeQueue) getSlotsAfter(elapsed time.Duration) int {
	time.Sleep(elapsed)
	synctest.Wait()
	return int(q.slots.Load())
}

func newTestBreaker() (*Breaker, *fakeQueue) {
	queue := &fakeQueue{}
	queue.slots.Store(slotCount)
	return New(queue, "endpoint", slotCount, zap.NewNop()), queue
}

func TestConsecutiveFailuresBackOffUntilAProbeSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		breaker, queue := newTestBreaker()
		recordFailures := func(count int) {
			for range count {
				breaker.RecordFailure(errors.New("refused"), 0)
			}
		}
		recordFailures(failureThreshold - 1)
		breaker.RecordSuccess()
		recordFailures(failureThreshold - 1)
		require.Equal(t, slotCount, queue.getSlotsAfter(0), "a success resets the count")

		recordFailures(slotCount)
		require.Zero(t, queue.getSlotsAfter(0))
		require.Equal(t, 1, queue.getSlotsAfter(time.Second), "concurrent failures cause one backoff")
		recordFailures(1)
		require.Zero(t, queue.getSlotsAfter(time.Second), "a failed probe doubles the backoff")
		for range 10 {
			require.Equal(t, 1, queue.getSlotsAfter(maxBackoff))
			recordFailures(1)
		}
		require.Equal(t, 1, queue.getSlotsAfter(maxBackoff))
		breaker.RecordSuccess()
		require.Equal(t, slotCount, queue.getSlotsAfter(0))
	})
}

func TestRetryAfterOpensAtOnceAndOutlastsEarlierCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		breaker, queue := newTestBreaker()
		breaker.RecordFailure(errors.New("429"), time.Minute)
		breaker.RecordFailure(errors.New("429"), 2*time.Minute)
		breaker.RecordSuccess()
		require.Zero(t, queue.getSlotsAfter(2*time.Minute-time.Second))
		require.Equal(t, 1, queue.getSlotsAfter(time.Second))
	})
}
