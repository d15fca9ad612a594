package download

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/images/storage"
	"aftersave/internal/outbound"
	"aftersave/internal/testenv"
)

func generatePNG(t testing.TB) []byte {
	var encoded bytes.Buffer
	require.NoError(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 40, 30))))
	return encoded.Bytes()
}

func newTestDownloader(t *testing.T, options outbound.Options) (downloader *Downloader, storageDirectory string) {
	db, _ := testenv.NewSQLiteBackend(t).Open(t)
	storageDirectory = t.TempDir()
	store, err := storage.Open(t.Context(), storage.Options{Storage: storageDirectory}, "", db)
	require.NoError(t, err)
	guard, err := outbound.New(options)
	require.NoError(t, err)
	return New(store, guard), storageDirectory
}

// startHTTPServer starts a loopback server and returns a URL on it. The requestNumber of handler starts at 1.
func startHTTPServer(
	t *testing.T, handler func(w http.ResponseWriter, r *http.Request, requestNumber int32),
) (sourceURL string, requestCount *atomic.Int32) {
	requestCount = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler(w, r, requestCount.Add(1))
	}))
	t.Cleanup(server.Close)
	return server.URL + "/blue lamp.png?key=s3cret&name=blue lamp", requestCount
}

func downloadURL(downloader *Downloader, sourceURL string) error {
	_, err := downloader.DownloadImage(context.Background(), storage.NewID(), sourceURL)
	return err
}

func requireDownloadError(t *testing.T, err error, message string, isTransient bool) {
	t.Helper()
	var downloadErr *Error
	require.ErrorAs(t, err, &downloadErr)
	require.Equal(t, isTransient, downloadErr.IsTransient)
	require.ErrorContains(t, err, message)
	require.NotContains(t, err.Error(), "s3cret")
}

func requireTransientError(t *testing.T, err error, message string) {
	t.Helper()
	requireDownloadError(t, err, message, true)
}

func respondWithStatus(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func TestDownloadClassifiesFailures(t *testing.T) {
	downloader, _ := newTestDownloader(t, outbound.Options{AllowPrivateURLs: true})
	file := generatePNG(t)
	for message, testCase := range map[string]struct {
		handler     http.HandlerFunc
		isTransient bool
	}{
		"408 Request Timeout":   {respondWithStatus(http.StatusRequestTimeout), true},
		"429 Too Many Requests": {respondWithStatus(http.StatusTooManyRequests), true},
		"502 Bad Gateway":       {respondWithStatus(http.StatusBadGateway), true},
		"EOF":                   {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, true},
		"did not arrive whole": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(len(file)+1))
			_, _ = w.Write(file)
		}, true},
		"404 Not Found": {http.NotFound, false},
		"empty":         {respondWithStatus(http.StatusOK), false},
		"20 redirects":  {http.RedirectHandler("/loop", http.StatusFound).ServeHTTP, false},
		"not a supported image": {func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "<html>Please log in</html>")
		}, false},
		"50 MB": {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "60000000") }, false},
	} {
		t.Run(message, func(t *testing.T) {
			sourceURL, _ := startHTTPServer(t, func(w http.ResponseWriter, r *http.Request, _ int32) {
				testCase.handler(w, r)
			})
			requireDownloadError(t, downloadURL(downloader, sourceURL), message, testCase.isTransient)
		})
	}
}

func TestUnresponsiveHostHasAShorterTimeoutUntilItResponds(t *testing.T) {
	downloader, _ := newTestDownloader(t, outbound.Options{AllowPrivateURLs: true})
	var isResponsive atomic.Bool
	file := generatePNG(t)
	sourceURL, _ := startHTTPServer(t, func(w http.ResponseWriter, r *http.Request, requestNumber int32) {
		if isResponsive.Load() {
			_, _ = w.Write(file)
			return
		}
		if requestNumber%2 == 0 { // This response stalls in its body.
			_, _ = w.Write(file[:20])
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	})
	downloader.idleTimeout = 30 * time.Millisecond
	requireTransientError(t, downloadURL(downloader, sourceURL), "did not answer in time")

	downloader.idleTimeout = time.Hour
	downloader.reducedIdleTimeout = 30 * time.Millisecond
	requireTransientError(t, downloadURL(downloader, sourceURL), "did not answer in time")

	isResponsive.Store(true)
	downloader.reducedIdleTimeout = time.Hour
	require.NoError(t, downloadURL(downloader, sourceURL))
	require.False(t, downloader.unresponsiveHosts.Contains(outbound.ParseHost(sourceURL)))
}

func TestSlowResponseFailsAtTheDeadline(t *testing.T) {
	downloader, _ := newTestDownloader(t, outbound.Options{AllowPrivateURLs: true})
	sourceURL, _ := startHTTPServer(t, func(w http.ResponseWriter, r *http.Request, _ int32) {
		for ; r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			_, _ = w.Write([]byte{0})
			w.(http.Flusher).Flush()
		}
	})
	downloader.totalTimeout = 100 * time.Millisecond
	err := downloadURL(downloader, sourceURL)
	requireTransientError(t, err, "ran out")
}

func TestLoopbackIsBlockedByDefault(t *testing.T) {
	downloader, _ := newTestDownloader(t, outbound.Options{})
	sourceURL, requestCount := startHTTPServer(t, func(http.ResponseWriter, *http.Request, int32) {})
	requireTransientError(t, downloadURL(downloader, sourceURL), "--allow-private-urls")
	require.Zero(t, requestCount.Load())
}

func TestCancellationAndStorageErrorsAreReturnedUnchanged(t *testing.T) {
	downloader, storageDirectory := newTestDownloader(t, outbound.Options{AllowPrivateURLs: true})
	file := generatePNG(t)
	sourceURL, _ := startHTTPServer(t, func(w http.ResponseWriter, _ *http.Request, _ int32) {
		_, _ = w.Write(file)
	})

	cancelledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := downloader.DownloadImage(cancelledCtx, storage.NewID(), sourceURL)
	require.ErrorIs(t, err, context.Canceled)

	require.NoError(t, os.RemoveAll(storageDirectory))
	require.ErrorIs(t, downloadURL(downloader, sourceURL), storage.ErrUnavailable)
}
