package extensions_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/jobs"
	"aftersave/product"
)

// declareSteps returns a step of post-processing and a step of the job "order" for each of names.
func declareSteps(names ...string) string {
	declarations := ""
	jobSteps := ""
	for _, name := range names {
		declarations += fmt.Sprintf("[[step]]\nname = %q\nurl = 'URL'\n", name)
		jobSteps += fmt.Sprintf("{ name = 'order_%s', url = 'URL' },", name)
	}
	return declarations + "[[job]]\nname = 'order'\nstep = [" + jobSteps + "]"
}

func TestStepsCanChangeWhileJobsWait(t *testing.T) {
	runInParallelOnEachBackend(t, func(t *testing.T, backend testenv.Backend, shop *shopEndpoint) {
		server := apptest.StartServer(t, backend)
		id := server.CreateProduct(apptest.JSON{"name": "Mug", "price": "9"}).ID
		server.WaitUntilProcessed(id)
		server.MustRunCommand("jobs", "pause", product.PostprocessKind)
		server.PatchProduct(id, apptest.JSON{"price": "10"})
		server.Stop()

		server = apptest.StartServer(t, backend, shop.writePipeline(declareSteps("kept", "removed", "old_name")))
		server.MustRunCommand("jobs", "resume", product.PostprocessKind)
		server.WaitUntilProcessed(id)
		assert.Equal(t, map[string]any{"price": "9"}, shop.getLastCall("kept").Previous, "the save was waiting")
		shop.setHandler(func(call receivedCall, _ http.Header) int {
			if call.Step == "old_name" || call.Step == "order_old_name" {
				return http.StatusInternalServerError
			}
			return http.StatusOK
		})
		server.PatchProduct(id, apptest.JSON{"price": "11"})
		submitJob(server, apptest.JSON{"kind": "order"})
		waitForJob(t, server, product.PostprocessKind, jobs.StateRetrying)
		waitForJob(t, server, "order", jobs.StateRetrying)
		server.Stop()

		server = apptest.StartServer(t, backend, shop.writePipeline(declareSteps("added", "kept", "new_name")))
		assert.Equal(t, "done", server.WaitUntilProcessed(id).Processing.State)
		waitUntilKindIsIdle(t, server, "order")
		for _, step := range []string{"added", "new_name"} {
			assert.Equal(t, map[string]any{"price": "10"}, shop.getLastCall(step).Previous)
			assert.Len(t, shop.listCalls("order_"+step), 1)
		}
		assert.Len(t, shop.listCalls("kept"), 2)
		assert.Len(t, shop.listCalls("order_kept"), 1)
	})
}

func TestRollingDeploySkipsNoStep(t *testing.T) {
	runInParallelOnEachBackend(t, func(t *testing.T, backend testenv.Backend, shop *shopEndpoint) {
		oldServer := apptest.StartServer(t, backend, shop.writePipeline(declareSteps("kept", "old_name")))
		newPipeline := shop.writePipeline(declareSteps("kept", "new_name"))
		// This process runs no job, so the old one reaches the end of each.
		newServer := apptest.StartServer(t, backend, newPipeline, "--workers=0")
		id := oldServer.CreateProduct(apptest.JSON{"name": "Mug"}).ID
		submitJob(oldServer, apptest.JSON{"kind": "order"})
		for _, kind := range []string{product.PostprocessKind, "order"} {
			testenv.WaitUntil(t, "the handover", func() bool {
				return len(oldServer.Log.FindLines("job finished", kind)) > 0
			})
			assert.Contains(t, waitForJob(t, newServer, kind, jobs.StateWaiting).Error, "new_name, which")
		}
		oldServer.Stop()
		apptest.StartWorker(t, backend, newPipeline)
		assert.Equal(t, "done", newServer.WaitUntilProcessed(id).Processing.State)
		waitUntilKindIsIdle(t, newServer, "order")
		for _, step := range []string{"kept", "old_name", "new_name"} {
			assert.Len(t, shop.listCalls(step), 1)
			assert.Len(t, shop.listCalls("order_"+step), 1)
		}
	})
}
