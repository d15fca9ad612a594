package e2e_test

import (
	"bytes"
	"image/jpeg"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/images/storage"
	"aftersave/internal/testenv"
	"aftersave/product"
)

func fetchThumbnailWidth(t *testing.T, client *apptest.Client, urlPath, cacheControl string) int {
	t.Helper()
	reply := client.ExpectStatus(http.StatusOK, http.MethodGet, urlPath, nil)
	require.Equal(t, "image/jpeg", reply.Header.Get("Content-Type"))
	require.Equal(t, cacheControl, reply.Header.Get("Cache-Control"))
	require.Empty(t, reply.Header.Values("Vary"))
	config, err := jpeg.DecodeConfig(bytes.NewReader(reply.Body))
	require.NoError(t, err)
	return config.Width
}

// findThumbnailFile returns the path of the file that contains the thumbnail at urlPath.
func findThumbnailFile(t *testing.T, backend testenv.Backend, urlPath string) string {
	parts := strings.Split(urlPath, "/")
	paths, err := filepath.Glob(filepath.Join(backend.DataDirectory, "images", "*", "*", parts[2]+"."+parts[3]))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	return paths[0]
}

const immutableCacheControl = "public, max-age=31536000, immutable"

func TestThumbnailURLsAreServedWhilePendingReadyAndRebuilt(t *testing.T) {
	t.Parallel()
	backend := testenv.NewSQLiteBackend(t)
	server := apptest.StartServer(t, backend, "--workers", "0")
	anonymousClient := server.WithoutToken()
	saved := server.CreateProduct(apptest.BuildProductForm("Lamp", apptest.GeneratePhoto(400, 200)))
	require.Equal(t, 100, fetchThumbnailWidth(t, anonymousClient, saved.Images[0].Thumbnails.Tiny, "no-store"))

	worker := apptest.StartWorker(t, backend)
	urls := server.WaitUntilProcessed(saved.ID).Images[0].Thumbnails
	expectedWidths := map[string]int{urls.Large: 400, urls.Medium: 400, urls.Small: 300, urls.Tiny: 100}
	for urlPath, width := range expectedWidths {
		require.Equal(t, width, fetchThumbnailWidth(t, anonymousClient, urlPath, immutableCacheControl))
	}
	etag := anonymousClient.ExpectStatus(http.StatusOK, http.MethodGet, urls.Tiny, nil).Header.Get("ETag")
	anonymousClient.ExpectStatus(http.StatusNotModified, http.MethodGet, urls.Tiny, nil, "If-None-Match", etag)
	for _, urlPath := range []string{
		strings.Replace(urls.Tiny, "tiny", "huge", 1),
		storage.BuildThumbnailPath(storage.NewID(), "abc", "tiny"),
		"/media/%ff/..%2f/tiny.jpg",
		"/media/x",
	} {
		reply := anonymousClient.ExpectStatus(http.StatusNotFound, http.MethodGet, urlPath, nil)
		require.Equal(t, "no-store", reply.Header.Get("Cache-Control"))
	}

	worker.Stop()
	apptest.StartWorker(t, backend, "--thumbnail-sizes", "320,160,80,40")
	server.MustRunCommand("rebuild", "thumbnails")
	rebuilt := server.WaitUntilProcessed(saved.ID).Images[0].Thumbnails
	require.Equal(t, 40, fetchThumbnailWidth(t, anonymousClient, rebuilt.Tiny, immutableCacheControl))
	require.Equal(t, 100, fetchThumbnailWidth(t, anonymousClient, urls.Tiny, immutableCacheControl))

	// Remove the previous rendition, as the clean-isAvailable job does after a day.
	require.NoError(t, os.Remove(findThumbnailFile(t, backend, urls.Tiny)))
	redirect := anonymousClient.ExpectStatus(http.StatusFound, http.MethodGet, urls.Tiny, nil)
	target, err := (&url.URL{Path: urls.Tiny}).Parse(redirect.Header.Get("Location"))
	require.NoError(t, err)
	require.Equal(t, rebuilt.Tiny, target.Path)
}

