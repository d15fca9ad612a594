// Package extensions_test runs the program with a pipeline file or a search engine.
package extensions_test

import (
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/internal/web/view"
	"aftersave/jobs"
)

const hookSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

// receivedCall is one request to the shop, and the status of its response.
type receivedCall struct {
	Kind, Step, Key  string
	Attempt          int
	Data             json.RawMessage
	Deleted, Rebuild bool
	Changed          []string
	Previous         map[string]any

	header http.Header
	status int
}

func (c receivedCall) decodeData() (fields map[string]any) {
	_ = json.Unmarshal(c.Data, &fields) // The fields are nil unless Data is an object.
	return fields
}

// shopEndpoint verifies and records the calls of all steps.
type shopEndpoint struct {
	t   *testing.T
	url string

	mu    sync.Mutex
	calls []receivedCall
	// handler returns the status for a call. If it is nil, the status is 200.
	handler func(receivedCall, http.Header) int
}

func startShopEndpoint(t *testing.T) *shopEndpoint {
	endpoint := &shopEndpoint{t: t}
	server := httptest.NewServer(endpoint)
	t.Cleanup(server.Close)
	endpoint.url = server.URL
	return endpoint
}

func (e *shopEndpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	verifier, _ := standardwebhooks.NewWebhook(hookSecret)
	assert.NoError(e.t, verifier.Verify(body, r.Header))
	call := receivedCall{header: r.Header, status: http.StatusOK}
	assert.NoError(e.t, json.Unmarshal(body, &call))
	e.mu.Lock()
	handler := e.handler
	e.mu.Unlock()
	if handler != nil {
		call.status = handler(call, w.Header())
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls = append(e.calls, call)
	w.WriteHeader(call.status)
}

func (e *shopEndpoint) setHandler(handler func(call receivedCall, responseHeader http.Header) int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.handler = handler
}

// failStep makes the calls of the named step get status, and all others succeed.
func (e *shopEndpoint) failStep(step string, status int) {
	e.setHandler(func(call receivedCall, _ http.Header) int {
		if call.Step == step {
			return status
		}
		return http.StatusOK
	})
}

func (e *shopEndpoint) listCalls(step string) []receivedCall {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(e.calls), func(call receivedCall) bool { return call.Step != step })
}

// waitForCalls returns the calls of step once there are at least count.
func (e *shopEndpoint) waitForCalls(step string, count int) []receivedCall {
	e.t.Helper()
	testenv.WaitUntil(e.t, "calls of step "+step, func() bool { return len(e.listCalls(step)) >= count })
	return e.listCalls(step)
}

func (e *shopEndpoint) getLastCall(step string) receivedCall {
	e.t.Helper()
	calls := e.listCalls(step)
	require.NotEmpty(e.t, calls)
	return calls[len(calls)-1]
}

// writePipeline writes a file with declarations, in which URL stands for the endpoint, and returns its flag.
func (e *shopEndpoint) writePipeline(declarations string) string {
	path := filepath.Join(e.t.TempDir(), "pipeline.toml")
	text := "secret = '" + hookSecret + "'\n" + strings.ReplaceAll(declarations, "URL", e.url)
	require.NoError(e.t, os.WriteFile(path, []byte(text), 0o600))
	return "--pipeline=" + path
}

func runInParallelOnEachBackend(t *testing.T, test func(*testing.T, testenv.Backend, *shopEndpoint)) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		t.Parallel()
		test(t, backend, startShopEndpoint(t))
	})
}

func submitJob(server *apptest.App, body apptest.JSON) apptest.Response {
	return server.ExpectStatus(http.StatusAccepted, http.MethodPost, "/jobs", body)
}

// waitForJob returns the first job of kind that is in state.
func waitForJob(t *testing.T, server *apptest.App, kind string, state jobs.State) jobs.Info {
	t.Helper()
	var found []jobs.Info
	testenv.WaitUntil(t, "a job that is "+string(state), func() bool {
		found = apptest.GetJSON[api.Page[jobs.Info]](server.Client, "/jobs?kind="+kind+"&state="+string(state)).Items
		return len(found) > 0
	})
	return found[0]
}

// waitUntilKindIsIdle waits until no job of kind is pending. Unlike WaitUntilIdle, it does not wait for the recount.
func waitUntilKindIsIdle(t *testing.T, server *apptest.App, kind string) {
	t.Helper()
	testenv.WaitUntil(t, "the jobs of "+kind, func() bool { return countPendingJobs(server, kind) == 0 })
}

func countPendingJobs(server *apptest.App, kind string) int64 {
	kinds := apptest.GetJSON[jobs.Stats](server.Client, "/queues").Queues
	return kinds[slices.IndexFunc(kinds, func(stats jobs.KindStats) bool { return stats.Name == kind })].CountPending()
}

func listStepNames(processing *view.Processing) []string {
	var names []string
	for _, step := range processing.Steps {
		names = append(names, step.Name)
	}
	return names
}

func readPipelineReport(server *apptest.App) string {
	return string(server.ExpectStatus(http.StatusOK, http.MethodGet, "/pipeline", nil).Body)
}

// copyBackend returns a copy of a SQLite backend that no process has open.
func copyBackend(t *testing.T, original testenv.Backend) testenv.Backend {
	copied := testenv.NewSQLiteBackend(t)
	require.NoError(t, os.CopyFS(copied.DataDirectory, os.DirFS(original.DataDirectory)))
	return copied
}

func TestMain(m *testing.M) {
	// The tests mostly wait for jobs and timers, so the parallelism exceeds the CPU count.
	_ = flag.Set("test.parallel", "12")
	m.Run()
}
