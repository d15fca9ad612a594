package faults

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
	"aftersave/product"
)

func TestRetryResumesAtFailedStepAndEditResetsCheckpoint(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		t.Parallel()
		f := newFixture(t, backend)
		server := f.startServer()
		f.runUnderLoad(func(*workload) {
			// Of a product's steps, only notify reads this table.
			f.execStatement("ALTER TABLE aftersave_subscriptions RENAME TO hidden")
			left := f.createProduct(buildProductBody(f.generateName()))
			edited := f.createProduct(buildProductBody(f.generateName()))
			for _, id := range []int64{left, edited} {
				require.Contains(t, server.waitForOutcome(id, "retry"), "notify_ms")
			}
			f.postponeJob(product.PostprocessKind, edited)
			f.execStatement("ALTER TABLE hidden RENAME TO aftersave_subscriptions")

			resumed := server.waitForOutcome(left, "done")
			require.NotContains(t, resumed, "thumbnails_ms")
			require.NotContains(t, resumed, "index_ms")

			processing := apptest.GetJSON[view.Product](f.getClient(), apptest.BuildProductPath(edited)).Processing
			require.Equal(t, "retrying", processing.State)
			f.editProduct(edited, buildProductBody(f.generateName()))
			restarted := server.waitForOutcome(edited, "done")
			require.EqualValues(t, 1, restarted["attempt"])
			require.Contains(t, restarted, "thumbnails_ms")
		})
	})
}

func TestConcurrentEditsOfOneProductSerializeJobs(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		t.Parallel()
		f := newFixture(t, backend)
		f.startServer("--workers=4")
		f.startWorker("--workers=4")
		// Each edit sets a new image URL, so each job run downloads, and the handler detects concurrent runs.
		var running, runs atomic.Int64
		imageURL := f.addImageURL(func() {
			assert.EqualValues(t, 1, running.Add(1), "runs at once")
			time.Sleep(10 * time.Millisecond)
			runs.Add(1)
			running.Add(-1)
		})
		patch := func(id int64) apptest.Response {
			name := f.generateName()
			return f.sendWithRetry(http.MethodPatch, apptest.BuildProductPath(id),
				buildProductBody(name, imageURL+"?"+name[:8]))
		}
		f.runUnderLoad(func(*workload) {
			kept := f.createProduct(buildProductBody(f.generateName()))
			runConcurrently(200, func(int) { f.recordResponse(http.StatusOK, patch(kept)) })
			require.EqualValues(t, 201, f.getClient().WaitUntilProcessed(kept).Version)
			require.NotZero(t, runs.Load())

			target := f.createProduct(buildProductBody(f.generateName()))
			runConcurrently(100, func(i int) {
				if i == 50 {
					f.deleteProduct(target)
				} else if response := patch(target); response.Status != http.StatusNotFound {
					f.recordResponse(http.StatusOK, response)
				}
			})
		})
	})
}

// runConcurrently calls call with 1 through count, from four goroutines.
func runConcurrently(count int, call func(i int)) {
	var next atomic.Int64
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for i := int(next.Add(1)); i <= count; i = int(next.Add(1)) {
				call(i)
			}
		})
	}
	callers.Wait()
}
