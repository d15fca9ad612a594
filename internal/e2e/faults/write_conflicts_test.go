package faults

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/product"
)

// conflictingWriteCount is how many requests compete for a write that only one of them can make.
const conflictingWriteCount = 3

// sendConflicting calls send concurrently, each time with a new name, and records the responses. Exactly one must
// have acceptedStatus, and the others rejectedStatus. It returns the id of the saved product.
func (f *fixture) sendConflicting(
	acceptedStatus, rejectedStatus int, send func(body apptest.JSON) apptest.Response,
) int64 {
	var id, acceptedCount atomic.Int64
	var clients sync.WaitGroup
	for range conflictingWriteCount {
		clients.Go(func() {
			name := f.generateName()
			body := buildProductBody(name)
			body["status"] = "published"
			response := send(body)
			if response.Status == rejectedStatus {
				f.recordRejection(name)
				return
			}
			id.Store(f.recordResponse(acceptedStatus, response).ID)
			acceptedCount.Add(1)
		})
	}
	clients.Wait()
	if f.t.Context().Err() == nil {
		assert.EqualValues(f.t, 1, acceptedCount.Load(), "accepted writes among conflicting ones")
	}
	return id.Load()
}

// editConflicting sends edits that all expect the current version of product id.
func (f *fixture) editConflicting(id int64) {
	etag := fmt.Sprintf(`"%d"`, f.getExpectedProducts()[id].last.Version)
	f.sendConflicting(http.StatusOK, http.StatusPreconditionFailed, func(body apptest.JSON) apptest.Response {
		return f.sendWithRetry(http.MethodPatch, apptest.BuildProductPath(id), body, "If-Match", etag)
	})
}

// createConflicting sends creations that all have the same external id.
func (f *fixture) createConflicting() int64 {
	externalID := f.generateName()
	return f.sendConflicting(http.StatusCreated, http.StatusConflict, func(body apptest.JSON) apptest.Response {
		body["external_id"] = externalID
		return f.sendWithRetry(http.MethodPost, "/products", body)
	})
}

func TestRetriedBatchStoresNoRejectedWrite(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	f.startServer()
	blocked := f.createProduct(buildProductBody(f.generateName()))
	contested := f.createProduct(buildProductBody(f.generateName()))
	f.getClient().WaitUntilIdle()

	// A save writes its job last, so these uncommitted rows make a batch time out after it has applied its saves.
	externalTx := f.beginExternalTransaction()
	for _, id := range []int64{blocked, contested} {
		_, err := externalTx.Exec(`INSERT INTO aftersave_jobs
			(id, kind, priority, source, request_id, external_id, enqueued_at, due_at)
			VALUES (?, '', 0, '', '', '', 0, 0)`, f.readJobID(product.PostprocessKind, id))
		require.NoError(t, err)
	}
	var clients sync.WaitGroup
	clients.Go(func() { f.editProduct(blocked, buildProductBody(f.generateName())) })
	f.waitForProductLock(blocked)
	// These queue behind the blocked batch, and so share the next one.
	clients.Go(func() { f.editConflicting(contested) })
	f.waitForProductLock(contested)
	// This is queued behind their batch, so its response means that the batch has timed out.
	f.createProduct(buildProductBody(f.generateName()))
	require.NoError(t, externalTx.Rollback())
	clients.Wait()

	require.Len(t, f.getRejectedNames(), conflictingWriteCount-1)
	f.auditState()
}
