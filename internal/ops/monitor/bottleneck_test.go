package monitor

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
	"aftersave/jobs"
	"aftersave/latency"
)

func (p testProcess) startWorkers(t *testing.T) {
	workers, err := p.queue.StartWorkers(t.Context(), jobs.WorkerConfig{Limits: p.config.Limits})
	require.NoError(t, err)
	t.Cleanup(func() { workers.Stop(context.Background()) })
}

func (p testProcess) waitForCause(t *testing.T, causes ...latency.Cause) (diagnosis latency.Diagnosis) {
	t.Helper()
	testenv.WaitUntil(t, "the expected cause", func() bool {
		diagnosis = p.readReport(t).Diagnosis
		return slices.Contains(causes, diagnosis.Cause)
	})
	return diagnosis
}

func (p testProcess) enqueueBacklog(t *testing.T, jobCount int) {
	requests := make([]jobs.Request, jobCount)
	for index := range requests {
		requests[index] = jobs.Request{Kind: saveKind, Key: int64(index + 1), Source: jobs.SourceSave}
	}
	require.NoError(t, p.queue.EnqueueAndCommit(t.Context(), requests...))
}

func TestRecommendedWorkersClearTheBacklog(t *testing.T) {
	t.Parallel()
	backend := testenv.NewSQLiteBackend(t)
	runSlowStep := func() error {
		time.Sleep(200 * time.Millisecond)
		return nil
	}
	p := newTestProcess(t, backend, 1, time.Millisecond, runSlowStep)
	p.enqueueBacklog(t, 400)
	p.startWorkers(t)
	// On a machine that other tests saturate, the same shortage is reported as one of CPUs.
	diagnosis := p.waitForCause(t, latency.CauseWorkersBusy, latency.CauseCPUsFull)
	require.Equal(t, "cpu", diagnosis.Resource)
	require.Positive(t, diagnosis.MoreWorkers+diagnosis.MoreCPUs)

	// The recommendation allows a minute for the backlog, so the test adds at least enough for two seconds.
	newTestProcess(t, backend, max(diagnosis.MoreWorkers, 40), time.Millisecond, runSlowStep).startWorkers(t)
	testenv.WaitUntil(t, "an empty queue", func() bool { return p.readReport(t).Diagnosis.Waiting == 0 })
	p.waitForCause(t, latency.CauseCaughtUp)
}

func TestBlockedDatabaseStepsAreDiagnosedAlthoughNoJobWaits(t *testing.T) {
	t.Parallel()
	var isBlocked atomic.Bool
	isBlocked.Store(true)
	p := newTestProcessOn(t, testenv.NewSQLiteBackend(t), jobs.ResourceDatabase, 1, 500*time.Millisecond, func() error {
		for isBlocked.Load() {
			time.Sleep(10 * time.Millisecond)
		}
		return nil
	})
	p.startWorkers(t)
	defer isBlocked.Store(false)
	p.enqueueBacklog(t, 3)
	diagnosis := p.waitForCause(t, latency.CauseDatabaseSlow)
	require.False(t, diagnosis.OnTime)
	require.Contains(t, diagnosis.Sentence, "more workers would not help")

	isBlocked.Store(false)
	p.waitForCause(t, latency.CauseNone, latency.CauseCaughtUp)
}

func TestOnlyALargeQueueIsServedFromItsLastCount(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		p := newTestProcess(t, backend, 0, time.Hour, runNoopStep)
		p.maxExactJobCount = 3
		readStats := func() jobs.Stats {
			stats, err := p.ReadQueueStats(t.Context())
			require.NoError(t, err)
			return stats
		}
		p.enqueueBacklog(t, 3)
		require.EqualValues(t, 3, readStats().Pending)
		p.enqueueBacklog(t, 4)
		require.NoError(t, p.sampleAndDiagnose(t.Context()))
		p.enqueueBacklog(t, 5)
		require.NoError(t, p.queue.SetPaused(t.Context(), saveKind, true))
		require.EqualValues(t, 4, readStats().Pending)
		require.True(t, readStats().Queues[0].Paused)

		_, err := p.queue.CancelKind(t.Context(), saveKind)
		require.NoError(t, err)
		require.Zero(t, readStats().Pending)
	})
}
