package monitor

import (
	"context"
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"time"

	"aftersave/internal/database"
	"aftersave/jobs"
	"aftersave/latency"
)

// sampler writes this process's samples.
type sampler struct {
	db        *database.DB
	recorder  *latency.Recorder
	processID int64

	mu              sync.Mutex
	identity        processLoad // It holds the fields that do not change between samples.
	minute, quarter sample
	prunedAt        database.Time
	// These fields hold the readings at the previous sample.
	sampledAt database.Time
	cpu       cpuReading
}

func newSampler(db *database.DB, recorder *latency.Recorder, limits map[jobs.Resource]jobs.Limit) *sampler {
	// The host name is only a label, so an empty value is acceptable.
	host, _ := os.Hostname()
	return &sampler{db: db, recorder: recorder, processID: rand.Int64(), sampledAt: db.Now(), cpu: readCPU(),
		identity: processLoad{Host: host, PID: os.Getpid(), Workers: limits[jobs.ResourceCPU].Slots, Limits: limits}}
}

// recordSample writes the activity since the previous sample.
func (s *sampler) recordSample(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writeSample(ctx)
}

// refreshSample writes a sample if the previous one is over a second old. It returns immediately if another write
// is in progress.
func (s *sampler) refreshSample(ctx context.Context) {
	if !s.mu.TryLock() {
		return
	}
	defer s.mu.Unlock()
	if s.db.Now().Sub(s.sampledAt) > time.Second {
		timeoutCtx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		// runSamplingLoop logs the error if it persists.
		_ = s.writeSample(timeoutCtx)
	}
}

func (s *sampler) recordShutdown(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.identity.Stopped = true
	return s.writeSample(ctx)
}

func (s *sampler) writeSample(ctx context.Context) error {
	now := max(s.db.Now(), s.sampledAt+1)
	recent := sample{
		processID: s.processID,
		takenAt:   now,
		Counters:  s.recorder.TakeCounters(),
		Load:      s.measureLoad(now),
	}
	changed := map[resolution]sample{getRecentResolution(): recent}
	if len(recent.Counters) > 0 {
		middle := now.Add(-recent.Load.Span / 2)
		for r, aggregate := range map[resolution]*sample{
			getHourResolution(): &s.minute,
			getDayResolution():  &s.quarter,
		} {
			if start := r.truncateTime(middle); start != aggregate.takenAt {
				*aggregate = sample{processID: s.processID, takenAt: start}
			}
			aggregate.Counters.Add(recent.Counters)
			changed[r] = *aggregate
		}
	}
	return s.db.Write(ctx, func(tx *database.Tx) error {
		if err := writeSamples(ctx, tx, changed); err != nil || now.Sub(s.prunedAt) < time.Minute {
			return err
		}
		tx.AfterCommit(func() { s.prunedAt = now })
		return pruneSamples(ctx, tx, now)
	})
}

// measureLoad returns the load between the previous call and now.
func (s *sampler) measureLoad(now database.Time) processLoad {
	cpu := readCPU()
	load := s.identity
	// GOMAXPROCS follows a container's CPU limit, which may be reached on an idle machine.
	load.CPUs = runtime.GOMAXPROCS(0)
	load.Span = now.Sub(s.sampledAt)
	load.OwnCPU = cpu.own - s.cpu.own
	load.UsedCPU = max(
		load.OwnCPU, time.Duration(cpu.computeMachineUtilization(s.cpu)*float64(load.CPUs)*float64(load.Span)),
	)
	load.Slots = s.recorder.TakeSlotUsage()
	s.sampledAt = now
	s.cpu = cpu
	return load
}
