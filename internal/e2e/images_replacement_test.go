package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
	"aftersave/product"
)

// startPhotoServer responds with failureStatus until isAvailable is set, and then with a photo.
func startPhotoServer(t *testing.T, failureStatus int) (url string, isAvailable *atomic.Bool) {
	isAvailable = new(atomic.Bool)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !isAvailable.Load() {
			w.WriteHeader(failureStatus)
			return
		}
		_, _ = w.Write(apptest.GeneratePhoto(40, 20))
	}))
	t.Cleanup(server.Close)
	return server.URL + "/photo.jpg", isAvailable
}

func TestLateImageReachesWebhooksWithoutASecondMail(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, n notifyFixture) {
		receiver := startEndpoint(t, nil)
		events := []string{"product.published", "product.updated"}
		n.addSubscription(apptest.JSON{"webhook_url": receiver.URL, "events": events})
		n.addSubscription(apptest.JSON{"email": "shopper@example.com"})
		url, isAvailable := startPhotoServer(t, http.StatusServiceUnavailable)
		n.CreateProduct(apptest.JSON{"name": "Mug", "image_urls": []string{url}})
		n.waitForJobs()
		require.Len(t, n.listMail(), 1)
		require.Equal(t, product.ImagePending, receiver.listRequests()[0].Data.Images[0].State)

		isAvailable.Store(true)
		n.MustRunCommand("jobs", "retry", "images.download")
		testenv.WaitUntil(t, "a webhook with the ready image", func() bool {
			return slices.ContainsFunc(receiver.listRequests(), func(received recordedRequest) bool {
				return received.Type == "product.updated" && received.Data.Images[0].State == product.ImageReady
			})
		})
		n.waitForJobs()
		require.Len(t, n.listMail(), 1)
	})
}

func TestFailedReplacementSurvivesRoundTripsAndIsRetriedByAnImport(t *testing.T) {
	t.Parallel()
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t), "--allow-private-urls")
	id := server.CreateProduct(apptest.BuildProductForm("Mug", apptest.GeneratePhoto(30, 30))).ID
	photo := server.WaitUntilProcessed(id).Images[0]
	url, isAvailable := startPhotoServer(t, http.StatusNotFound)
	server.PatchProduct(id, apptest.JSON{"image_urls": []string{url}})
	productView := server.WaitUntilProcessed(id)
	require.Equal(t, product.ImageFailed, productView.Images[1].State)
	publicView := apptest.GetJSON[view.PublicProduct](server.WithoutToken(), apptest.BuildProductPath(id))
	require.Equal(t, []view.PublicImage{photo.PublicImage}, publicView.Images)
	require.Contains(t, server.MustRunCommand("check"), "No drift")

	resaved := server.PatchProduct(id, productView)
	require.Equal(t, productView.Version, resaved.Version)
	require.Equal(t, productView.Images, resaved.Images)

	exportPath := filepath.Join(t.TempDir(), "export.csv")
	require.NoError(t, os.WriteFile(exportPath, []byte(server.MustRunCommand("export")), 0o600))
	isAvailable.Store(true)
	server.MustRunCommand("import", exportPath)
	images := server.WaitUntilProcessed(id).Images
	require.Len(t, images, 1)
	require.Equal(t, productView.Images[1].ID, images[0].ID)
	require.Equal(t, product.ImageReady, images[0].State)
}
