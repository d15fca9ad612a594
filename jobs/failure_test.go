package jobs

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

func TestRetryPoliciesClassifyErrors(t *testing.T) {
	failure := errors.New("fault")
	day := 24 * time.Hour
	for _, c := range []struct {
		policy   RetryPolicy
		err      error
		attempt  int
		age      time.Duration
		outcome  string
		min, max time.Duration
	}{
		{RetryUntilSuccess, nil, 1, 0, "done", 0, 0},
		{RetryUntilSuccess, failure, 1, 0, "retry", 750 * time.Millisecond, time.Second},
		{RetryUntilSuccess, failure, 4, 0, "retry", 6 * time.Second, 8 * time.Second},
		{RetryUntilSuccess, failure, 70, 2 * day, "retry", 45 * time.Minute, time.Hour},
		{RetryUntilSuccess, failure, 90, 4 * day, "failed", 0, 0},
		{RetryUntilSuccess, failure, 1, 4 * day, "retry", 0, time.Second},
		{RetryUntilSuccess, fmt.Errorf("step: %w", Permanent(failure)), 1, 0, "failed", 0, 0},
		{RetryUntilSuccess, RetryAfter(time.Minute, failure), 1, 0, "retry", time.Minute, time.Minute},
		{RetryBestEffort, failure, 2, 0, "retry", time.Second, 2 * time.Second},
		{RetryBestEffort, failure, 3, 0, "dropped", 0, 0},
		{RetryBestEffort, Permanent(failure), 1, 0, "dropped", 0, 0},
	} {
		outcome, wait := c.policy.classifyError(c.err, c.attempt, c.age)
		assert.Equal(t, c.outcome, outcome, "%+v", c)
		assert.True(t, c.min <= wait && wait <= c.max, "%+v waits %v", c, wait)
	}
}

func TestARetryResumesAtTheFailedStepAndDropsItsWrites(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		var calls callLog[string]
		writer := newSettingWriter()
		p := newTestQueue(
			t,
			backend,
			Kind{
				Name:         testKind,
				Resource:     ResourceCPU,
				KeepTimeline: true,
				Plan: newTestPlan(func(job *Job, step string) error {
					writer.Stage(job, fmt.Sprint(step, job.Attempt))
					if calls.add(step) == 2 {
						panic("broken")
					}
					return nil
				}, "a", "b", "c"),
			},
		)
		p.startWorkers(1, 0)
		p.enqueueKeys(PriorityHigh, 1)
		p.waitUntilIdle()
		assert.Equal(t, []string{"a", "b", "b", "c"}, calls.listEntries())
		assert.Equal(t, []string{"a1", "b2", "c2"}, p.readWrittenSettings())
		assert.Equal(t, []string{"retry", "done"}, p.waitForOutcomes(2))
		var steps []string
		for _, step := range p.readStatus(1).Timeline.Steps {
			steps = append(steps, step.Name)
		}
		assert.Equal(t, []string{"a", "b", "c"}, steps)
	})
}

func TestRejectedWriteFailsItsJobWithoutCheckpoint(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		var broken atomic.Bool
		broken.Store(true)
		var committed callLog[int64]
		writer := NewWriter(func(_ context.Context, tx *database.Tx, keys []int64) error {
			for _, key := range keys {
				if key == 2 && broken.Load() {
					return Permanent(errors.New("refused"))
				}
				tx.AfterCommit(func() { committed.add(key) })
			}
			return nil
		})
		p := newTestQueue(t, backend, newTestKind(func(_ context.Context, job *Job) error {
			writer.Stage(job, job.Key)
			return nil
		}))
		p.startWorkers(4, 0)
		p.enqueueKeys(PriorityHigh, 1, 2, 3)
		p.waitUntilIdle()
		assert.Equal(t, Status{JobID: p.readID(2), State: StateFailed, Error: "refused"}, p.readStatus(2))
		failed, err := p.ListJobs(t.Context(), Filter{State: StateFailed, Limit: 10})
		require.NoError(t, err)
		require.Len(t, failed, 1)

		broken.Store(false)
		require.NoError(t, p.RetryJob(t.Context(), failed[0].ID))
		p.waitForOutcomes(4)
		assert.ElementsMatch(t, []int64{1, 2, 3}, committed.listEntries())
		assert.ErrorIs(t, p.RetryJob(t.Context(), failed[0].ID), ErrJobNotFound)
	})
}