func TestOriginalsRequireTheTokenOrASignature(t *testing.T) {
	t.Parallel()
	backend := testenv.NewSQLiteBackend(t)
	server := apptest.StartServer(t, backend)
	photo := apptest.GeneratePhoto(40, 20)
	saved := server.CreateProduct(apptest.BuildProductForm("Lamp", photo))
	image := saved.Images[0]
	anonymousClient := server.WithoutToken()
	reply := server.ExpectStatus(http.StatusOK, http.MethodGet, *image.Original, nil)
	require.Equal(t, photo, reply.Body)
	require.Equal(t, "image/jpeg", reply.Header.Get("Content-Type"))
	require.Contains(t, reply.Header.Get("Cache-Control"), "no-store")
	anonymousClient.ExpectStatus(http.StatusUnauthorized, http.MethodGet, *image.Original, nil)

	db, _ := backend.Open(t)
	store, err := storage.Open(t.Context(), storage.Options{}, backend.DataDirectory, db)
	require.NoError(t, err)
	signedPath := store.SignOriginalPath(image.ID, time.Hour)
	require.Equal(t, photo, anonymousClient.ExpectStatus(http.StatusOK, http.MethodGet, signedPath, nil).Body)
	expiredPath := store.SignOriginalPath(image.ID, -time.Second)
	anonymousClient.ExpectStatus(http.StatusForbidden, http.MethodGet, expiredPath, nil)

	server.ExpectStatus(http.StatusNoContent, http.MethodDelete, apptest.BuildProductPath(saved.ID), nil)
	anonymousClient.ExpectStatus(http.StatusNotFound, http.MethodGet, signedPath, nil)
}

func TestProductIsIndexedWhileItsImageDownloadIsRetried(t *testing.T) {
	t.Parallel()
	var isAvailable atomic.Bool
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !isAvailable.Load() {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = w.Write(apptest.GeneratePhoto(40, 20))
	}))
	defer host.Close()
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t), "--allow-host", "127.0.0.1")
	created := server.CreateProduct(apptest.JSON{"name": "Lantern", "image_urls": []string{host.URL + "/a.jpg"}})
	saved := server.WaitUntilProcessed(created.ID)
	require.Equal(t, "download failed: the host answered 503 Service Unavailable", *saved.Images[0].Error)
	searchReply := server.ExpectStatus(http.StatusOK, http.MethodGet, "/search?q=lantern", nil)
	require.Contains(t, string(searchReply.Body), "Lantern")

	require.Equal(t, product.ImagePending, saved.Images[0].State)
	require.NotNil(t, saved.Images[0].RetryUntil)
	require.Contains(t, server.MustRunCommand("check"), "Images whose download is being retried: 1.")

	isAvailable.Store(true)
	retryPath := apptest.BuildProductPath(saved.ID) + "/images/" + saved.Images[0].ID + "/retry"
	server.WithoutToken().ExpectStatus(http.StatusUnauthorized, http.MethodPost, retryPath, nil)
	invalidPath := apptest.BuildProductPath(saved.ID) + "/images/%ff/retry"
	server.ExpectStatus(http.StatusNotFound, http.MethodPost, invalidPath, nil)
	server.ExpectStatus(http.StatusAccepted, http.MethodPost, retryPath, nil)
	require.Equal(t, product.ImageReady, server.WaitUntilProcessed(saved.ID).Images[0].State)
	require.Equal(t, "Images queued again: 0.\n", server.MustRunCommand("images", "retry"))
}

func TestWorkerWithADifferentStorageDirectoryDoesNotStart(t *testing.T) {
	t.Parallel()
	backend := testenv.NewMySQLBackend(t)
	apptest.StartServer(t, backend)
	output := apptest.RunCommand(t, "", apptest.BuildArguments("work", backend, "--data", t.TempDir())...)
	require.Equal(t, 1, output.Status)
	require.Contains(t, output.Err, "--storage")
	require.Contains(t, output.Err, backend.DataDirectory)
	apptest.StartWorker(t, backend, "--data", t.TempDir(), "--storage", filepath.Join(backend.DataDirectory, "images"))
}
