package jobs

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

func TestJobExistsOnlyIfItsTransactionCommits(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		p := newTestQueue(t, backend, newTestKind(nil))
		errRollback := errors.New("roll back")
		require.ErrorIs(t, p.db.Write(t.Context(), func(tx *database.Tx) error {
			p.Enqueue(tx, Request{Kind: testKind, Key: 1})
			return errRollback
		}), errRollback)
		assert.Zero(t, p.readStats().Pending)
		p.enqueueKeys(PriorityHigh, 1, 1, 2)
		p.enqueueKeys(PriorityLow, 2)
		assert.EqualValues(t, 2, p.readStats().Pending, "requests for one key merge")
	})
}

func TestABacklogLongerThanASweepRunsOnceAcrossProcesses(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		var calls callLog[int64]
		kind := newTestKind(func(_ context.Context, job *Job) error {
			calls.add(job.Key)
			return nil
		})
		keys := make([]int64, sweepLimit+100)
		for i := range keys {
			keys[i] = int64(i)
		}
		newTestQueue(
			t,
			backend,
		).enqueueKeys(PriorityHigh, keys...)
		// It has no registered kinds, so it publishes nothing.
		first := newTestQueue(t, backend, kind)
		second := newTestQueue(t, backend, kind)
		first.startWorkers(64, time.Minute)
		second.startWorkers(64, time.Minute)
		first.waitUntilIdle()
		assert.ElementsMatch(t, keys, calls.listEntries())
	})
}

func TestARequestDuringARunCausesOneMoreRun(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		stepBarrier := newBarrier()
		p := newTestQueue(
			t,
			backend,
			newTestKind(func(ctx context.Context, _ *Job) error { return stepBarrier.waitForRelease(ctx) }),
		)
		p.startWorkers(4, 0)
		p.enqueueKeys(PriorityHigh, 7)
		<-stepBarrier.reached
		p.enqueueKeys(PriorityHigh, 7)
		p.enqueueKeys(PriorityHigh, 7)
		assert.Equal(t, StateRunning, p.readStatus(7).State)
		close(stepBarrier.released)
		p.waitUntilIdle()
		assert.Equal(t, []string{"done", "done"}, p.waitForOutcomes(2))
	})
}

func TestHighPriorityRunsFirstAndLowPriorityLeavesOneSlot(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		var calls callLog[int64]
		stepBarrier := newBarrier()
		p := newTestQueue(t, backend, newTestKind(func(ctx context.Context, job *Job) error {
			calls.add(job.Key)
			if job.Priority == PriorityLow {
				return stepBarrier.waitForRelease(ctx)
			}
			return nil
		}))
		p.enqueueKeys(PriorityLow, 1, 2, 3, 4)
		p.enqueueKeys(PriorityHigh, 50)
		p.startWorkers(1, 0)
		<-stepBarrier.reached
		assert.Equal(t, []int64{50, 1}, calls.listEntries())

		p = newTestQueue(t, backend, *p.kinds[testKind])
		p.startWorkers(2, 0)
		<-stepBarrier.reached
		p.enqueueKeys(PriorityHigh, 60)
		p.waitForState(60, StateDone)
		assert.EqualValues(
			t,
			2,
			p.readStats().Queues[0].Waiting,
			"two low-priority jobs still wait although a slot is free",
		)
		close(stepBarrier.released)
		p.waitUntilIdle()
	})
}

func TestUnknownKindsStayQueuedAndChangedPlansResumeByName(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		var calls callLog[string]
		record := func(_ *Job, step string) error {
			calls.add(step)
			if step == "failing" {
				return Permanent(assert.AnError)
			}
			return nil
		}
		oldPlan := newTestPlan(record, "kept", "removed", "failing")
		old := newTestQueue(t, backend, Kind{Name: testKind, Resource: ResourceCPU, Plan: oldPlan})
		require.NoError(t, old.EnqueueAndCommit(t.Context(), Request{Kind: "test.newer", Key: 1}))
		stopOld := old.startWorkers(2, 0)
		old.enqueueKeys(PriorityHigh, 1)
		old.waitForState(1, StateFailed)
		stopOld()
		assert.EqualValues(t, 1, old.readStats().Pending)
		require.NoError(t, old.RetryJob(t.Context(), old.readID(1)))

		newer := newTestQueue(t, backend,
			Kind{Name: testKind, Resource: ResourceCPU, Plan: newTestPlan(record, "added", "kept", "last")},
			Kind{Name: "test.newer", Resource: ResourceCPU, Plan: newTestPlan(record, "newer")})
		newer.startWorkers(2, 0)
		newer.waitUntilIdle()
		assert.ElementsMatch(t, []string{"kept", "removed", "failing", "added", "last", "newer"}, calls.listEntries())
	})
}

