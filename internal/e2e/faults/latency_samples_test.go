package faults

import (
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"aftersave/internal/e2e/apptest"
	"aftersave/latency"
)

// latencySamples collects a benchmark's durations. It is safe for concurrent use.
type latencySamples struct {
	mu        sync.Mutex
	durations []time.Duration
}

func (t *latencySamples) addSample(elapsed time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.durations = append(t.durations, elapsed)
}

func (t *latencySamples) measureCall(work func()) {
	started := time.Now()
	work()
	t.addSample(time.Since(started))
}

// reportMetrics reports percentiles and suppresses ns/op, which would only be the duration of the scenario.
func (t *latencySamples) reportMetrics(b *testing.B, name string) {
	b.ReportMetric(0, "ns/op")
	slices.Sort(t.durations)
	if len(t.durations) > 0 {
		b.ReportMetric(latency.ConvertToMilliseconds(t.durations[len(t.durations)/2]), name+"-p50-ms")
		b.ReportMetric(latency.ConvertToMilliseconds(t.durations[len(t.durations)-1]), name+"-max-ms")
	}
	if len(t.durations) >= 100 {
		b.ReportMetric(latency.ConvertToMilliseconds(t.durations[len(t.durations)*99/100]), name+"-p99-ms")
	}
}

// measureSaves creates a product every 10 ms for duration, and adds each latency to saves.
func (f *fixture) measureSaves(saves *latencySamples, duration time.Duration) {
	for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		var response apptest.Response
		var err error
		saves.measureCall(func() {
			response, err = f.getClient().SendRequest(http.MethodPost, "/products", buildProductBody(f.generateName()))
		})
		assert.NoError(f.t, err)
		f.recordResponse(http.StatusCreated, response)
	}
}

// measureJobWaits adds each product's processing.wait_ms to waits.
func (f *fixture) measureJobWaits(waits *latencySamples) {
	for id := range f.getExpectedProducts() {
		waitMS := f.getClient().WaitUntilProcessed(id).Processing.WaitMS
		waits.addSample(time.Duration(waitMS * float64(time.Millisecond)))
	}
}
