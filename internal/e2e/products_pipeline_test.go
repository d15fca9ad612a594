package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/jpeg"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/product"
)

// The server runs no jobs, so all post-processing is done by a worker process that starts after the response.
func TestWorkerRunsAllPostprocessingSteps(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		type webhook struct {
			Type string
			Data view.Product
		}
		received := make(chan webhook, 10)
		receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var payload webhook
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&payload))
			received <- payload
		}))
		defer receiver.Close()
		server := apptest.StartServer(t, backend, "--workers=0", "--allow-private-urls")
		server.ExpectStatus(201, "POST", "/subscriptions", apptest.JSON{"webhook_url": receiver.URL})

		photo := apptest.GeneratePhoto(1500, 300)
		form := apptest.BuildProductForm("Walnut shelf", photo, photo[:len(photo)/2])
		saved := server.CreateProduct(form, "X-Request-Id", "request-7", "Prefer", "wait=0")
		assert.Equal(t, "queued", saved.Processing.State)
		anonymous := server.WithoutToken()
		placeholder := anonymous.ExpectStatus(200, "GET", saved.Images[0].Thumbnails.Tiny, nil)
		assert.Equal(t, "no-store", placeholder.Header.Get("Cache-Control"))
		assert.Empty(t, apptest.GetJSON[api.Page[view.Product]](server.Client, "/search?q=walnut").Items)

		worker := apptest.StartWorker(t, backend, "--allow-private-urls")
		worker.ExpectStatus(404, "GET", "/products", nil)
		processed := server.WaitUntilProcessed(saved.ID)
		links := processed.Images[0].Thumbnails
		expectedWidths := map[string]int{links.Large: 1200, links.Medium: 600, links.Small: 300, links.Tiny: 100}
		for link, width := range expectedWidths {
			response := anonymous.ExpectStatus(200, "GET", link, nil)
			thumbnail, err := jpeg.DecodeConfig(bytes.NewReader(response.Body))
			require.NoError(t, err)
			assert.Equal(t, []int{width, width / 5}, []int{thumbnail.Width, thumbnail.Height})
		}
		assert.Equal(t, product.ImageFailed, processed.Images[1].State, "a corrupt image does not fail the job")
		searchPage := apptest.GetJSON[api.Page[view.Product]](server.Client, "/search?q=walnut")
		assert.Equal(t, links, searchPage.Items[0].Images[0].Thumbnails)
		payload := <-received
		assert.Equal(t, "product.published", payload.Type)
		assert.Equal(t, server.URL+links.Large, payload.Data.Images[0].Thumbnails.Large)

		worker.Stop()
		started := worker.Log.FindLines("job started", product.PostprocessKind)
		finished := worker.Log.FindLines("job finished", product.PostprocessKind)
		require.Len(t, started, 1)
		require.Len(t, finished, 1)
		assert.Positive(t, started[0]["delay_ms"])
		assert.Subset(t, finished[0], apptest.Line{
			"product_id": float64(saved.ID),
			"request_id": "request-7",
			"source":     "save",
			"attempt":    1.0,
			"outcome":    "done",
		})
		for i, step := range []string{"thumbnails", "index", "notify"} {
			assert.Equal(t, step, processed.Processing.Steps[i].Name)
			assert.Contains(t, finished[0], step+"_ms")
		}
		assert.NotContains(t, server.Log.String()+worker.Log.String(), apptest.Token)
	})
}

func TestSaveBurstIsDeduplicatedIntoFewExactRecounts(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		server := apptest.StartServer(t, backend)
		server.MustRunCommand("jobs", "pause", product.PostprocessKind)
		const saveCount = 200
		var clients sync.WaitGroup
		for i := range saveCount - 3 {
			clients.Go(func() {
				body := apptest.JSON{"name": "Sock", "category": fmt.Sprint("Wear > Line ", i%2)}
				response, err := server.SendRequest("POST", "/products", body)
				assert.True(t, err == nil && response.Status == 201, "%v %s", err, response.Body)
			})
		}
		clients.Wait()
		waitForCounts := func(expected string) {
			t.Helper()
			testenv.WaitUntil(t, "the counts "+expected, func() bool {
				var actual []string
				page := apptest.GetJSON[api.Page[product.Category]](server.Client, "/categories")
				for _, category := range page.Items {
					actual = append(actual, fmt.Sprintf("%s %d/%d", category.Path, category.Direct, category.Total))
				}
				return strings.Join(actual, ", ") == expected
			})
		}
		var ids []int64
		for range 3 {
			ids = append(ids, server.CreateProduct(apptest.JSON{"name": "Hat", "category": "Wear"}).ID)
		}
		waitForCounts("Wear 3/200, Wear > Line 0 99/99, Wear > Line 1 98/98")
		assert.Less(t, len(server.Log.FindLines("job started", product.RecountKind)), saveCount/10)

		server.PatchProduct(ids[0], apptest.JSON{"category": "Home"})
		server.PatchProduct(ids[1], apptest.JSON{"status": "draft"})
		server.ExpectStatus(204, "DELETE", apptest.BuildProductPath(ids[2]), nil)
		waitForCounts("Home 1/1, Wear 0/197, Wear > Line 0 99/99, Wear > Line 1 98/98")

		listOutput := server.MustRunCommand("jobs", "list", "--kind", product.PostprocessKind, "--limit", "3")
		assert.Equal(t, 4, strings.Count(listOutput, "\n"))
		assert.Contains(t, server.MustRunCommand("jobs", "cancel", "--kind", product.PostprocessKind), ": 200.")
		jobPage := apptest.GetJSON[api.Page[jobs.Info]](server.Client, "/jobs?kind="+product.PostprocessKind)
		assert.Empty(t, jobPage.Items)
		assert.Contains(t, server.RunCommand("jobs", "retry", "mail").Err, "notify.deliver")
		assert.Contains(t, server.MustRunCommand("rebuild", "counts"), "Rebuilt counts")
	})
}
