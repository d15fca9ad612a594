package jobs

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
	"aftersave/latency"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testKind = "test.work"

// testQueue is the queue of one simulated process.
type testQueue struct {
	*Queue
	t    testing.TB
	logs *observer.ObservedLogs
}

func newTestQueue(t testing.TB, backend testenv.Backend, kinds ...Kind) *testQueue {
	db, redis := backend.Open(t)
	core, logs := observer.New(zap.InfoLevel)
	log := zap.New(core)
	p := &testQueue{New(db, redis, latency.NewRecorder(log, time.Hour), log), t, logs}
	require.NoError(t, p.RegisterKinds(kinds...))
	return p
}

func newTestKind(run func(context.Context, *Job) error) Kind {
	return Kind{Name: testKind, Resource: ResourceCPU, Plan: NewSingleStepPlan("work", run)}
}

// newTestPlan returns a plan with one step for each of names, which calls run with that name.
func newTestPlan(run func(job *Job, step string) error, names ...string) Plan {
	var steps []Step[struct{}]
	for _, name := range names {
		steps = append(
			steps,
			Step[struct{}]{
				Name: name,
				Run:  func(_ context.Context, job *Job, _ struct{}) error { return run(job, name) },
			},
		)
	}
	return NewPlan(func(context.Context, *Job) (struct{}, error) { return struct{}{}, nil }, steps...)
}

// startWorkers runs workers until the test ends, or until the function that it returns is called.
func (p *testQueue) startWorkers(slots int, lease time.Duration) (stopImmediately func()) {
	return p.startWorkersWith(ResourceCPU, Limit{Slots: slots}, lease)
}

func (p *testQueue) readID(key int64) int64 { return testenv.ReadJobID(p.t, p.db, testKind, key) }

func (p *testQueue) startWorkersWith(resource Resource, limit Limit, lease time.Duration) (stopImmediately func()) {
	config := WorkerConfig{Limits: map[Resource]Limit{resource: limit}, Lease: lease}
	workers, err := p.StartWorkers(p.t.Context(), config)
	require.NoError(p.t, err)
	stopImmediately = sync.OnceFunc(func() {
		cancelledCtx, cancel := context.WithCancel(context.Background())
		cancel()
		workers.Stop(cancelledCtx)
	})
	p.t.Cleanup(stopImmediately)
	return stopImmediately
}

func (p *testQueue) enqueueKeys(priority Priority, keys ...int64) {
	var requests []Request
	for _, key := range keys {
		requests = append(requests, Request{Kind: testKind, Key: key, Priority: priority, Source: SourceSave})
	}
	require.NoError(p.t, p.EnqueueAndCommit(p.t.Context(), requests...))
}

func (p *testQueue) execStatement(statement string, args ...any) {
	require.NoError(p.t, p.db.Write(p.t.Context(), func(tx *database.Tx) error {
		_, err := tx.ExecContext(context.Background(), statement, args...)
		return err
	}))
}

func (p *testQueue) readStatus(key int64) Status {
	statuses, err := p.ReadStatuses(p.t.Context(), testKind, []int64{key})
	require.NoError(p.t, err)
	return statuses[key]
}

func (p *testQueue) waitForState(key int64, state State) {
	p.t.Helper()
	testenv.WaitUntil(p.t, "a job that is "+string(state), func() bool { return p.readStatus(key).State == state })
}

func (p *testQueue) readStats() Stats {
	stats, err := p.ReadStats(p.t.Context())
	require.NoError(p.t, err)
	return stats
}

func (p *testQueue) waitUntilIdle() {
	p.t.Helper()
	testenv.WaitUntil(p.t, "an empty queue", func() bool { return p.readStats().Pending == 0 })
}

// waitForOutcomes waits for count attempts to have been logged.
func (p *testQueue) waitForOutcomes(count int) (outcomes []string) {
	p.t.Helper()
	testenv.WaitUntil(
		p.t,
		"finished attempts",
		func() bool { return p.logs.FilterMessage("job finished").Len() >= count },
	)
	for _, entry := range p.logs.FilterMessage("job finished").All() {
		outcomes = append(outcomes, entry.ContextMap()["outcome"].(string))
	}
	return outcomes
}

// callLog records the calls that steps make.
type callLog[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *callLog[T]) add(entry T) (count int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
	return len(j.entries)
}

func (j *callLog[T]) listEntries() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return append([]T(nil), j.entries...)
}

// barrier blocks a step until released is closed or the step's context ends.
type barrier struct{ reached, released chan struct{} }

func newBarrier() barrier { return barrier{make(chan struct{}, 100), make(chan struct{})} }

func (g barrier) waitForRelease(ctx context.Context) error {
	g.reached <- struct{}{}
	select {
	case <-g.released:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// newSettingWriter returns a writer that stores each item as a setting of that name.
func newSettingWriter() *Writer[string] {
	return NewWriter(func(ctx context.Context, tx *database.Tx, names []string) error {
		for _, name := range names {
			if err := tx.SetSetting(ctx, name, "written"); err != nil {
				return err
			}
		}
		return nil
	})
}

func (p *testQueue) readWrittenSettings() (names []string) {
	require.NoError(
		p.t,
		p.db.Select(&names, "SELECT name FROM aftersave_settings WHERE value = 'written' ORDER BY name"),
	)
	return names
}

// runOnEachBackend runs test on both databases, in parallel with the package's other tests.
func runOnEachBackend(t *testing.T, test func(*testing.T, testenv.Backend)) {
	t.Parallel()
	testenv.RunOnEachBackend(t, test)
}
