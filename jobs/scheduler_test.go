package jobs

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
	"aftersave/latency"
)

// newSlotKind returns a kind whose step "slow" calls run with a download slot, between two steps that take none.
// A job whose getHosts is empty skips that step. Each step that completes adds "NAME KEY" to calls.
func newSlotKind(
	calls *callLog[string], getHosts func(key int64) []string, run func(context.Context, string) error,
) Kind {
	newStep := func(name string) Step[int64] {
		return Step[int64]{Name: name, Run: func(_ context.Context, _ *Job, key int64) error {
			calls.add(fmt.Sprint(name, " ", key))
			return nil
		}}
	}
	runSlowStep := func(ctx context.Context, job *Job, key int64) error {
		if len(getHosts(key)) == 0 {
			return ErrSkipped
		}
		return job.RunForEachHost(ctx, getHosts(key), func(host string) error {
			err := run(ctx, host)
			calls.add(fmt.Sprint(host, " ", key))
			return err
		})
	}
	loadKey := func(_ context.Context, job *Job) (int64, error) { return job.Key, nil }
	slowStep := Step[int64]{Name: "slow", Run: runSlowStep, Resource: ResourceDownload}
	return Kind{Name: testKind, KeepTimeline: true, Plan: NewPlan(loadKey, newStep("first"), slowStep, newStep("last"))}
}

func listKeys(first, last int64) (keys []int64) {
	for key := first; key <= last; key++ {
		keys = append(keys, key)
	}
	return keys
}

func (p *testQueue) waitForDownloadQueue(host string, jobCount int64) {
	p.t.Helper()
	testenv.WaitUntil(p.t, fmt.Sprint(jobCount, " jobs in the download queue of ", host), func() bool {
		return slices.ContainsFunc(p.readStats().Queues[0].Waits, func(wait Wait) bool {
			return wait.Resource == ResourceDownload && wait.Host == host && wait.Waiting == jobCount
		})
	})
}

func TestJobsThatWaitForOneHostDelayNoOtherJob(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		// There are more waiting jobs than a process admits.
		const jobCount = maxAdmittedJobs + 50
		const otherHostKey, plainKey = 5001, 5002
		var calls callLog[string]
		silentHost := barrier{make(chan struct{}, jobCount), make(chan struct{})}
		getHosts := func(key int64) []string {
			switch key {
			case plainKey:
				return nil
			case otherHostKey:
				return []string{"other"}
			}
			return []string{"silent"}
		}
		p := newTestQueue(t, backend, newSlotKind(&calls, getHosts, func(ctx context.Context, host string) error {
			if host == "silent" {
				return silentHost.waitForRelease(ctx)
			}
			return nil
		}))
		p.startWorkersWith(ResourceDownload, Limit{Slots: 8, SlotsPerHost: 2}, 0)
		p.enqueueKeys(PriorityHigh, listKeys(1, jobCount)...)
		p.waitForDownloadQueue("silent", jobCount-2)
		assert.Len(t, silentHost.reached, 2)

		p.enqueueKeys(PriorityHigh, otherHostKey, plainKey)
		p.waitForState(otherHostKey, StateDone)
		p.waitForState(plainKey, StateDone)
		assert.Len(t, p.readStatus(plainKey).Timeline.Steps, 2, "a skipped step is not in the timeline")
		close(silentHost.released)
		p.waitUntilIdle()

		entries := calls.listEntries()
		require.Len(t, entries, 3*(jobCount+1)+2, "no step runs twice")
		for _, key := range []int64{1, jobCount} {
			assert.IsIncreasing(t, []int{
				slices.Index(entries, fmt.Sprint("first ", key)),
				slices.Index(entries, fmt.Sprint("silent ", key)),
				slices.Index(entries, fmt.Sprint("last ", key)),
			})
		}
	})
}