func TestStopReleasesJobWithoutCountingTheAttempt(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		stepBarrier := newBarrier()
		var attempts callLog[int]
		p := newTestQueue(t, backend, newTestKind(func(ctx context.Context, job *Job) error {
			attempts.add(job.Attempt)
			return stepBarrier.waitForRelease(ctx)
		}))
		stop := p.startWorkers(1, time.Hour)
		p.enqueueKeys(PriorityHigh, 1)
		<-stepBarrier.reached
		stop()
		assert.Equal(t, StateWaiting, p.readStatus(1).State)
		close(stepBarrier.released)
		p.startWorkers(1, time.Hour)
		p.waitUntilIdle()
		assert.Equal(t, []int{1, 1}, attempts.listEntries())
	})
}

func TestPeriodicJobRunsAgainWhenRescheduled(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		var calls callLog[Source]
		kind := newTestKind(func(_ context.Context, job *Job) error {
			if calls.add(job.Source) < 3 {
				job.Reschedule(0)
			}
			return nil
		})
		kind.Interval = time.Hour
		p := newTestQueue(t, backend, kind)
		p.startWorkers(1, 0)
		p.waitForOutcomes(3)
		p.waitUntilIdle() // A periodic job that is not due does not count as pending.
		p.enqueueKeys(PriorityHigh, 0)
		p.waitUntilIdle()
		assert.Equal(t, []Source{SourceSchedule, SourceSchedule, SourceSchedule, SourceSave}, calls.listEntries())
		assert.Equal(t, StateWaiting, p.readStatus(0).State)
	})
}

func TestPausedKindRunsOnlyAfterResumeAndCanBeCancelled(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		var calls, cancelled callLog[int64]
		kind := newTestKind(func(_ context.Context, job *Job) error {
			calls.add(job.Key)
			return nil
		})
		kind.OnCancel = func(_ context.Context, _ *database.Tx, keys []int64) error {
			for _, key := range keys {
				cancelled.add(key)
			}
			return nil
		}
		var otherRan sync.WaitGroup
		other := Kind{
			Name:     "test.other",
			Resource: ResourceCPU,
			Plan: NewSingleStepPlan("work", func(context.Context, *Job) error {
				otherRan.Done()
				return nil
			}),
		}
		p := newTestQueue(t, backend, kind, other)
		ctx := t.Context()
		require.NoError(t, p.SetPaused(ctx, testKind, true))
		p.startWorkers(1, 0)
		p.enqueueKeys(PriorityHigh, 1, 2)
		otherRan.Add(1)
		require.NoError(t, p.EnqueueAndCommit(ctx, Request{Kind: other.Name}))
		otherRan.Wait()

		count, err := p.CancelKind(ctx, testKind)
		require.NoError(t, err)
		assert.Equal(t, 2, count)
		assert.Equal(t, []int64{1, 2}, cancelled.listEntries())
		p.enqueueKeys(PriorityHigh, 3)
		require.NoError(t, p.SetPaused(ctx, testKind, false))
		p.waitUntilIdle()
		assert.Equal(t, []int64{3}, calls.listEntries())
		assert.ErrorContains(t, p.SetPaused(ctx, "mail", true), "the kinds are test.other, test.work")
	})
}

func TestRegisterKindsRejectsDuplicateNames(t *testing.T) {
	q := New(nil, nil, nil, nil)
	require.NoError(t, q.RegisterKinds(newTestKind(nil)))
	require.ErrorContains(t, q.RegisterKinds(newTestKind(nil)), "registered twice")
	require.ErrorContains(t, q.RegisterKinds(Kind{Name: "twice", Plan: newTestPlan(nil, "a", "a")}), "distinct names")
}

func TestRunInSlicesReschedulesUntilTheWorkIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		remainingChunks := 5
		processChunk := func() (bool, error) {
			time.Sleep(400 * time.Millisecond)
			remainingChunks--
			return remainingChunks == 0, nil
		}
		first := &Job{}
		require.NoError(t, first.RunInSlices(time.Second, processChunk))
		assert.Equal(t, 2, remainingChunks)
		assert.True(t, first.options.reschedule)

		second := &Job{}
		require.NoError(t, second.RunInSlices(time.Second, processChunk))
		assert.Zero(t, remainingChunks)
		assert.False(t, second.options.reschedule)
	})
}
