package monitor

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
	"aftersave/jobs"
	"aftersave/latency"
)

const saveKind = "product.postprocess"

// testProcess is a monitor with its own queue and recorder, like a `serve` or `work` process. It has no sampling
// loop unless the test calls Start.
type testProcess struct {
	*Monitor
	readLog func() *bytes.Buffer
}

func newTestProcess(
	t testing.TB, backend testenv.Backend, workers int, target time.Duration, step func() error,
) testProcess {
	return newTestProcessOn(t, backend, jobs.ResourceCPU, workers, target, step)
}

func newTestProcessOn(
	t testing.TB, backend testenv.Backend, resource jobs.Resource, workers int, target time.Duration, step func() error,
) testProcess {
	db, redis := backend.Open(t)
	var out bytes.Buffer
	log, flush := latency.NewLogger("json", &out)
	recorder := latency.NewRecorder(log, target)
	queue := jobs.New(db, redis, recorder, zap.NewNop())
	require.NoError(t, queue.RegisterKinds(jobs.Kind{Name: saveKind, Resource: resource,
		Plan: jobs.NewSingleStepPlan("index", func(context.Context, *jobs.Job) error { return step() })}))
	m := New(db, queue, recorder, log, Config{SaveKind: saveKind, Limits: buildLimits(workers)})
	require.NoError(t, m.sampler.recordSample(t.Context()))
	return testProcess{m, func() *bytes.Buffer { flush(); return &out }}
}

func buildLimits(workers int) map[jobs.Resource]jobs.Limit {
	return map[jobs.Resource]jobs.Limit{jobs.ResourceCPU: {Slots: workers}}
}

func runNoopStep() error { return nil }

func (p testProcess) enqueueJobs(t testing.TB, source jobs.Source, keys ...int64) {
	for _, key := range keys {
		request := jobs.Request{Kind: saveKind, Key: key, Source: source}
		if source != jobs.SourceSave {
			request.Priority = jobs.PriorityLow
		}
		require.NoError(t, p.queue.EnqueueAndCommit(t.Context(), request))
	}
	require.NoError(t, p.sampler.recordSample(t.Context()))
}

// runWorkersUntil runs the process's workers until the queue's counts satisfy condition.
func (p testProcess) runWorkersUntil(t testing.TB, condition func(jobs.Counts) bool) {
	workers, err := p.queue.StartWorkers(t.Context(), jobs.WorkerConfig{Limits: p.config.Limits})
	require.NoError(t, err)
	testenv.WaitUntil(t, "the workers", func() bool {
		stats, err := p.queue.ReadStats(t.Context())
		return err == nil && condition(stats.Queues[0].Counts)
	})
	workers.Stop(t.Context())
	require.NoError(t, p.sampler.recordSample(t.Context()))
}

func isDrained(c jobs.Counts) bool { return c.CountPending() == 0 }

// clearCaches expires the cached reads, which exist if machine load made a read slow.
func (p testProcess) clearCaches() {
	p.problems.expires = time.Time{}
	p.hour.expires = time.Time{}
	p.day.expires = time.Time{}
}

func (p testProcess) readReport(t testing.TB) Report {
	p.clearCaches()
	report, err := p.BuildReport(t.Context())
	require.NoError(t, err)
	return report
}

func (p testProcess) scrapeMetrics() string {
	response := httptest.NewRecorder()
	p.NewMetricsHandler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return response.Body.String()
}

func TestOneReportCoversEveryProcess(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		api := newTestProcess(t, backend, 0, time.Hour, runNoopStep)
		worker := newTestProcess(t, backend, 3, time.Hour, runNoopStep)
		api.enqueueJobs(t, jobs.SourceSave, 1, 2, 2)
		api.enqueueJobs(t, jobs.SourceImport, 3, 4, 5)
		before := api.readReport(t)
		require.EqualValues(t, 5, before.Backlog.Waiting)
		require.Equal(t, "save", before.Oldest.Source)
		require.EqualValues(t, 3, before.Sources[1].Waiting)

		worker.runWorkersUntil(t, isDrained)
		report := api.readReport(t)
		require.True(t, report.Diagnosis.OnTime)
		require.Equal(t, latency.CauseNone, report.Diagnosis.Cause)
		require.Equal(t, 3, report.Diagnosis.Workers)
		require.Len(t, report.Processes, 2)
		require.Nil(t, report.Oldest)
		for i, count := range []int64{2, 3, 0} {
			require.Equal(t, count, report.Sources[i].Delay.Count)
		}
		for points, period := range map[int]Period{60: report.Hour, 96: report.Day} {
			require.Len(t, period.Points, points)
			var saves, completions int64
			for _, point := range period.Points {
				saves += point.Delay.Count
				completions += point.Completions
			}
			require.Equal(t, []int64{2, 5, 5}, []int64{saves, completions, period.Steps[0].Count})
		}

		require.NoError(t, worker.sampler.recordShutdown(t.Context()))
		require.Equal(t, latency.CauseNoWorkers, api.readReport(t).Diagnosis.Cause)
	})
}

