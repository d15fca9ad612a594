package extensions_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/jobs"
	"aftersave/product"
)

const orderJob = `
[[job]]
name = "order.paid"
step = [{ name = "invoice", url = "URL/invoice" }, { name = "mail", url = "URL/mail" }]
`

func listData(calls []receivedCall) []string {
	var data []string
	for _, call := range calls {
		data = append(data, string(call.Data))
	}
	return data
}

func TestJobsOfOneKeyRunOneAtATimeInOrder(t *testing.T) {
	runInParallelOnEachBackend(t, func(t *testing.T, backend testenv.Backend, shop *shopEndpoint) {
		pipeline := shop.writePipeline(orderJob)
		servers := []*apptest.App{apptest.StartServer(t, backend, pipeline), apptest.StartServer(t, backend, pipeline)}
		const keyCount, jobsPerKey = 6, 10
		var mu sync.Mutex
		eventsByKey := map[string][]string{}
		shop.setHandler(func(call receivedCall, _ http.Header) int {
			mu.Lock()
			defer mu.Unlock()
			eventsByKey[call.Key] = append(eventsByKey[call.Key], call.Step+string(call.Data))
			return http.StatusOK
		})
		var submitters sync.WaitGroup
		for key := range keyCount {
			submitters.Go(func() {
				for index := range jobsPerKey {
					body := apptest.JSON{"kind": "order.paid", "key": key, "data": index}
					response, err := servers[index%2].SendRequest(http.MethodPost, "/jobs", body)
					assert.NoError(t, err)
					assert.Equal(t, http.StatusAccepted, response.Status)
				}
			})
		}
		submitters.Wait()
		shop.waitForCalls("mail", keyCount*jobsPerKey)
		waitUntilKindIsIdle(t, servers[0], "order.paid")
		var expected []string
		for index := range jobsPerKey {
			expected = append(expected, fmt.Sprint("invoice", index), fmt.Sprint("mail", index))
		}
		for key := range keyCount {
			assert.Equal(t, expected, eventsByKey[fmt.Sprint(key)])
		}
		assertNoPayloadRemains(t, backend)
	})
}

func assertNoPayloadRemains(t *testing.T, backend testenv.Backend) {
	db, _ := backend.Open(t)
	var rowCount int
	const query = "SELECT (SELECT COUNT(*) FROM aftersave_step_payloads) + (SELECT COUNT(*) FROM aftersave_step_keys)"
	require.NoError(t, db.GetContext(t.Context(), &rowCount, query))
	assert.Zero(t, rowCount)
}

func TestEndedJobsReleaseTheirKey(t *testing.T) {
	runInParallelOnEachBackend(t, func(t *testing.T, backend testenv.Backend, shop *shopEndpoint) {
		const pingJob = "[[job]]\nname = 'ping'\nretry = 'best-effort'\nstep = [{ name = 'ping', url = 'URL' }]"
		server := apptest.StartServer(t, backend, shop.writePipeline(orderJob+pingJob))
		shop.setHandler(func(call receivedCall, _ http.Header) int {
			if call.Step != "invoice" && string(call.Data) == "1" {
				return http.StatusUnprocessableEntity
			}
			return http.StatusOK
		})
		for data := range 3 {
			submitJob(server, apptest.JSON{"kind": "order.paid", "key": "a", "data": data})
			submitJob(server, apptest.JSON{"kind": "ping", "key": "a", "data": data})
		}
		assert.Equal(t, []string{"0", "1", "2"}, listData(shop.waitForCalls("ping", 3)))
		assert.Equal(t, []string{"0", "1", "2"}, listData(shop.waitForCalls("mail", 3)))
		failed := waitForJob(t, server, "order.paid", jobs.StateFailed)
		assert.Equal(t, "a", failed.ExternalID)
		waitUntilKindIsIdle(t, server, "order.paid")
		shop.setHandler(nil)
		server.MustRunCommand("jobs", "retry", fmt.Sprint(failed.ID))
		assert.Equal(t, "1", string(shop.waitForCalls("mail", 4)[3].Data))
		assert.Len(t, shop.listCalls("invoice"), 3, "the retry resumes at the step that failed")
		waitUntilKindIsIdle(t, server, "order.paid")

		submitJob(server, apptest.JSON{"kind": "order.paid", "key": "a", "data": "delayed", "delay": "1h"})
		submitJob(server, apptest.JSON{"kind": "order.paid", "key": "a", "data": "behind"})
		server.MustRunCommand("jobs", "cancel", "order.paid")
		submitJob(server, apptest.JSON{"kind": "order.paid", "key": "a", "data": 3, "delay": 0.01})
		assert.Equal(t, "3", string(shop.waitForCalls("mail", 5)[4].Data))
		waitUntilKindIsIdle(t, server, "order.paid")
		assertNoPayloadRemains(t, backend)
	})
}

