package jobs

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

func TestOnEndRunsOnceForEachEndedJobAndDeferCountsNoAttempt(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		const doneKey, failedKey, deferredKey = 1, 2, 3
		var endings callLog[string]
		var deferredAttempts callLog[int]
		kind := newTestKind(func(_ context.Context, job *Job) error {
			if job.Key == failedKey {
				return Permanent(assert.AnError)
			}
			if job.Key == deferredKey && deferredAttempts.add(job.Attempt) < 3 {
				return Defer(time.Millisecond, assert.AnError)
			}
			return nil
		})
		kind.OnEnd = func(_ context.Context, tx *database.Tx, keys []int64, hasFailed bool) error {
			for _, key := range keys {
				tx.AfterCommit(func() { endings.add(fmt.Sprint(key, hasFailed)) })
			}
			return nil
		}
		queue := newTestQueue(t, backend, kind)
		stop := queue.startWorkers(2, 0)
		queue.enqueueKeys(PriorityHigh, doneKey, failedKey, deferredKey)
		queue.waitUntilIdle()
		stop()
		assert.ElementsMatch(t, []string{"1 false", "2 true", "3 false"}, endings.listEntries())
		assert.Equal(t, []int{1, 1, 1}, deferredAttempts.listEntries())
	})
}

func TestOutboundResourceHasNoSlotsInACopy(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		const resource = "endpoint"
		var calls callLog[string]
		runLocally := func(context.Context, *Job, struct{}) error {
			calls.add("local")
			return nil
		}
		send := func(ctx context.Context, job *Job, _ struct{}) error {
			err := job.AcquireSlot(ctx)
			if err == nil {
				calls.add("send")
			}
			return err
		}
		plan := NewPlan(func(context.Context, *Job) (struct{}, error) { return struct{}{}, nil },
			Step[struct{}]{Name: "local", Run: runLocally}, Step[struct{}]{Name: "send", Run: send, Resource: resource})
		queue := newTestQueue(t, backend, Kind{Name: testKind, Plan: plan})
		queue.execStatement("UPDATE aftersave_locations SET outbound_enabled = 0")
		queue.startWorkersWith(resource, Limit{Slots: 1, Outbound: true}, 0)
		queue.enqueueKeys(PriorityHigh, 1)
		require.Equal(t, []string{outcomeDeferred}, queue.waitForOutcomes(1))
		require.Equal(t, []string{"local"}, calls.listEntries())

		require.NoError(t, queue.db.EnableOutbound(t.Context()))
		queue.waitUntilIdle()
		require.Equal(t, []string{"local", "send"}, calls.listEntries())
	})
}