func TestStalledQueueIsLogged(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		api := newTestProcess(t, backend, 0, time.Microsecond, runNoopStep)
		api.enqueueJobs(t, jobs.SourceImport, 1)
		require.NoError(t, api.sampleAndDiagnose(t.Context()))
		require.True(t, api.readReport(t).Diagnosis.OnTime, "import jobs do not affect OnTime")
		require.Empty(t, api.readLog().String())

		api.enqueueJobs(t, jobs.SourceSave, 2)
		api.clearCaches()
		require.NoError(t, api.sampleAndDiagnose(t.Context()))
		reader := latency.NewLogReader(saveKind, time.Second, time.Time{})
		require.NoError(t, reader.ReadLog(api.readLog()))
		require.Contains(t, reader.BuildReport().Diagnosis.Sentence, "No worker is running and 1 save is waiting")

		require.NoError(t, api.queue.SetPaused(t.Context(), saveKind, true))
		require.Equal(t, latency.CausePaused, api.readReport(t).Diagnosis.Cause)
	})
}

func TestRetriesAreDiagnosed(t *testing.T) {
	p := newTestProcess(
		t, testenv.NewSQLiteBackend(t), 2, time.Hour, func() error { return errors.New("storage is unavailable") },
	)
	p.enqueueJobs(t, jobs.SourceSave, 1, 2, 3, 4, 5)
	p.runWorkersUntil(t, func(c jobs.Counts) bool { return c.Retrying == 5 })
	require.Equal(t, latency.CauseRetries, p.readReport(t).Diagnosis.Cause)
}

func TestOldSamplesArePruned(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		p := newTestProcess(t, backend, 1, time.Hour, runNoopStep)
		now := p.db.Now()
		for _, age := range []time.Duration{30 * time.Minute, 23 * time.Hour, 25 * time.Hour} {
			old := sample{processID: 1, takenAt: now.Add(-age)}
			require.NoError(t, p.db.Write(t.Context(), func(tx *database.Tx) error {
				return writeSamples(
					t.Context(),
					tx,
					map[resolution]sample{
						getRecentResolution(): old,
						getHourResolution():   old,
						getDayResolution():    old,
					},
				)
			}))
		}
		require.NoError(t, p.Start(t.Context()))
		p.Stop()
		newTestProcess(t, backend, 1, time.Hour, runNoopStep)
		var remainingWidths []int
		require.NoError(
			t,
			p.db.Select(&remainingWidths, "SELECT seconds FROM aftersave_samples WHERE process = 1 ORDER BY seconds"),
		)
		require.Equal(t, []int{60, 900, 900}, remainingWidths)
	})
}

