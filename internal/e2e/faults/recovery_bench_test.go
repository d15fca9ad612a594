package faults

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
)

// BenchmarkRecoveryFromKill kills the process just after it claims a job, when the full lease remains, and measures the
// time until the job runs again.
func BenchmarkRecoveryFromKill(b *testing.B) {
	testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
		f := newFixture(b, backend)
		server := f.startServer()
		var reruns latencySamples
		for b.Loop() {
			downloads := make(chan struct{}, 1)
			f.createProduct(buildProductBody(f.generateName(),
				f.addImageHandler(func(w http.ResponseWriter, r *http.Request) {
					downloads <- struct{}{}
					select {
					case <-r.Context().Done():
					case <-time.After(time.Second):
						_, _ = w.Write(f.photo)
					}
				})))
			<-downloads
			reruns.measureCall(func() {
				server.Kill()
				server = f.startServer()
				testenv.WaitUntil(b, "a second run", func() bool { return len(downloads) == 1 })
			})
		}
		reruns.reportMetrics(b, "rerun")
	})
}

// BenchmarkRedisOutage measures save latency and job wait time across the start of a Redis outage.
func BenchmarkRedisOutage(b *testing.B) {
	buildScenario := func(before, during func(privateRedis) error) func(*testing.B) {
		return func(b *testing.B) {
			var saves, waits latencySamples
			for b.Loop() {
				f, r := newFixtureWithPrivateRedis(b)
				require.NoError(b, before(r))
				f.startServer()
				faultSignal := runInBackground(func() error {
					time.Sleep(300 * time.Millisecond)
					return during(r)
				})
				f.measureSaves(&saves, 3*time.Second)
				require.NoError(b, faultSignal())
				f.measureJobWaits(&waits)
			}
			saves.reportMetrics(b, "save")
			waits.reportMetrics(b, "wait")
		}
	}
	noOp := func(privateRedis) error { return nil }
	b.Run("healthy", buildScenario(noOp, noOp))
	for _, redisOutage := range listOutages() {
		b.Run(redisOutage.name, buildScenario(noOp, redisOutage.begin))
		b.Run(redisOutage.name+" at start", buildScenario(redisOutage.begin, noOp))
	}
}

// BenchmarkPausedWorker pauses a worker inside its transaction, and measures the latency of an edit of the locked
// product and of concurrent saves of other products.
func BenchmarkPausedWorker(b *testing.B) {
	var locked, others latencySamples
	for b.Loop() {
		f := newFixture(b, testenv.NewMySQLBackend(b))
		mysql := startProxy(b, f.backend.MySQL)
		f.startServer(noWorkers)
		pausedWorker := f.startWorker("--mysql", mysql.dsn)
		name := f.generateName()
		commit := mysql.blockCommit(name)
		id := f.createProduct(buildProductBody(name))
		commit.waitUntilReached(b)
		pausedWorker.Pause()
		edited := runInBackground(func() bool {
			locked.measureCall(func() { f.editProduct(id, buildProductBody(f.generateName())) })
			return true
		})
		f.measureSaves(&others, 4*time.Second)
		edited()
	}
	locked.reportMetrics(b, "locked")
	others.reportMetrics(b, "other")
}
