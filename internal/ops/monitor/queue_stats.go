package monitor

import (
	"context"
	"time"

	"aftersave/jobs"
)

// defaultMaxExactJobCount is the size above which counting the jobs takes too long to do for each request.
const defaultMaxExactJobCount = 100_000

// ReadQueueStats counts the jobs. While there are more than maxExactJobCount, it returns the last count instead,
// which the sampling loop keeps newer than diagnosisWindow.
func (m *Monitor) ReadQueueStats(ctx context.Context) (jobs.Stats, error) {
	if snapshot := m.getLargeQueue(diagnosisWindow); snapshot != nil {
		// This cheaper check only keeps a queue that was drained or cancelled from appearing large.
		isLarge, err := m.queue.HasMoreJobsThan(ctx, m.maxExactJobCount/4)
		if err != nil {
			return jobs.Stats{}, err
		}
		if isLarge {
			return m.queue.RefreshStates(ctx, *snapshot)
		}
	}
	return m.countJobs(ctx)
}

func (m *Monitor) refreshLargeQueue(ctx context.Context) error {
	if m.getLargeQueue(sampleInterval) != nil {
		return nil
	}
	isLarge, err := m.queue.HasMoreJobsThan(ctx, m.maxExactJobCount)
	if !isLarge {
		m.largeQueue.Store(nil)
		return err
	}
	_, err = m.countJobs(ctx)
	return err
}

func (m *Monitor) getLargeQueue(maxAge time.Duration) *jobs.Stats {
	snapshot := m.largeQueue.Load()
	if snapshot == nil || m.db.Now().Sub(snapshot.CountedAt) > maxAge {
		return nil
	}
	return snapshot
}

func (m *Monitor) countJobs(ctx context.Context) (jobs.Stats, error) {
	stats, err := m.queue.ReadStats(ctx)
	if stats.Pending+stats.Failed > int64(m.maxExactJobCount) {
		m.largeQueue.Store(&stats)
	}
	return stats, err
}
