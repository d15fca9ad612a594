package extensions_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
	"aftersave/product"
)

func TestHangingEndpointDelaysNoOtherWork(t *testing.T) {
	t.Parallel()
	shop := startShopEndpoint(t)
	unblock := make(chan struct{})
	shop.setHandler(func(call receivedCall, _ http.Header) int {
		if call.Step == "feed" {
			<-unblock
		}
		return http.StatusOK
	})
	pipeline := shop.writePipeline("[[step]]\nname = 'feed'\nurl = 'URL'\nconcurrency = 2\ntimeout = '10m'" + orderJob)
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t), pipeline, "--workers=1")
	for range 10 {
		server.CreateProduct(apptest.JSON{"name": "Mug"})
	}
	id := server.CreateProduct(apptest.BuildProductForm("Cup", apptest.GeneratePhoto(60, 40))).ID
	testenv.WaitUntil(t, "the built-in steps", func() bool {
		saved := apptest.GetJSON[view.Product](server.Client, apptest.BuildProductPath(id))
		return strings.HasSuffix(strings.Join(listStepNames(saved.Processing), " "), "thumbnails index notify")
	})
	submitJob(server, apptest.JSON{"kind": "order.paid"})
	shop.waitForCalls("mail", 1)
	close(unblock)
	waitUntilKindIsIdle(t, server, product.PostprocessKind)
	assert.Len(t, shop.listCalls("feed"), 11)
}

func TestRetryAfterSuspendsTheWholeEndpoint(t *testing.T) {
	t.Parallel()
	shop := startShopEndpoint(t)
	shop.setHandler(func(_ receivedCall, header http.Header) int {
		header.Set("Retry-After", "3600")
		return http.StatusServiceUnavailable
	})
	backend := testenv.NewSQLiteBackend(t)
	server := apptest.StartServer(t, backend, shop.writePipeline("[[step]]\nname = 'feed'\nurl = 'URL/private-path'"))
	server.CreateProduct(apptest.JSON{"name": "Mug"})
	testenv.WaitUntil(t, "the problem", func() bool {
		return strings.Contains(readPipelineReport(server), "The endpoint of step:feed is failing")
	})
	for range 5 {
		server.CreateProduct(apptest.JSON{"name": "Cup"})
	}
	testenv.WaitUntil(t, "the jobs to return to their queue", func() bool {
		return len(server.Log.FindLines("job finished", product.PostprocessKind)) == 6
	})
	assert.Len(t, shop.listCalls("feed"), 1)
	assert.NotContains(t, readPipelineReport(server)+server.Log.String(), "private-path")
}

func TestLimitsHoldOverTwoProcesses(t *testing.T) {
	runInParallelOnEachBackend(t, func(t *testing.T, backend testenv.Backend, shop *shopEndpoint) {
		pipeline := shop.writePipeline(`
[[job]]
name = "limited"
step = [{ name = "slow", url = "URL", concurrency = 2 }, { name = "paced", url = "URL", rate_limit = "20/s" }]`)
		servers := []*apptest.App{apptest.StartServer(t, backend, pipeline), apptest.StartServer(t, backend, pipeline)}
		var runningCount atomic.Int64
		shop.setHandler(func(call receivedCall, _ http.Header) int {
			if call.Step == "slow" {
				assert.LessOrEqual(t, runningCount.Add(1), int64(2))
				time.Sleep(10 * time.Millisecond)
				runningCount.Add(-1)
			}
			return http.StatusOK
		})
		const jobCount = 21
		startTime := time.Now()
		for index := range jobCount {
			submitJob(servers[index%2], apptest.JSON{"kind": "limited"})
		}
		shop.waitForCalls("paced", jobCount)
		assert.GreaterOrEqual(t, time.Since(startTime), time.Second, "21 calls at 20 a second")
	})
}
