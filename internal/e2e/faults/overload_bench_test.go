package faults

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/jobs"
	"aftersave/product"
)

// BenchmarkConnections saves continuously on 2,000 connections, each of which honours Retry-After.
func BenchmarkConnections(b *testing.B) {
	const duration = 6 * time.Second
	testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
		f := newFixture(b, backend)
		server := f.startProcess("serve").waitForListener()
		f.server.Store(server)
		connections := f.openIdleConnections(2000)
		var accepted, rejected, health latencySamples
		for b.Loop() {
			started := time.Now()
			var clients sync.WaitGroup
			for _, c := range connections {
				clients.Go(func() { f.saveUntil(started.Add(duration), c, &accepted, &rejected) })
			}
			for _, mark := range []time.Duration{duration / 3, duration} {
				for ; time.Since(started) < mark; time.Sleep(20 * time.Millisecond) {
					health.measureCall(func() { server.ExpectStatus(http.StatusOK, http.MethodGet, "/readyz", nil) })
				}
				b.ReportMetric(server.ReadUsage().ResidentMB, fmt.Sprintf("MB-at-%v", mark))
			}
			clients.Wait()
		}
		b.ReportMetric(float64(len(accepted.durations))/b.Elapsed().Seconds(), "accepted/s")
		b.ReportMetric(float64(len(rejected.durations))/b.Elapsed().Seconds(), "refused/s")
		accepted.reportMetrics(b, "accepted")
		rejected.reportMetrics(b, "refused")
		health.reportMetrics(b, "readyz")
	})
}

func (f *fixture) saveUntil(end time.Time, c *connection, accepted, rejected *latencySamples) {
	for sent := time.Now(); sent.Before(end); sent = time.Now() {
		response, err := c.sendRequest(http.MethodPost, "/products", buildProductBody(f.generateName()))
		if response.Status == http.StatusCreated {
			accepted.addSample(time.Since(sent))
			continue
		}
		if !assert.Equal(f.t, http.StatusServiceUnavailable, response.Status, "%v %s", err, response.Body) {
			return
		}
		rejected.addSample(time.Since(sent))
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		time.Sleep(min(time.Duration(seconds)*time.Second, time.Until(end)))
	}
}

// BenchmarkBacklog measures save and sweep latency while the workers process a backlog of import jobs.
func BenchmarkBacklog(b *testing.B) {
	for _, size := range []int{0, 1_000_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
				f := newFixture(b, backend)
				f.enqueueBacklog(size)
				f.startServer()
				var saves, waits, sweeps, counts latencySamples
				for b.Loop() {
					f.measureSaves(&saves, 2*time.Second)
					f.measureSweep(&sweeps)
					f.measureSweep(&sweeps)
					counts.measureCall(func() {
						b.ReportMetric(float64(apptest.GetJSON[jobs.Stats](f.getClient(), "/queues").Pending),
							"jobs-left")
					})
				}
				f.measureJobWaits(&waits)
				saves.reportMetrics(b, "save")
				waits.reportMetrics(b, "wait")
				sweeps.reportMetrics(b, "sweep")
				counts.reportMetrics(b, "queues")
			})
		})
	}
}

// measureSweep measures the latency of an unpublished job, as after a crash between commit and push.
func (f *fixture) measureSweep(sweeps *latencySamples) {
	request := jobs.Request{Kind: product.PostprocessKind, Key: firstBacklogKey - 1, Source: jobs.SourceSave}
	f.enqueueWithoutPublishing(request)
	sweeps.measureCall(func() {
		testenv.WaitUntil(f.t, "the sweep", func() bool {
			var left int
			id := f.readJobID(request.Kind, request.Key)
			require.NoError(f.t, f.getDB().Get(&left, "SELECT COUNT(*) FROM aftersave_jobs WHERE id = ?", id))
			return left == 0
		})
	})
}
