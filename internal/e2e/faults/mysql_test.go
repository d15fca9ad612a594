package faults

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/product"
)

// newBackendWithPrivateMySQL returns a backend on a server that the test may kill.
func newBackendWithPrivateMySQL(t *testing.T) (testenv.Backend, *testenv.Server) {
	backend := testenv.NewMySQLBackend(t)
	mysql, err := testenv.StartMySQL()
	require.NoError(t, err)
	t.Cleanup(mysql.Close)
	backend.MySQL = testenv.NewSchema(t, mysql.Addr)
	return backend, mysql
}

func TestMySQLKilledAndRestarted(t *testing.T) {
	t.Parallel()
	backend, mysql := newBackendWithPrivateMySQL(t)
	f := newFixture(t, backend)
	f.startServer(shortLease)
	f.runUnderLoad(func(*workload) {
		_, download := f.startSlowJob()
		mysql.Kill()
		download.release() // The job finishes while the database is unavailable.

		body := buildProductBody(f.generateName())
		key := rand.Text()
		rejection := f.getClient().ExpectStatus(http.StatusServiceUnavailable, http.MethodPost, "/products", body,
			"Idempotency-Key", key)
		require.NotEmpty(t, rejection.Header.Get("Retry-After"))
		f.getClient().ExpectStatus(http.StatusServiceUnavailable, http.MethodGet, "/products", nil)
		f.getClient().ExpectStatus(http.StatusServiceUnavailable, http.MethodGet, "/readyz", nil)
		f.getClient().ExpectStatus(http.StatusOK, http.MethodGet, "/healthz", nil)

		require.NoError(t, mysql.Start())
		f.recordSave(f.getClient().CreateProduct(body, "Idempotency-Key", key))
	})
}

func TestSaveIsRetriedAfterDeadlock(t *testing.T) {
	t.Parallel()
	f, mysql := startServerBehindProxy(t)
	f.startWorker()
	f.runUnderLoad(func(*workload) {
		id := f.createProduct(buildProductBody(f.generateName()))
		testenv.WaitUntil(t, "three deadlocks", func() bool {
			f.editWithDeadlock(id)
			return mysql.deadlockCount.Load() >= 3
		})
	})
	require.Zero(t, f.retryCount.Load())
}

// editWithDeadlock edits product id while another transaction locks its job row and then its product row, which is the
// reverse of a save's lock order.
func (f *fixture) editWithDeadlock(id int64) {
	f.getClient().WaitUntilProcessed(id)
	externalTx := f.beginExternalTransaction()
	// InnoDB rolls back the transaction that has written less.
	_, err := externalTx.Exec("INSERT INTO aftersave_job_pauses (kind) VALUES (UUID())" + strings.Repeat(",(UUID())",
		200))
	require.NoError(f.t, err)
	_, err = externalTx.Exec(`
		INSERT INTO aftersave_jobs (id, kind, priority, source, request_id, external_id, enqueued_at, due_at)
		VALUES (?, '', 0, '', '', '', 0, 0)`, f.readJobID(product.PostprocessKind, id))
	require.NoError(f.t, err)

	edited := runInBackground(func() apptest.Response {
		return f.sendWithRetry(http.MethodPatch, apptest.BuildProductPath(id), buildProductBody(f.generateName()))
	})
	f.waitForProductLock(id)
	_, err = externalTx.Exec("SELECT id FROM aftersave_products WHERE id = ? FOR UPDATE", id)
	require.NoError(f.t, err)
	require.NoError(f.t, externalTx.Rollback())
	f.recordResponse(http.StatusOK, edited())
}

func (f *fixture) waitForProductLock(id int64) {
	testenv.WaitUntil(f.t, "a lock on the product", func() bool {
		var free []int64
		require.NoError(f.t,
			f.getDB().Select(&free, "SELECT id FROM aftersave_products WHERE id = ? FOR UPDATE SKIP LOCKED", id))
		return len(free) == 0
	})
}

func TestSaveIsIdempotentAfterLostCommitResponse(t *testing.T) {
	t.Parallel()
	f, mysql := startServerBehindProxy(t)
	f.startWorker()
	sendTwice := func(method, path string, body any) apptest.Response {
		key := rand.Text()
		mysql.dropCommitResponse(key).release()
		rejection := f.getClient().ExpectStatus(http.StatusServiceUnavailable, method, path, body, "Idempotency-Key",
			key)
		require.Contains(t, string(rejection.Body), "Idempotency-Key")
		response, err := f.getClient().SendRequest(method, path, body, "Idempotency-Key", key)
		require.NoError(t, err)
		require.Equal(t, "true", response.Header.Get("Idempotent-Replayed"), "%s: %s", method, response.Body)
		return response
	}
	var id int64
	f.runUnderLoad(func(*workload) {
		form := apptest.BuildProductForm(f.generateName(), f.photo)
		id = f.recordResponse(http.StatusCreated, sendTwice(http.MethodPost, "/products", form)).ID
		path := apptest.BuildProductPath(id)
		edited := f.recordResponse(http.StatusOK, sendTwice(http.MethodPatch, path, buildProductBody(f.generateName())))
		require.EqualValues(t, 2, edited.Version)
		form = apptest.BuildProductForm(f.generateName(), f.photo)
		added := f.recordResponse(http.StatusCreated, sendTwice(http.MethodPost, path+"/images", form))
		require.Len(t, added.Images, 2)
	})

	// No save follows, so the deletion itself must trigger the recount.
	f.postponePeriodicRecount()
	require.Equal(t, http.StatusNoContent, sendTwice(http.MethodDelete, apptest.BuildProductPath(id), nil).Status)
	f.recordDeletion(id)
	f.auditState()
}

func TestCommitResponseTimeoutIsRetried(t *testing.T) {
	t.Parallel()
	f, mysql := startServerBehindProxy(t)
	f.startWorker()
	f.runUnderLoad(func(*workload) {
		name := f.generateName()
		mysql.dropCommitResponse(name)
		changes := make(chan int64, 1)
		go func() { changes <- f.createProduct(buildProductBody(name)) }()
		testenv.WaitUntil(t, "the connection to time out", func() bool { return len(changes) == 1 })
	})
	require.NotZero(t, f.retryCount.Load())
}

func TestWorkerRecoversFromLostCommitResponse(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	mysql := startProxy(t, f.backend.MySQL)
	f.startServer(noWorkers)
	f.startWorker(shortLease, "--mysql", mysql.dsn)
	f.runUnderLoad(func(*workload) {
		// The statements identify a claim, an image update, a job completion and a delivery update.
		statements := []string{
			"attempt = attempt + 1",
			"UPDATE aftersave_images",
			"INTO aftersave_notices",
			"attempts = VALUES(attempts)",
		}
		for _, statement := range statements {
			commit := mysql.dropCommitResponse(statement)
			f.createProduct(apptest.BuildProductForm(f.generateName(), f.photo))
			commit.waitUntilReached(t)
			commit.release()
		}
	})
}

// startServerBehindProxy starts a server without workers, which reaches a new MySQL schema through the proxy.
func startServerBehindProxy(t *testing.T) (*fixture, *proxy) {
	f := newFixture(t, testenv.NewMySQLBackend(t))
	mysql := startProxy(t, f.backend.MySQL)
	f.startServer(noWorkers, "--mysql", mysql.dsn)
	return f, mysql
}
