//go:build servers

package e2e_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

func TestServerAndWorkerShareAnS3Bucket(t *testing.T) {
	backend := testenv.NewMySQLBackend(t)
	s3 := testenv.StartS3(t)
	server := apptest.StartServer(t, backend, "--workers", "0", "--storage", s3.URL("shop/images"))
	apptest.StartWorker(t, backend, "--data", t.TempDir(), "--storage", s3.URL("shop/images"))
	require.NotContains(t, server.Log.String(), testenv.S3Secret)

	photo := apptest.GeneratePhoto(1600, 900)
	anonymousClient := server.WithoutToken()
	created := server.CreateProduct(apptest.BuildProductForm("Lamp", photo))
	image := server.WaitUntilProcessed(created.ID).Images[0]
	require.Equal(t, 1200, fetchThumbnailWidth(t, anonymousClient, image.Thumbnails.Large, immutableCacheControl))
	require.Equal(t, 100, fetchThumbnailWidth(t, anonymousClient, image.Thumbnails.Tiny, immutableCacheControl))
	require.Equal(t, photo, server.ExpectStatus(http.StatusOK, http.MethodGet, *image.Original, nil).Body)
	require.Contains(t, server.MustRunCommand("check"), "Images checked: 1.")

	s3.Kill()
	form := apptest.BuildProductForm("Desk", photo)
	server.ExpectStatus(http.StatusServiceUnavailable, http.MethodPost, "/products", form)
	server.ExpectStatus(http.StatusServiceUnavailable, http.MethodGet, image.Thumbnails.Tiny, nil)
	server.CreateProduct(apptest.JSON{"name": "Product without images"})
}
