package extensions_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/jobs"
	"aftersave/product"
)

const purgeAndFeed = `
[[step]]
name = "feed"
url = "URL/feed"
[[step]]
name = "purge"
after = "index"
url = "URL/purge?token=private-query"
headers = { Authorization = "Bearer private-header" }
watch_fields = ["price", "category"]
`

func TestProductStepsRunInOrderWithTheirOwnCheckpoints(t *testing.T) {
	runInParallelOnEachBackend(t, func(t *testing.T, backend testenv.Backend, shop *shopEndpoint) {
		server := apptest.StartServer(t, backend, shop.writePipeline(purgeAndFeed))
		id := server.CreateProduct(apptest.JSON{"name": "Mug", "price": "10", "category": "Cups", "stock": 3}).ID
		stepNames := listStepNames(server.WaitUntilProcessed(id).Processing)
		assert.Equal(t, []string{"index", "purge", "notify", "feed"}, stepNames[slices.Index(stepNames, "index"):])
		created := shop.getLastCall("purge")
		assert.Equal(t, []any{product.PostprocessKind, "1", 1}, []any{created.Kind, created.Key, created.Attempt})
		assert.Equal(t, "Bearer private-header", created.header.Get("Authorization"))
		assert.EqualValues(t, 3, created.decodeData()["stock"])
		assert.Subset(t, created.Changed, []string{"name", "price"})
		assert.Equal(t, map[string]any{}, created.Previous)

		server.PatchProduct(id, apptest.JSON{"stock": 0})
		assert.NotContains(t, listStepNames(server.WaitUntilProcessed(id).Processing), "purge")
		assert.Len(t, shop.listCalls("purge"), 1)
		assert.Equal(t, map[string]any{"stock": 3.0, "in_stock": true}, shop.getLastCall("feed").Previous)

		shop.failStep("feed", http.StatusUnprocessableEntity)
		server.PatchProduct(id, apptest.JSON{"price": "11"})
		assert.Contains(t, server.WaitUntilProcessed(id).Processing.Error, "step feed: the endpoint answered 422")
		server.PatchProduct(id, apptest.JSON{"category": "Mugs"})
		assert.Equal(t, "failed", server.WaitUntilProcessed(id).Processing.State)
		failed := shop.getLastCall("feed")
		shop.setHandler(nil)
		server.MustRunCommand("jobs", "retry", product.PostprocessKind)
		assert.Equal(t, "done", server.WaitUntilProcessed(id).Processing.State)
		retried := shop.getLastCall("feed")
		expected := map[string]any{"price": "10", "category": "Cups", "categories": []any{"Cups"}}
		assert.Equal(t, expected, retried.Previous)
		assert.Equal(t, failed.header.Get("Webhook-Id"), retried.header.Get("Webhook-Id"))
		assert.Equal(t, []string{"category", "categories"}, shop.getLastCall("purge").Changed)
		assert.Len(t, shop.listCalls("purge"), 3, "a retry repeats no completed step")

		feedCallCount := len(shop.listCalls("feed"))
		server.MustRunCommand("rebuild", "step", "purge")
		rebuilt := shop.waitForCalls("purge", 4)[3]
		assert.Equal(t, []any{true, []string{}}, []any{rebuilt.Rebuild, rebuilt.Changed})
		assert.Len(t, shop.listCalls("feed"), feedCallCount, "a rebuild calls only the named step")
		assert.Contains(t, server.RunCommand("rebuild", "step", "purje").Err, "its steps are purge, feed")

		server.ExpectStatus(http.StatusNoContent, http.MethodDelete, apptest.BuildProductPath(id), nil)
		deleted := shop.waitForCalls("purge", 5)[4]
		assert.Equal(t, []any{true, "Mugs"}, []any{deleted.Deleted, deleted.decodeData()["category"]})

		waitUntilKindIsIdle(t, server, product.PostprocessKind)
		metrics := server.ExpectStatus(http.StatusOK, http.MethodGet, "/metrics", nil).Body
		assert.Contains(t, string(metrics), `step="purge"`)
		server.Stop()
		assert.Contains(t, server.Log.String(), `"purge_ms"`)
		assert.NotContains(t, server.Log.String(), "private-")
	})
}

