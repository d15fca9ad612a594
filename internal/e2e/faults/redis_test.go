package faults

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	readyKey     = "ready:database:0"
	downloadsKey = "ready:download:0"
	markerKey    = "waiting:" + product.RecountKind
)

// privateRedis is a Redis server that only one test uses, so the test may kill or reconfigure it.
type privateRedis struct {
	*testenv.Server
	client *redis.Client
}

func startRedis(t testing.TB, config string, flags ...string) privateRedis {
	server, err := testenv.StartRedis(config, flags...)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	client := redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = client.Close() })
	return privateRedis{Server: server, client: client}
}

func newFixtureWithPrivateRedis(t testing.TB) (*fixture, privateRedis) {
	backend := testenv.NewMySQLBackend(t)
	r := startRedis(t, "")
	backend.Redis = "redis://" + r.Addr
	return newFixture(t, backend), r
}

func (f *fixture) buildRedisKey(name string) string {
	return "aftersave:{" + f.getDB().Instance() + "}:" + name
}

func (f *fixture) waitForRedis() {
	f.t.Helper()
	testenv.WaitUntil(f.t, "Redis to be up", func() bool {
		return apptest.GetJSON[jobs.Stats](f.getClient(), "/queues").Redis == "up"
	})
}

func TestRedisLosesData(t *testing.T) {
	t.Parallel()
	for name, injectLoss := range map[string]func(*workload, privateRedis){
		"flushed": func(load *workload, r privateRedis) {
			require.NoError(load.t, r.client.FlushAll(load.t.Context()).Err())
		},
		"restarted empty": func(load *workload, r privateRedis) {
			r.Kill()
			require.NoError(load.t, r.Start())
		},
		"each key removed": removeEachKey,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, r := newFixtureWithPrivateRedis(t)
			f.startServer("--downloads=1")
			f.runUnderLoad(func(load *workload) { load.runWithQueuedJobs(r, func() { injectLoss(load, r) }) })
		})
	}
}

func TestRedisRestoredFromAnOlderSnapshot(t *testing.T) {
	t.Parallel()
	f, r := newFixtureWithPrivateRedis(t)
	f.startServer("--downloads=1")
	f.runUnderLoad(func(load *workload) {
		load.runWithQueuedJobs(r, func() { require.NoError(t, r.client.Save(t.Context()).Err()) })
		f.getClient().WaitUntilProcessed(f.createProduct(buildProductBody(f.generateName())))
		load.runWithQueuedJobs(r, func() {
			r.Kill()
			require.NoError(t, r.Start())
		})
	})
}

// runWithQueuedJobs blocks the only download slot, so that Redis holds ready jobs while injectFault runs.
func (load *workload) runWithQueuedJobs(r privateRedis, injectFault func()) {
	_, download := load.startSlowJob()
	load.createProduct(buildProductBody(load.generateName(), load.addImageURL(func() {})))
	load.waitForWrites()
	testenv.WaitUntil(load.t, "jobs in Redis", func() bool {
		return r.client.ZCard(load.t.Context(), load.buildRedisKey(downloadsKey)).Val() > 0
	})
	injectFault()
	download.release()
	load.waitForRedis()
	require.Zero(load.t, load.retryCount.Load())
}

func removeEachKey(load *workload, r privateRedis) {
	ctx := load.t.Context()
	expected := []string{
		load.buildRedisKey(markerKey), load.buildRedisKey(downloadsKey), load.buildRedisKey("suggestions"),
	}
	for _, key := range expected {
		testenv.WaitUntil(load.t, "the key "+key, func() bool { return r.client.Del(ctx, key).Val() == 1 })
		load.waitForWrites()
	}
	for _, key := range r.client.Keys(ctx, "*").Val() {
		if !slices.Contains(expected, key) {
			require.NoError(load.t, r.client.Del(ctx, key).Err())
		}
	}
}

// This test runs no workload, because any later save would trigger a recount.
func TestStaleDebounceMarkerDoesNotBlockRecount(t *testing.T) {
	t.Parallel()
	f, r := newFixtureWithPrivateRedis(t)
	f.startServer()
	// The TTLs simulate a crashed owner, a snapshot restored under a different clock, and a key without expiry.
	for _, lifetime := range []time.Duration{3 * time.Second, time.Hour, 0} {
		f.postponePeriodicRecount()
		require.NoError(t, r.client.Set(t.Context(), f.buildRedisKey(markerKey), "stranded", lifetime).Err())
		f.createProduct(buildProductBody(f.generateName()))
	}
	f.auditState()
}

// outage has the functions that make Redis unavailable and available again.
type outage struct {
	name       string
	begin, end func(privateRedis) error
}

func listOutages() []outage {
	return []outage{
		{
			name: "stopped",
			begin: func(r privateRedis) error {
				r.Kill()
				return nil
			},
			end: privateRedis.Start,
		},
		{
			// After SIGSTOP the kernel still accepts connections and data, but the server sends no response.
			name:  "silent",
			begin: func(r privateRedis) error { return r.Signal(syscall.SIGSTOP) },
			end:   func(r privateRedis) error { return r.Signal(syscall.SIGCONT) },
		},
	}
}

func TestJobsCompleteDuringRedisOutage(t *testing.T) {
	t.Parallel()
	for _, redisOutage := range listOutages() {
		t.Run(redisOutage.name+" at start", func(t *testing.T) {
			t.Parallel()
			f, r := newFixtureWithPrivateRedis(t)
			require.NoError(t, redisOutage.begin(r))
			startTime := time.Now()
			server := f.startServer()
			f.runUnderLoad(func(*workload) {})
			require.NoError(t, redisOutage.end(r))
			f.waitForRedis()
			f.waitForSuggestions()
			require.Zero(t, f.retryCount.Load())
			server.requireOneRedisWarning(startTime)
		})
		t.Run(redisOutage.name+" while running", func(t *testing.T) {
			t.Parallel()
			f, r := newFixtureWithPrivateRedis(t)
			startTime := time.Now()
			processes := []*process{f.startServer(noWorkers), f.startWorker()}
			f.runUnderLoad(func(load *workload) {
				require.NoError(t, redisOutage.begin(r))
				for range 3 {
					load.waitForWrites()
					name := f.generateName()
					f.createProduct(buildProductBody(name))
					f.waitForWebhooks(name, 1)
				}
				require.NoError(t, redisOutage.end(r))
				f.waitForRedis()
			})
			require.Zero(t, f.retryCount.Load())
			for _, p := range processes {
				p.requireOneRedisWarning(startTime)
			}
		})
	}
}

// requireOneRedisWarning requires one Redis warning, and allows one more for each minute elapsed after since.
func (p *process) requireOneRedisWarning(since time.Time) {
	warnings := slices.DeleteFunc(slices.Collect(strings.Lines(p.Log.String())), func(line string) bool {
		// On a slow machine the monitor also logs a latency diagnosis that mentions Redis.
		isDiagnosis := strings.Contains(line, `"verdict":`)
		return strings.HasPrefix(line, infoLinePrefix) || !strings.Contains(strings.ToLower(line), "redis") ||
			isDiagnosis
	})
	require.NotEmpty(p.t, warnings)
	require.LessOrEqual(p.t, len(warnings), 1+int(time.Since(since)/time.Minute), "%s", warnings)
}
