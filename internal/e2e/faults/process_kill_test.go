package faults

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
	"aftersave/jobs"
)

func TestCrashingJobFailsWithinMaxCrashCount(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	f.startServer(noWorkers)
	worker := f.startWorker(shortLease)
	faultSignal := make(chan struct{}, 100)
	crashingURL := f.addImageHandler(func(_ http.ResponseWriter, r *http.Request) {
		faultSignal <- struct{}{}
		<-r.Context().Done()
	})
	f.runUnderLoad(func(*workload) {
		unrelatedID, download := f.startSlowJob()
		id := f.createProduct(buildProductBody(f.generateName(), crashingURL))
		killCount := 0
		var processing *view.Processing
		testenv.WaitUntil(t, "the job to fail permanently", func() bool {
			select {
			case <-faultSignal:
				worker.Kill()
				killCount++
				if killCount == 2 {
					download.release()
				}
				worker = f.startProcess("work", shortLease)
			default:
			}
			processing = apptest.GetJSON[view.Product](f.getClient(), apptest.BuildProductPath(id)).Processing
			return processing.HasEnded()
		})
		require.Equal(t, "failed", processing.State)
		require.Contains(t, processing.Error, "died")
		require.LessOrEqual(t, killCount, jobs.MaxCrashCount)
		require.Equal(t, "done", f.getClient().WaitUntilProcessed(unrelatedID).Processing.State)
		f.getClient().WaitUntilIdle()
		require.EqualValues(t, 1, apptest.GetJSON[jobs.Stats](f.getClient(), "/queues").Failed)

		f.editProduct(id, buildProductBody(f.generateName(), f.addImageURL(func() {})))
	})
}

func TestWorkerKilled(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	f.startServer(noWorkers)
	target := f.startWorker(shortLease)
	f.runUnderLoad(func(*workload) { f.killDuringJobs(target, func() *process { return f.startWorker(shortLease) }) })
	require.Zero(t, f.retryCount.Load())
}

func TestEmbeddedServerKilled(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewSQLiteBackend(t))
	target := f.startServer(shortLease)
	f.runUnderLoad(func(*workload) { f.killDuringJobs(target, func() *process { return f.startServer(shortLease) }) })
}

// killDuringJobs kills target while it downloads one product's image and sends another product's webhook.
func (f *fixture) killDuringJobs(target *process, startSuccessor func() *process) {
	id, download := f.startSlowJob()
	name := f.generateName()
	webhookBarrier := f.blockWebhook(name)
	f.createProduct(buildProductBody(name))
	webhookBarrier.waitUntilReached(f.t)
	target.Kill()
	download.release()
	webhookBarrier.release()

	require.Greater(f.t, startSuccessor().waitForOutcome(id, "done")["attempt"], 1.0)
	f.waitForWebhooks(name, 2) // auditWebhooks asserts that both have the same Webhook-Id.
}

func TestAPIKilledBetweenCommitAndPush(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	mysql := startProxy(t, f.backend.MySQL)
	target := f.startServer(noWorkers, "--mysql", mysql.dsn)
	f.startWorker()
	f.runUnderLoad(func(*workload) {
		name := f.generateName()
		commit := mysql.dropCommitResponse(name)
		created := runInBackground(func() int64 { return f.createProduct(buildProductBody(name)) })
		commit.waitUntilReached(t)
		target.Kill()
		announced := f.waitForWebhooks(name, 1)[0].Data.ID // No API process is running.
		f.startServer(noWorkers)
		require.Equal(t, announced, created())
	})
}

// This test runs no workload, because any later save would trigger a recount.
func TestCountsIncludeTheLastSaveBeforeAKill(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	mysql := startProxy(t, f.backend.MySQL)
	target := f.startServer(shortLease, "--mysql", mysql.dsn)
	f.createProduct(buildProductBody(f.generateName()))
	f.postponePeriodicRecount()

	name := f.generateName()
	commit := mysql.dropCommitResponse(name)
	// This request is not retried.
	go func() { _, _ = target.SendRequest(http.MethodPost, "/products", buildProductBody(name)) }()
	commit.waitUntilReached(t)
	target.Kill()
	f.startServer(shortLease)
	id := f.waitForWebhooks(name, 1)[0].Data.ID
	f.recordSave(apptest.GetJSON[view.Product](f.getClient(), apptest.BuildProductPath(id)))
	f.auditState()
}