func TestWaitForASlotIsDelayAndNotAnAttempt(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		var calls callLog[string]
		secondHost := newBarrier()
		getHosts := func(key int64) []string { return []string{"b", "a"}[:key] }
		p := newTestQueue(t, backend, newSlotKind(&calls, getHosts, func(ctx context.Context, host string) error {
			if host == "b" {
				return secondHost.waitForRelease(ctx)
			}
			return nil
		}))
		p.startWorkersWith(ResourceDownload, Limit{Slots: 4, SlotsPerHost: 1}, 0)
		p.enqueueKeys(PriorityHigh, 1)
		<-secondHost.reached
		p.enqueueKeys(PriorityHigh, 2)
		p.waitForDownloadQueue("b", 1)
		p.execStatement("UPDATE aftersave_jobs SET due_at = due_at - ? WHERE lease = 0", time.Minute.Microseconds())
		close(secondHost.released)

		assert.Equal(t, []string{"deferred", "done", "done"}, p.waitForOutcomes(3))
		resumed := p.logs.FilterMessage("job started").All()[2].ContextMap()
		assert.Subset(t, resumed, map[string]any{"attempt": int64(1), "resource": "download", "host": "b"})
		assert.GreaterOrEqual(t, resumed["delay_ms"], 60_000.0)
		assert.GreaterOrEqual(t, p.readStatus(2).Timeline.WaitMS, 60_000.0)
		assert.ElementsMatch(t, []string{"first 1", "b 1", "last 1", "first 2", "a 2", "b 2", "last 2"},
			calls.listEntries(), "the completed host is not repeated")
	})
}

func TestTwoProcessesShareABacklog(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		const jobCount, slotCount = 40, 2
		var calls callLog[string]
		var processes []*testQueue
		// The processes complete one job each in turn, so that they are equally fast on any machine.
		turns := []chan struct{}{make(chan struct{}), make(chan struct{})}
		for _, turn := range turns {
			getHosts := func(int64) []string { return []string{""} }
			kind := newSlotKind(&calls, getHosts, func(ctx context.Context, _ string) error {
				return barrier{make(chan struct{}, 1), turn}.waitForRelease(ctx)
			})
			processes = append(processes, newTestQueue(t, backend, kind))
		}
		processes[0].startWorkersWith(ResourceDownload, Limit{Slots: slotCount}, 0)
		processes[0].enqueueKeys(PriorityHigh, listKeys(1, jobCount)...)
		processes[0].waitForDownloadQueue("", jobCount-slotCount)
		processes[1].startWorkersWith(ResourceDownload, Limit{Slots: slotCount}, 0)
		processes[0].waitForDownloadQueue("", jobCount-2*slotCount)
		for range jobCount / 4 {
			turns[0] <- struct{}{}
			turns[1] <- struct{}{}
		}
		close(turns[0])
		close(turns[1])
		processes[0].waitUntilIdle()
		assert.Len(t, calls.listEntries(), 3*jobCount)
	})
}

func TestDeferralKeepsTheCrashCount(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		var calls callLog[string]
		p := newTestQueue(t, backend, newSlotKind(&calls, func(int64) []string { return []string{""} }, nil))
		p.enqueueKeys(PriorityHigh, 1)
		p.execStatement("UPDATE aftersave_jobs SET lease = 1, lease_until = 1")
		p.startWorkersWith(ResourceDownload, Limit{}, 0)
		p.waitForDownloadQueue("", 1)
		var crashCount int
		require.NoError(t, p.db.Get(&crashCount, "SELECT crashes FROM aftersave_jobs"))
		assert.Equal(t, 1, crashCount)
	})
}

func TestStoredQueueOrPriorityThatIsNotInUseStillRuns(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		p := newTestQueue(t, backend, newTestKind(func(context.Context, *Job) error { return nil }))
		p.enqueueKeys(PriorityHigh, 1)
		p.execStatement("UPDATE aftersave_jobs SET queue = 'removed', priority = 2")
		p.startWorkers(1, 0)
		assert.Equal(t, []string{"done"}, p.waitForOutcomes(1))
	})
}

