package faults

import (
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
	"aftersave/product"
)

const (
	// shortLease is for tests that wait for a lease to expire.
	shortLease = "--lease=2s"
	noWorkers  = "--workers=0"
)

// fixture is one installation, with an API client that records the acknowledged writes.
type fixture struct {
	*externalServer
	acknowledgedWrites
	t       testing.TB
	backend testenv.Backend
	server  atomic.Pointer[process]
	getDB   func() *database.DB

	nameCount atomic.Int64
	// retryCount counts the requests that received status 503 or no response.
	retryCount atomic.Int64
}

func newFixture(t testing.TB, backend testenv.Backend) *fixture {
	f := &fixture{t: t, backend: backend, externalServer: startExternalServer(t),
		acknowledgedWrites: acknowledgedWrites{products: map[int64]expectedProduct{}}}
	f.getDB = sync.OnceValue(func() *database.DB {
		db, _ := testenv.Backend{DataDirectory: backend.DataDirectory, MySQL: backend.MySQL}.Open(t)
		return db
	})
	return f
}

// startServer starts or restarts the API process. getClient then returns a client for its port.
func (f *fixture) startServer(flags ...string) *process {
	f.t.Helper()
	return f.useServer(f.startProcess("serve", flags...))
}

func (f *fixture) useServer(p *process) *process {
	if f.server.Swap(p.waitForListener()) == nil {
		p.ExpectStatus(http.StatusCreated, http.MethodPost, "/subscriptions",
			apptest.JSON{"webhook_url": f.url + "/hook",
				"events": []string{eventPublished, eventUpdated, eventDeleted}})
	}
	return p
}

func (f *fixture) startWorker(flags ...string) *process {
	f.t.Helper()
	return f.startProcess("work", flags...).waitForListener()
}

func (f *fixture) startProcess(subcommand string, flags ...string) *process {
	return startBinary(f.t,
		apptest.BuildArguments(subcommand, f.backend, append([]string{"--allow-host=127.0.0.1"}, flags...)...))
}

func (f *fixture) getClient() *apptest.Client { return f.server.Load().Client }

// sendWithRetry repeats a request with one Idempotency-Key, as the docs advise, until it receives a status other than
// 503 or 90 s have elapsed.
func (f *fixture) sendWithRetry(method, path string, body any, headers ...string) apptest.Response {
	headers = append(headers, "Idempotency-Key", rand.Text())
	deadline := time.Now().Add(90 * time.Second)
	for time.Now().Before(deadline) && f.t.Context().Err() == nil {
		response, err := f.getClient().SendRequest(method, path, body, headers...)
		if err == nil && response.Status != http.StatusServiceUnavailable {
			return response
		}
		assert.True(f.t, err != nil || response.Header.Get("Retry-After") != "", "a 503 without Retry-After")
		f.retryCount.Add(1)
		time.Sleep(100 * time.Millisecond)
	}
	return apptest.Response{Body: []byte("no response")}
}

// recordResponse asserts that response has status, and records the saved product. Like createProduct, editProduct and
// deleteProduct, it is safe to call from any goroutine.
func (f *fixture) recordResponse(status int, response apptest.Response) (productView view.Product) {
	if f.assertStatus(status, response) && assert.NoError(f.t, json.Unmarshal(response.Body, &productView)) {
		f.recordSave(productView)
	}
	return productView
}

func (f *fixture) createProduct(body any) int64 {
	return f.recordResponse(http.StatusCreated, f.sendWithRetry(http.MethodPost, "/products", body)).ID
}

func (f *fixture) editProduct(id int64, body any) {
	f.recordResponse(http.StatusOK, f.sendWithRetry(http.MethodPatch, apptest.BuildProductPath(id), body))
}

func (f *fixture) deleteProduct(id int64) {
	if f.assertStatus(http.StatusNoContent, f.sendWithRetry(http.MethodDelete, apptest.BuildProductPath(id), nil)) {
		f.recordDeletion(id)
	}
}

// assertStatus returns false without reporting a failure if the test's context is cancelled.
func (f *fixture) assertStatus(status int, response apptest.Response) bool {
	return f.t.Context().Err() == nil && assert.Equal(f.t, status, response.Status, "%s", response.Body)
}

// generateName returns a unique word followed by commonWord.
func (f *fixture) generateName() string {
	word := []byte("zq")
	for n := f.nameCount.Add(1); len(word) < 7; n /= 10 {
		word = append(word, "bcdfghjklm"[n%10])
	}
	return string(word) + "o " + commonWord
}

// buildProductBody returns the request body of a product with name and optional imageURLs.
func buildProductBody(name string, imageURLs ...string) apptest.JSON {
	body := apptest.JSON{"name": name, "category": "Lighting > Desk"}
	if len(imageURLs) > 0 {
		body["image_urls"] = imageURLs
	}
	return body
}

// startSlowJob creates a product and waits until its job is running. The job runs until the barrier is released.
func (f *fixture) startSlowJob() (int64, *barrier) {
	f.t.Helper()
	imageURL, download := f.addSlowImageURL()
	id := f.createProduct(buildProductBody(f.generateName(), imageURL))
	download.waitUntilReached(f.t)
	return id, download
}

func (f *fixture) execStatement(statement string, args ...any) (rows int64) {
	f.t.Helper()
	require.NoError(f.t, f.getDB().Write(f.t.Context(), func(tx *database.Tx) error {
		result, err := tx.ExecContext(f.t.Context(), statement, args...)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		return err
	}))
	return rows
}

// postponeJob waits until the job has no lease, and sets its due_at one hour ahead, so that it runs during the test
// only if it is enqueued again.
func (f *fixture) postponeJob(kind string, key int64) {
	f.t.Helper()
	const statement = "UPDATE aftersave_jobs SET due_at = ? WHERE id = ? AND lease = 0"
	testenv.WaitUntil(f.t, "the job's lease to be released", func() bool {
		return f.execStatement(statement, int64(f.getDB().Now().Add(time.Hour)), f.readJobID(kind, key)) == 1
	})
}

// postponePeriodicRecount prevents the recount that runs every minute from masking a missed recount.
func (f *fixture) postponePeriodicRecount() {
	f.t.Helper()
	f.waitForCounts()
	f.getClient().WaitUntilIdle()
	f.postponeJob(product.RecountKind, 0)
}

// beginExternalTransaction begins a transaction on a separate connection without aftersave's timeouts.
func (f *fixture) beginExternalTransaction() *sql.Tx {
	pool, err := sql.Open("mysql", f.backend.MySQL)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = pool.Close() })
	tx, err := pool.BeginTx(f.t.Context(), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	require.NoError(f.t, err)
	return tx
}

func (f *fixture) readJobID(kind string, key int64) int64 {
	return testenv.ReadJobID(f.t, f.getDB(), kind, key)
}
