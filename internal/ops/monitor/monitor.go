package monitor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/internal/source"
	"aftersave/jobs"
	"aftersave/latency"
)

const (
	sampleInterval = 5 * time.Second
	// diagnosisWindow is the time range of the samples that the diagnosis uses.
	diagnosisWindow = 3 * sampleInterval
	// A process whose last sample is older than livenessTimeout has missed two samples and counts as stopped.
	livenessTimeout = 2*sampleInterval + 2*time.Second
)

// Config describes the workers of this process.
type Config struct {
	// SaveKind is the job kind that a product save enqueues.
	SaveKind string
	// Limits is nil in a process that runs no jobs.
	Limits map[jobs.Resource]jobs.Limit
	// ProblemFinders report the failures that the jobs' rows do not show.
	ProblemFinders []ProblemFinder
	// ReadSourceSummary is nil in a process that does not read the outbox.
	ReadSourceSummary func(context.Context) (source.Summary, error)
}

// Monitor samples one process, and reports on all of them.
type Monitor struct {
	db       *database.DB
	queue    *jobs.Queue
	recorder *latency.Recorder
	log      *zap.Logger
	config   Config
	sampler  *sampler

	maxExactJobCount int
	// largeQueue holds the last count that exceeded maxExactJobCount.
	largeQueue atomic.Pointer[jobs.Stats]
	problems   adaptiveCache[[]latency.Problem]
	hour, day  adaptiveCache[history]

	// outboundDisabled is the state that logOutboundChange last observed.
	outboundDisabled bool

	stop         context.CancelFunc
	samplingLoop sync.WaitGroup
}

// New returns a monitor that has not started sampling.
func New(db *database.DB, queue *jobs.Queue, recorder *latency.Recorder, log *zap.Logger, config Config) *Monitor {
	return &Monitor{db: db, queue: queue, recorder: recorder, log: log, config: config,
		maxExactJobCount: defaultMaxExactJobCount,
		sampler:          newSampler(db, recorder, config.Limits)}
}

// Start writes the first sample, which registers this process's workers, and samples periodically until Stop.
func (m *Monitor) Start(ctx context.Context) error {
	if err := m.sampler.recordSample(ctx); err != nil {
		return err
	}
	if err := m.logOutboundChange(ctx); err != nil {
		return err
	}
	background, stop := context.WithCancel(context.Background())
	m.stop = stop
	m.samplingLoop.Go(func() { m.runSamplingLoop(background) })
	return nil
}

// Stop writes a last sample, so that reports stop counting these workers at once.
// Call it after the workers have stopped.
func (m *Monitor) Stop() {
	m.stop()
	m.samplingLoop.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// If the write fails, reports exclude this process after livenessTimeout.
	_ = m.sampler.recordShutdown(ctx)
}

func (m *Monitor) runSamplingLoop(ctx context.Context) {
	// The first sample reports the error if it persists.
	_ = m.refreshLargeQueue(ctx)
	failing := false
	for {
		// Sample times are aligned to sampleInterval, so that the rows of all processes cover the same intervals.
		now := m.db.Now().UTC()
		next := now.Truncate(sampleInterval).Add(sampleInterval)
		select {
		case <-ctx.Done():
			return
		case <-time.After(next.Sub(now)):
		}
		err := m.sampleAndDiagnose(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			m.log.Warn("the pipeline report is missing this process's figures; it keeps trying", zap.Error(err))
		}
		failing = err != nil
	}
}

func (m *Monitor) sampleAndDiagnose(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, sampleInterval)
	defer cancel()
	if err := m.sampler.recordSample(ctx); err != nil {
		return err
	}
	if err := m.logOutboundChange(ctx); err != nil {
		return err
	}
	if err := m.refreshLargeQueue(ctx); err != nil {
		return err
	}
	overdue, err := m.queue.HasOverdueJob(ctx, m.config.SaveKind, m.recorder.GetDelayTarget())
	if !overdue {
		return err
	}
	report, err := m.BuildReport(ctx)
	if err == nil && !report.Diagnosis.OnTime {
		m.recorder.LogDiagnosis(report.Diagnosis)
	}
	return err
}
