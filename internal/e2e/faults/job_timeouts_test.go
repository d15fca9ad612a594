package faults

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/jobs"
	"aftersave/latency"
)

func TestLeaseRenewalPreventsDuplicateRun(t *testing.T) {
	t.Parallel()
	// The lease is long enough for a loaded machine to renew it before it expires.
	const lease = 3 * time.Second
	f := newFixture(t, testenv.NewMySQLBackend(t))
	first := f.startServer("--lease", lease.String())
	second := f.startWorker("--lease", lease.String())
	var id int64
	f.runUnderLoad(func(*workload) {
		var download *barrier
		id, download = f.startSlowJob()
		time.Sleep(10 * lease)
		download.release()
	})
	require.Len(t, append(first.findStartLines(id), second.findStartLines(id)...), 1)
}

func TestBlockedDeliveryTimesOutAndIsRetried(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewSQLiteBackend(t))
	server := f.startServer("--webhook-timeout=1s")
	f.runUnderLoad(func(*workload) {
		name := f.generateName()
		f.blockWebhook(name)
		f.createProduct(buildProductBody(name))
		f.waitForWebhooks(name, 2)
	})
	require.Contains(t, server.Log.String(), "did not answer in time")
}

// Every step of the binary has its own timeouts, so the blocking step runs on a queue in the test process.
func TestBlockedStepTimesOutAndIsRetried(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	f.startServer()
	log := &apptest.Log{}
	neverReleased := newBarrier(t)
	logger, _ := latency.NewLogger("json", log)
	db, redis := f.backend.Open(t)
	queue := jobs.New(db, redis, latency.NewRecorder(logger, time.Minute), zap.NewNop())
	const kind = "hang"
	require.NoError(t, queue.RegisterKinds(jobs.Kind{Name: kind, Timeout: time.Second,
		Plan: jobs.NewSingleStepPlan("hang", func(_ context.Context, job *jobs.Job) error {
			if job.Attempt == 1 {
				neverReleased.waitForRelease() // The step ignores the cancellation of its context.
			}
			return nil
		})}))
	workers, err := queue.StartWorkers(t.Context(), jobs.WorkerConfig{})
	require.NoError(t, err)
	t.Cleanup(func() { workers.Stop(t.Context()) })

	f.runUnderLoad(func(*workload) {
		require.NoError(t, queue.EnqueueAndCommit(t.Context(), jobs.Request{Kind: kind, Source: jobs.SourceSave}))
	})
	testenv.WaitUntil(t, "both attempts' lines", func() bool { return len(log.FindLines("job finished", kind)) == 2 })
	attempts := log.FindLines("job finished", kind)
	require.Contains(t, attempts[0]["error"], "timed out")
	require.Equal(t, "done", attempts[1]["outcome"])
}
