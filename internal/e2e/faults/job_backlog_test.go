package faults

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/jobs"
	"aftersave/latency"
	"aftersave/product"
)

// firstBacklogKey exceeds every product id, so the backlog's jobs are no-ops.
const firstBacklogKey = 1 << 30

// enqueueWithoutPublishing inserts jobs without notifying workers, so that only the sweep can find them.
func (f *fixture) enqueueWithoutPublishing(requests ...jobs.Request) {
	queue := jobs.New(f.getDB(), nil, latency.NewRecorder(zap.NewNop(), time.Minute), zap.NewNop())
	for chunk := range slices.Chunk(requests, 10_000) {
		require.NoError(f.t, queue.EnqueueAndCommit(f.t.Context(), chunk...))
	}
}

// enqueueBacklog enqueues count low-priority jobs, as an import does.
func (f *fixture) enqueueBacklog(count int) {
	requests := make([]jobs.Request, count)
	for i := range requests {
		requests[i] = jobs.Request{
			Kind:     product.PostprocessKind,
			Key:      firstBacklogKey + int64(i),
			Priority: jobs.PriorityLow,
			Source:   jobs.SourceImport,
		}
	}
	f.enqueueWithoutPublishing(requests...)
}

func TestSaveHasPriorityOverBacklog(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewSQLiteBackend(t))
	f.startServer(noWorkers)
	const backlogSize = 2100 // This exceeds the page size of one sweep, and two batches of claims.
	f.enqueueBacklog(backlogSize)
	id := f.createProduct(buildProductBody(f.generateName()))
	worker := f.startWorker()
	worker.waitForOutcome(id, "done")
	startLines := worker.Log.FindLines("job started", product.PostprocessKind)
	require.Less(t, slices.IndexFunc(startLines, func(line apptest.Line) bool {
		return line["product_id"] == float64(id)
	}), backlogSize/2)
	f.runUnderLoad(func(*workload) {})
}