func TestPreviousIsWhatTheStepLastAccepted(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		shop := startShopEndpoint(t)
		server := apptest.StartServer(t, backend, shop.writePipeline("[[step]]\nname = 'feed'\nurl = 'URL'"))
		fields := []string{"name", "price", "brand"}
		testenv.CheckProperty(t, 10, func(r *rapid.T) {
			id := server.CreateProduct(apptest.JSON{"name": "1", "status": "draft"}).ID
			for range rapid.IntRange(1, 8).Draw(r, "saves") {
				shop.failStep("feed", rapid.SampledFrom([]int{200, 200, 422}).Draw(r, "status"))
				field := rapid.SampledFrom(fields).Draw(r, "field")
				patch := apptest.JSON{field: rapid.StringMatching("[1-3]").Draw(r, "value")}
				server.PatchProduct(id, patch)
				if rapid.Bool().Draw(r, "wait") {
					server.WaitUntilProcessed(id)
				}
			}
			shop.setHandler(nil)
			server.PatchProduct(id, apptest.JSON{"name": "last"})
			server.WaitUntilProcessed(id)

			var accepted map[string]any
			for _, call := range shop.listCalls("feed") {
				if call.Key != fmt.Sprint(id) {
					continue
				}
				expected := map[string]any{}
				for _, field := range fields {
					if accepted != nil && accepted[field] != call.decodeData()[field] {
						expected[field] = accepted[field]
					}
				}
				require.Equal(r, expected, call.Previous)
				if call.status == http.StatusOK {
					accepted = call.decodeData()
				}
			}
			require.Equal(r, "last", accepted["name"])
		})
	})
}

func TestStepIsCalledAgainWhenAnImageBecomesReadyLater(t *testing.T) {
	t.Parallel()
	var isAvailable atomic.Bool
	imageHost := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !isAvailable.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write(apptest.GeneratePhoto(60, 40))
	}))
	defer imageHost.Close()
	shop := startShopEndpoint(t)
	pipeline := shop.writePipeline("[[step]]\nname = 'feed'\nurl = 'URL'\nwatch_fields = ['images']")
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t), pipeline, "--allow-private-urls")
	server.CreateProduct(apptest.JSON{"name": "Mug", "image_urls": []string{imageHost.URL + "/mug.jpg"}})
	first := shop.waitForCalls("feed", 1)[0]
	isAvailable.Store(true)
	second := shop.waitForCalls("feed", 2)[1]
	assert.Equal(t, []string{"images"}, second.Changed)
	assert.Contains(t, string(second.Data), `"state":"ready"`)
	assert.NotEqual(t, first.header.Get("Webhook-Id"), second.header.Get("Webhook-Id"))
}

func TestStepsWaitInACopyOfTheDatabase(t *testing.T) {
	t.Parallel()
	shop := startShopEndpoint(t)
	original := testenv.NewSQLiteBackend(t)
	apptest.StartServer(t, original).Stop()
	server := apptest.StartServer(t, copyBackend(t, original), shop.writePipeline(purgeAndFeed+orderJob))
	id := server.CreateProduct(apptest.JSON{"name": "Mug"}).ID
	submitJob(server, apptest.JSON{"kind": "order.paid"})
	testenv.WaitUntil(t, "the job to reach the step", func() bool {
		return len(server.Log.FindLines("job finished", product.PostprocessKind)) > 0
	})
	waitForJob(t, server, "order.paid", jobs.StateWaiting)
	assert.Contains(t, readPipelineReport(server), "so step:purge is not called")
	assert.Empty(t, slices.Concat(shop.listCalls("purge"), shop.listCalls("invoice")))

	server.MustRunCommand("outbound", "enable")
	assert.Equal(t, "done", server.WaitUntilProcessed(id).Processing.State)
	assert.Equal(t, 1, shop.getLastCall("purge").Attempt)
	shop.waitForCalls("mail", 1)
}

func TestInvalidPipelineFileStopsTheStart(t *testing.T) {
	t.Parallel()
	shop := startShopEndpoint(t)
	pipeline := shop.writePipeline("[[step]]\nname = 'index'\nurl = 'URL'\n[[job]]\nname = 'category.count'\n" +
		"step = [{ name = 'a', url = '${UNSET_VARIABLE}' }]")
	output := apptest.RunCommand(t, "", apptest.BuildArguments("serve", testenv.NewSQLiteBackend(t), pipeline)...)
	assert.Equal(t, 1, output.Status)
	assert.Contains(t, output.Err, `pipeline.toml line 3: name: "index" is reserved`)
	assert.Contains(t, output.Err, `pipeline.toml line 6: name: "category.count" is reserved`)
	assert.Contains(t, output.Err, "pipeline.toml line 7: url: the environment variable UNSET_VARIABLE is not set")
}
