// Package gcpace makes the garbage collector run less often while the process is busy. The live
// heap is a few megabytes, so at Go's default a stream of saves is collected fifty times a second.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// headroomBytes is how much garbage a busy process may accumulate between collections.
	headroomBytes  = 32 << 20
	defaultPercent = 100
	// A heap above largeHeapBytes is mostly the search index, which has few pointers and is quick to collect.
	// The default percentage would double its memory.
	largeHeapBytes   = 128 << 20
	largeHeapPercent = 25
	// minHeapBytes is the size that the runtime assumes for a smaller heap.
	minHeapBytes = 4 << 20
	// A process is busy after busyCollectionCount collections that are under a second apart. Start-up causes fewer.
	busyCollectionCount = 8
	// releaseDelay is the time after start-up, or after a busy period, at which free memory returns to the system.
	releaseDelay = 3 * time.Second
)

// Start adjusts the collector's target percentage until the process ends, unless GOGC is set.
func Start() {
	if os.Getenv("GOGC") == "" {
		p := &pacer{percent: defaultPercent, releaseTimer: time.AfterFunc(releaseDelay, debug.FreeOSMemory)}
		p.runAfterNextCollection()
	}
}

type pacer struct {
	percent        int
	lastCollection time.Time
	// frequentCount is the number of consecutive collections that were under a second apart.
	frequentCount int
	releaseTimer  *time.Timer
}

func (p *pacer) runAfterNextCollection() {
	// The object contains a pointer, so that the allocator does not combine it with objects that stay reachable.
	runtime.AddCleanup(new(*byte), func(p *pacer) {
		if percent := p.computePercent(time.Now(), readScannedBytes()); percent != p.percent {
			p.percent = percent
			debug.SetGCPercent(percent)
		}
		if p.frequentCount >= busyCollectionCount {
			p.releaseTimer.Reset(releaseDelay)
		}
		p.runAfterNextCollection()
	}, p)
}

// computePercent records a collection, and returns the target percentage for the next one.
// The result has few distinct values, because each change pauses the process.
func (p *pacer) computePercent(now time.Time, scannedBytes uint64) int {
	p.frequentCount++
	if now.Sub(p.lastCollection) > time.Second {
		p.frequentCount = 0
	}
	p.lastCollection = now
	if scannedBytes > largeHeapBytes {
		return largeHeapPercent
	}
	if p.frequentCount < busyCollectionCount {
		return defaultPercent
	}
	return defaultPercent * max(int(headroomBytes/max(scannedBytes, minHeapBytes)), 1)
}

// readScannedBytes returns the size to which the collector applies its target percentage.
func readScannedBytes() (total uint64) {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"},
	}
	metrics.Read(samples)
	for _, sample := range samples {
		total += sample.Value.Uint64()
	}
	return total
}