func TestSubmissionsAreValidatedAndIdempotent(t *testing.T) {
	runInParallelOnEachBackend(t, func(t *testing.T, backend testenv.Backend, shop *shopEndpoint) {
		server := apptest.StartServer(t, backend, shop.writePipeline(orderJob))
		const data = `{"total":12345678901234567890.10,"note":"<한글>"}`
		const text = `{"kind":"order.paid","data":` + data + `}`
		body := apptest.RawBody{ContentType: "application/json", Body: []byte(text)}
		jobIDs := make([]int64, 8)
		var submitters sync.WaitGroup
		for i := range jobIDs {
			submitters.Go(func() {
				response, err := server.SendRequest(http.MethodPost, "/jobs", body, "Idempotency-Key", "k")
				assert.NoError(t, err)
				jobIDs[i] = apptest.DecodeJSON[api.AcceptedJob](t, response).ID
			})
		}
		submitters.Wait()
		require.Len(t, slices.Compact(jobIDs), 1)
		waitUntilKindIsIdle(t, server, "order.paid")
		assert.Equal(t, []string{data}, listData(shop.listCalls("mail")))
		testenv.WaitUntil(t, "the log", func() bool {
			return len(server.Log.FindLines("job started", "order.paid")) > 0
		})
		assert.EqualValues(t, jobIDs[0], server.Log.FindLines("job started", "order.paid")[0]["job_id"])

		for expected, invalid := range map[string]apptest.JSON{
			"idempotency_key_reused":  {"kind": "order.paid", "data": 1},
			"its jobs are order.paid": {"kind": product.PostprocessKind, "key": 1},
			"is required":             {"key": "1"},
			"invalid_job_key":         {"kind": "order.paid", "key": 1.5},
			"too_long":                {"kind": "order.paid", "key": strings.Repeat("가", 256)},
			"invalid_job_delay":       {"kind": "order.paid", "delay": -1},
			"unknown_job_member":      {"kind": "order.paid", "payload": 1},
		} {
			response := server.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/jobs", invalid,
				"Idempotency-Key", "k")
			assert.Contains(t, string(response.Body), expected)
		}
		server.WithoutToken().ExpectStatus(http.StatusUnauthorized, http.MethodPost, "/jobs", body)
	})
}

func TestSavesTriggerFewRunsAndTheLastIsFollowedByOne(t *testing.T) {
	runInParallelOnEachBackend(t, func(t *testing.T, backend testenv.Backend, shop *shopEndpoint) {
		server := apptest.StartServer(t, backend, shop.writePipeline(`
[[job]]
name = "group"
trigger = "save"
debounce = "200ms"
debounce_key = "group_id"
step = [{ name = "build", url = "URL" }]`))
		waitUntilTriggeredJobsEnd := func() {
			waitUntilKindIsIdle(t, server, product.PostprocessKind)
			waitUntilKindIsIdle(t, server, "group")
		}
		// Pausing makes the number of runs independent of the machine's speed.
		server.MustRunCommand("jobs", "pause", "group")
		var id int64
		for index := range 40 {
			id = server.CreateProduct(apptest.JSON{"name": "Mug", "group_id": fmt.Sprint("g", index%2)}).ID
		}
		waitUntilKindIsIdle(t, server, product.PostprocessKind)
		server.MustRunCommand("jobs", "resume", "group")
		waitUntilTriggeredJobsEnd()
		require.Len(t, shop.listCalls("build"), 2)

		// A save during a run causes another, for the group that the product left and the one that it joined.
		var moveOnce sync.Once
		shop.setHandler(func(receivedCall, http.Header) int {
			moveOnce.Do(func() {
				server.PatchProduct(id, apptest.JSON{"group_id": "g2"})
				server.WaitUntilProcessed(id)
			})
			return http.StatusOK
		})
		server.PatchProduct(id, apptest.JSON{"name": "Cup"})
		waitUntilTriggeredJobsEnd()
		var keys []string
		for _, call := range shop.listCalls("build") {
			keys = append(keys, call.Key)
		}
		assert.ElementsMatch(t, []string{"g0", "g1", "g1", "g1", "g2"}, keys)

		submitJob(server, apptest.JSON{"kind": "group", "data": "first", "delay": "1h"})
		response := submitJob(server, apptest.JSON{"kind": "group", "data": "second"})
		first := apptest.DecodeJSON[api.AcceptedJob](t, response)
		assert.Equal(t, first.ID, waitForJob(t, server, "group", jobs.StateWaiting).ID, "the requests are merged")
	})
}

func TestAMissedScheduleRunsOnceOverAllProcesses(t *testing.T) {
	runInParallelOnEachBackend(t, func(t *testing.T, backend testenv.Backend, shop *shopEndpoint) {
		db, _ := backend.Open(t)
		_, err := db.LoadOrStoreSetting(t.Context(), "schedule:report", "1 previous-process")
		require.NoError(t, err)
		pipeline := shop.writePipeline(`
[[job]]
name = "report"
schedule = "@every 24h"
step = { name = "send", url = "URL" }`)
		server := apptest.StartServer(t, backend, pipeline)
		apptest.StartWorker(t, backend, pipeline)
		shop.waitForCalls("send", 1)
		server.CreateProduct(apptest.JSON{"name": "Mug", "category": "Cups"})
		// The recount is due a second after the save, by when both processes have checked the schedule.
		server.WaitUntilProcessed(1)
		server.WaitUntilIdle()
		assert.Len(t, shop.listCalls("send"), 1)
	})
}