func TestLeaseIsRenewedUntilAttemptTimesOut(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		hung := make(chan struct{})
		defer close(hung)
		kind := newTestKind(func(_ context.Context, job *Job) error {
			if job.Attempt == 1 {
				<-hung
			}
			return nil
		})
		kind.Timeout = 10 * time.Millisecond
		p := newTestQueue(t, backend, kind)
		p.startWorkers(1, 5*time.Second)
		p.enqueueKeys(PriorityHigh, 1)
		p.waitForState(1, StateRunning)
		leaseEnd := func() (until int64) {
			require.NoError(t, p.db.Get(&until, "SELECT COALESCE(MAX(lease_until), 0) FROM aftersave_jobs"))
			return until
		}
		first := leaseEnd()
		testenv.WaitUntil(
			t,
			"a later lease",
			func() bool { return leaseEnd() > first || p.readStatus(1).State == StateDone },
		)
		assert.Equal(t, []string{"retry", "done"}, p.waitForOutcomes(2))
		assert.Contains(t, p.logs.FilterMessage("job finished").All()[0].ContextMap()["error"], "timed out")
	})
}

func TestAWorkerThatLostItsLeaseCommitsNothing(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		stepBarrier := newBarrier()
		writer := newSettingWriter()
		paused := newTestQueue(t, backend, newTestKind(func(ctx context.Context, job *Job) error {
			writer.Stage(job, "stale")
			return stepBarrier.waitForRelease(ctx)
		}))
		paused.startWorkers(1, time.Hour)
		paused.enqueueKeys(PriorityHigh, 1)
		<-stepBarrier.reached
		paused.execStatement("UPDATE aftersave_jobs SET lease_until = 1")

		fresh := newTestQueue(t, backend, newTestKind(func(_ context.Context, job *Job) error {
			writer.Stage(job, fmt.Sprint("crashes ", job.CrashCount))
			return nil
		}))
		fresh.startWorkers(1, time.Hour)
		assert.Equal(t, []string{"done"}, fresh.waitForOutcomes(1))
		close(stepBarrier.released)
		assert.Equal(t, []string{"retry"}, paused.waitForOutcomes(1))
		assert.Equal(t, []string{"crashes 1"}, fresh.readWrittenSettings())
	})
}

func TestCrashedJobRunsInIsolationAndFailsAtMaxCrashCount(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		var running atomic.Int64
		var concurrentCounts callLog[int64]
		p := newTestQueue(t, backend, newTestKind(func(_ context.Context, job *Job) error {
			running.Add(1)
			defer running.Add(-1)
			time.Sleep(20 * time.Millisecond)
			if job.CrashCount > 0 {
				concurrentCounts.add(running.Load() - 1)
			}
			return nil
		}))
		p.enqueueKeys(PriorityHigh, 1, 2, 3, 4, 5, 6, 7, 8, 9)
		p.execStatement(
			"UPDATE aftersave_jobs SET lease = 1, lease_until = 1, crashes = 1 WHERE id IN (?, ?)",
			p.readID(2),
			p.readID(3),
		)
		p.execStatement(
			"UPDATE aftersave_jobs SET lease = 1, lease_until = 1, crashes = 4 WHERE id = ?",
			p.readID(4),
		)
		p.startWorkers(4, 0)
		p.waitUntilIdle()
		assert.Equal(t, []int64{0, 0}, concurrentCounts.listEntries())
		assert.Equal(
			t,
			Status{JobID: p.readID(4), State: StateFailed, Error: "the worker running this job died 5 times in a row"},
			p.readStatus(4),
		)
	})
}