func TestRunInParallelUsesOnlyFreeSlots(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		itemBarrier := newBarrier()
		var runningCount, completedCount atomic.Int64
		p := newTestQueue(t, backend, newTestKind(func(ctx context.Context, job *Job) error {
			return job.RunInParallel(10, func(int) error {
				assert.LessOrEqual(t, runningCount.Add(1), int64(3))
				defer runningCount.Add(-1)
				defer completedCount.Add(1)
				return itemBarrier.waitForRelease(ctx)
			})
		}))
		p.startWorkers(3, 0)
		p.enqueueKeys(PriorityHigh, 1)
		for range 3 {
			<-itemBarrier.reached
		}
		p.enqueueKeys(PriorityHigh, 2)
		close(itemBarrier.released)
		p.waitUntilIdle()
		assert.EqualValues(t, 20, completedCount.Load())
	})
}

func newTestPool(limit Limit) *slotPool {
	recorder := latency.NewRecorder(zap.NewNop(), time.Hour)
	return &slotPool{recorder: recorder, onRelease: func() {}, limit: limit, usageByHost: map[string]*slotUsage{}}
}

func TestPoolAdmitsAsManyJobsAsStartSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for holdTime, expectedCount := range map[time.Duration]int{
			time.Minute: 4, admissionHorizon: 8, time.Microsecond: maxAdmittedJobs,
		} {
			pool := newTestPool(Limit{Slots: 4})
			slot := pool.reserveSlot(queueName{}, PriorityHigh, 0)
			time.Sleep(holdTime)
			slot.release()
			assert.Equal(t, expectedCount, pool.countAdmissible("", PriorityHigh), "slots held for %v", holdTime)
		}
	})
}

func TestPoolKeepsItsLimitsAndWastesNoSlot(t *testing.T) {
	testenv.CheckProperty(t, 100, func(t *rapid.T) {
		const slots, slotsPerHost = 4, 2
		pool := newTestPool(Limit{Slots: slots, SlotsPerHost: slotsPerHost})
		var reservations []*reservation
		countHeld := func(matches func(*reservation) bool) int {
			isNotCounted := func(r *reservation) bool { return r.grantedAt.IsZero() || !matches(r) }
			return len(slices.DeleteFunc(slices.Clone(reservations), isNotCounted))
		}
		t.Repeat(map[string]func(*rapid.T){
			"reserve": func(t *rapid.T) {
				queue := queueName{host: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "host")}
				priority := Priority(rapid.IntRange(0, 1).Draw(t, "priority"))
				reservations = append(reservations, pool.reserveSlot(queue, priority, 0))
			},
			"release": func(t *rapid.T) {
				if len(reservations) == 0 {
					t.Skip("nothing is reserved")
				}
				index := rapid.IntRange(0, len(reservations)-1).Draw(t, "index")
				reservations[index].release()
				reservations = slices.Delete(reservations, index, index+1)
			},
			"": func(t *rapid.T) {
				heldCount := countHeld(func(*reservation) bool { return true })
				require.LessOrEqual(t, heldCount, slots)
				require.Less(t, countHeld(func(r *reservation) bool { return r.priority == PriorityLow }), slots)
				for _, r := range reservations {
					hostCount := countHeld(func(other *reservation) bool { return other.queue == r.queue })
					require.LessOrEqual(t, hostCount, slotsPerHost)
					if r.grantedAt.IsZero() && r.priority == PriorityHigh {
						require.True(t, heldCount == slots || hostCount == slotsPerHost, "a job waits for a free slot")
					}
				}
				require.LessOrEqual(t, len(pool.usageByHost), len(reservations))
			},
		})
	})
}

func TestEachKindGetsItsOwnStoredNumber(t *testing.T) {
	runOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		const kindCount = 60
		processes := []*testQueue{newTestQueue(t, backend), newTestQueue(t, backend)}
		for index := range 2 * kindCount {
			// Each kind is enqueued by both processes, and the second request must merge.
			request := Request{Kind: fmt.Sprint("shop.", index/2), Key: 7}
			require.NoError(t, processes[index%2].EnqueueAndCommit(t.Context(), request))
		}
		assert.EqualValues(t, kindCount, processes[0].readStats().Pending)
		assert.EqualValues(t, 7892, testenv.ReadJobID(t, processes[0].db, "product.postprocess", 7), "as released")
	})
}
