package faults

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
)

func TestWorkerPausedInsideAStep(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	f.startServer(noWorkers)
	pausedWorker := f.startWorker(shortLease)
	f.runUnderLoad(func(*workload) {
		id, download := f.startSlowJob()
		announced := f.generateName()
		webhookBarrier := f.blockWebhook(announced)
		f.createProduct(buildProductBody(announced))
		webhookBarrier.waitUntilReached(t)
		pausedWorker.Pause()
		// Both responses are ready when the paused worker resumes, so it immediately tries to write stale data.
		download.release()
		webhookBarrier.release()

		successor := f.startWorker(shortLease)
		f.takeOverJob(pausedWorker, successor, id)
		f.waitForWebhooks(announced, 2)
	})
	require.Zero(t, f.retryCount.Load())
}

func TestWorkerPausedInsideItsTransaction(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	mysql := startProxy(t, f.backend.MySQL)
	f.startServer(noWorkers)
	pausedWorker := f.startWorker(shortLease, "--mysql", mysql.dsn)
	f.runUnderLoad(func(*workload) {
		name := f.generateName()
		commit := mysql.blockCommit(name)
		id := f.createProduct(buildProductBody(name))
		commit.waitUntilReached(t)
		pausedWorker.Pause()

		f.takeOverJob(pausedWorker, f.startWorker(shortLease), id, commit)
	})
	require.Zero(t, f.retryCount.Load())
}

// takeOverJob edits product id, whose job pausedWorker has leased, and waits until successor completes the job. It then
// releases held, resumes pausedWorker, and asserts that its attempt commits nothing.
func (f *fixture) takeOverJob(pausedWorker, successor *process, id int64, held ...*barrier) {
	name := f.generateName()
	f.editProduct(id, buildProductBody(name))
	successor.waitForOutcome(id, "done")
	f.waitForWebhooks(name, 1)
	earlier := len(pausedWorker.findFinishLines(id))

	for _, b := range held {
		b.release()
	}
	pausedWorker.Signal(syscall.SIGCONT)
	testenv.WaitUntil(f.t, "the paused worker's attempt to end", func() bool {
		return len(pausedWorker.findFinishLines(id)) > earlier
	})
	require.Equal(f.t, "retry", pausedWorker.findFinishLines(id)[earlier]["outcome"],
		"the paused worker must not commit")
}