func TestRecentLoadSumsLiveProcesses(t *testing.T) {
	const second = time.Second
	now := database.Time(0).Add(time.Hour)
	buildSample := func(process int64, age time.Duration, load processLoad) sample {
		load.Span = 5 * second
		load.CPUs = 2
		load.Limits = buildLimits(load.Workers)
		busy := time.Duration(load.Workers) * 5 * second
		load.Slots = []latency.SlotUsage{{Resource: "cpu", Busy: busy, JobCount: 10}}
		return sample{
			processID: process,
			takenAt:   now.Add(-age),
			Load:      load,
			Counters:  latency.JobCountersList{{Enqueued: 10}},
		}
	}
	r := sumRecentSamples([]sample{
		buildSample(1, 14*second, processLoad{Host: "killed", Workers: 8}),
		buildSample(2, 5*second, processLoad{Host: "a", Workers: 2}),
		buildSample(2, 0, processLoad{Host: "a", Workers: 2, OwnCPU: 5 * second, UsedCPU: 10 * second}),
		buildSample(3, 0, processLoad{Host: "a", Workers: 1, OwnCPU: 5 * second, UsedCPU: 10 * second}),
		buildSample(4, 0, processLoad{Host: "b", Workers: 1, OwnCPU: 5 * second, UsedCPU: 5 * second}),
		buildSample(5, 0, processLoad{Host: "api"}),
	}, now)
	waits := []jobs.Wait{{Resource: jobs.ResourceCPU, Waiting: 60}}
	require.Equal(t, latency.Bottleneck{
		Resource: "cpu", Waiting: 60, Slots: 4, ProcessCount: 3, BusyShare: 1,
		HoldTime: 20 * second / 30, ArrivalsPerSecond: 7,
	}, r.measureBottleneck(waits, 1))
	require.Equal(t, 30*second, r.estimateDrainTime(waits, -2))
	require.Equal(t, 10*second, r.estimateDrainTime(waits, -100), "other jobs that finish do not shorten this queue")
	require.Zero(t, r.estimateDrainTime(waits, 0))
	stuck := jobs.Wait{Resource: jobs.ResourceDownload, Waiting: 1}
	require.Zero(t, r.estimateDrainTime(append(waits, stuck), -2), "no download has finished")
	require.Equal(t, &latency.CPUUsage{Utilization: 0.75, WorkerCPUs: 3, IdleCPUs: 1}, r.sumCPUUsage())
	require.Equal(t, 8.0, r.computeRate(func(t latency.JobCountersList) int64 { return t[0].Enqueued }))
}

func TestMetricsExportQueueAndJobSeries(t *testing.T) {
	p := newTestProcess(t, testenv.NewSQLiteBackend(t), 2, time.Hour, runNoopStep)
	p.enqueueJobs(t, jobs.SourceSave, 1, 1)
	p.runWorkersUntil(t, isDrained)
	p.enqueueJobs(t, jobs.SourceImport, 2)
	p.recorder.RecordSave(time.Millisecond)

	text := p.scrapeMetrics()
	for _, line := range []string{
		`aftersave_job_delay_seconds_count{kind="product.postprocess",source="save"} 1`,
		`aftersave_job_step_duration_seconds_count{kind="product.postprocess",step="index"} 1`,
		`aftersave_job_attempts_total{kind="product.postprocess",outcome="done",source="save"} 1`,
		`aftersave_jobs_merged_total{kind="product.postprocess"} 1`,
		`aftersave_queue_jobs{kind="product.postprocess",source="import",state="waiting"} 1`,
		`aftersave_queue_oldest_waiting_seconds{kind="product.postprocess",source="save"} 0`,
		`aftersave_save_duration_seconds_count 1`, `aftersave_workers 2`, `aftersave_database_up 1`,
	} {
		require.Contains(t, text, line+"\n")
	}
	problems, err := promlint.New(bytes.NewBufferString(text)).Lint()
	require.NoError(t, err)
	require.Empty(t, problems)

	require.NoError(t, p.db.Close())
	p.clearCaches()
	require.Contains(t, p.scrapeMetrics(), "aftersave_database_up 0\n")
}

func BenchmarkReportWithFullHistory(b *testing.B) {
	testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
		p := newTestProcess(b, backend, 1, time.Hour, runNoopStep)
		for i := range 5000 {
			p.recorder.RecordStart(latency.Attempt{
				Kind:   saveKind,
				Source: "save",
				Delay:  time.Duration(i*i) * time.Microsecond,
			})
		}
		counters := p.recorder.TakeCounters()
		now := p.db.Now()
		require.NoError(b, p.db.Write(b.Context(), func(tx *database.Tx) (err error) {
			for _, r := range []resolution{getHourResolution(), getDayResolution()} {
				for i := range 4 * r.rowCount {
					s := sample{
						processID: int64(i % 4),
						takenAt:   r.truncateTime(now).Add(-time.Duration(i/4) * r.width),
						Counters:  counters,
					}
					err = errors.Join(err, writeSamples(b.Context(), tx, map[resolution]sample{r: s}))
				}
			}
			return err
		}))
		for b.Loop() {
			p.readReport(b)
		}
	})
}

func BenchmarkIdleTick(b *testing.B) {
	testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
		p := newTestProcess(b, backend, 1, time.Hour, runNoopStep)
		before := readCPU()
		for b.Loop() {
			require.NoError(b, p.sampleAndDiagnose(b.Context()))
		}
		b.ReportMetric(100*computeFraction(readCPU().own-before.own, time.Duration(b.N)*sampleInterval), "%core")
	})
}
