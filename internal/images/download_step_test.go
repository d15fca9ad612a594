package images

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/images/download"
	"aftersave/internal/outbound"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/product"
)

// imageServer is a loopback server that responds with status, and with a PNG if that is 200.
type imageServer struct {
	url          string
	status       atomic.Int32
	requestCount *atomic.Int32
}

func startImageServer(t *testing.T, status int32, retryAfter string) *imageServer {
	server := &imageServer{}
	server.status.Store(status)
	file := generatePNG(t)
	server.url, server.requestCount = startHTTPServer(t, func(w http.ResponseWriter, _ *http.Request, _ int32) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(int(server.status.Load()))
		_, _ = w.Write(file)
	})
	return server
}

func (f *fixture) listDownloadJobs() []jobs.Info {
	infos, err := f.queue.ListJobs(f.t.Context(), jobs.Filter{Kind: DownloadKind, Limit: 10})
	require.NoError(f.t, err)
	return infos
}

// runUntilRetryScheduled runs jobs until only an idle download job is left, with at least attemptCount attempts.
func (f *fixture) runUntilRetryScheduled(attemptCount int) jobs.Info {
	f.runJobsUntil("a scheduled retry", func(jobs.Stats) bool {
		infos := f.listDownloadJobs()
		pending, err := f.queue.ListJobs(f.t.Context(), jobs.Filter{Kind: product.PostprocessKind, Limit: 1})
		require.NoError(f.t, err)
		if len(pending) > 0 || len(infos) != 1 {
			return false
		}
		return infos[0].State != jobs.StateRunning && infos[0].Attempt >= attemptCount
	})
	return f.listDownloadJobs()[0]
}

func (f *fixture) makeDownloadJobsDue() {
	f.executeSQL("UPDATE aftersave_jobs SET due_at = 1 WHERE kind = ?", DownloadKind)
}

func TestTransientFailureIsRetriedAfterTheLaterSteps(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		server := startImageServer(t, http.StatusServiceUnavailable, "")
		p := f.createProduct([][]byte{generatePNG(t)}, server.url)
		f.runUntilRetryScheduled(0)
		notified := <-f.notifiedProducts
		require.Equal(t, []product.ImageState{ready, pending}, listStates(notified.Images))
		require.Equal(t, "download failed: the host answered 503 Service Unavailable", notified.Images[1].Error)
		require.Empty(t, f.auditAllShards())

		f.makeDownloadJobsDue()
		require.Equal(t, notified.Images[1].Error, f.runUntilRetryScheduled(1).Error)
		require.Equal(t, notified.Images, f.loadImages(p), "a retry does not extend RetryUntil")
		require.Empty(t, f.notifiedProducts)

		server.status.Store(http.StatusOK)
		f.makeDownloadJobsDue()
		f.drainQueue()
		notified = <-f.notifiedProducts
		require.Equal(t, []product.ImageState{ready, ready}, listStates(notified.Images))
		require.Empty(t, notified.Images[1].Error)
		require.Equal(t, p.Version, notified.Version)
	})
}

func TestRetryAfterIsHonouredUntilTheRetryPeriodEnds(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		server := startImageServer(t, http.StatusTooManyRequests, "7200")
		p := f.createProduct(nil, server.url)
		require.InDelta(t, 2*time.Hour, f.runUntilRetryScheduled(0).DueAt.Sub(f.db.Now()), float64(time.Minute))
		require.InDelta(t, retryPeriod, f.loadImages(p)[0].RetryUntil.Sub(f.db.Now()), float64(time.Minute))

		// Neither an import nor an early run of the job contacts the host.
		f.saveChange(product.Change{
			Op:     product.Patch,
			Target: product.Target{ID: p.ID},
			Bulk:   true,
			Input: product.Input{
				Name:      product.NewField("Desk lamp"),
				ImageURLs: product.NewField([]string{server.url}),
			},
		})
		f.makeDownloadJobsDue()
		require.InDelta(t, 2*time.Hour, f.runUntilRetryScheduled(1).DueAt.Sub(f.db.Now()), float64(time.Minute))
		require.EqualValues(t, 1, server.requestCount.Load())

		f.executeSQL("UPDATE aftersave_images SET retry_after = 1, retry_until = 1")
		f.makeDownloadJobsDue()
		f.drainQueue()
		require.Equal(t, failed, f.loadImages(p)[0].State)
		require.Contains(t, f.loadImages(p)[0].Error, "429")
	})
}

func TestURLBlockedByOneProcessIsDownloadedByAnother(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		permissiveDownloader := f.downloader
		strictGuard, err := outbound.New(outbound.Options{})
		require.NoError(t, err)
		f.downloader = download.New(f.store, strictGuard)
		p := f.createProduct(nil, startImageServer(t, http.StatusOK, "").url)
		f.runUntilRetryScheduled(0)
		require.Contains(t, f.loadImages(p)[0].Error, "--allow-host")

		f.downloader = permissiveDownloader
		f.makeDownloadJobsDue()
		f.drainQueue()
		require.Equal(t, ready, f.loadImages(p)[0].State)
	})
}

func TestAuditReportsARetryingImageWithoutAJob(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		p := f.createProduct(nil, startImageServer(t, http.StatusBadGateway, "3600").url)
		f.runUntilRetryScheduled(0)
		_, err := f.queue.CancelKind(t.Context(), DownloadKind)
		require.NoError(t, err)
		require.Equal(t, map[int64]DriftType{p.ID: DriftMissingJob}, f.auditAllShards())

		require.NoError(t, f.EnqueueRebuilds(t.Context(), []int64{p.ID}))
		f.runUntilRetryScheduled(0)
		require.Empty(t, f.auditAllShards())
	})
}

func TestReadyImageRemainsUntilItsReplacementIsReady(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		p := f.createProcessedProduct()
		<-f.notifiedProducts
		server := startImageServer(t, http.StatusNotFound, "")
		replacement := product.Change{Op: product.Patch, Target: product.Target{ID: p.ID},
			Input: product.Input{ImageURLs: product.NewField([]string{server.url})}}
		f.saveChange(replacement)
		f.drainQueue()
		notified := <-f.notifiedProducts
		require.Equal(t, []product.ImageState{ready, failed}, listStates(notified.Images))
		require.Equal(t, view.NewPublicProduct(&p).Images, view.NewPublicProduct(&notified).Images)
		require.Equal(t, &notified.Images[1].ID, view.NewProduct(&notified).Images[0].ReplacedBy)

		f.backdateFiles()
		f.runCleanUp()
		require.Equal(t, 40, f.readLargeWidth(p.Images[0]))
		require.Empty(t, f.auditAllShards())

		server.status.Store(http.StatusOK)
		require.Equal(t, notified.Version, f.saveChange(replacement).Version, "only an import retries the URL")
		replacement.Bulk = true
		f.saveChange(replacement)
		f.drainQueue()
		images := f.loadImages(p)
		require.Equal(t, []product.ImageState{ready}, listStates(images))
		require.Equal(t, notified.Images[1].ID, images[0].ID)
		require.Equal(t, images, (<-f.notifiedProducts).Images)
	})
}

func TestImageAddedAfterAReplacementIsLast(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		sourceURL := startImageServer(t, http.StatusOK, "").url
		p := f.createProduct(nil, sourceURL+"1", sourceURL+"2")
		f.drainQueue()
		change := product.Change{Op: product.Patch, Target: product.Target{ID: p.ID}}
		change.Input.ImageURLs = product.NewField([]string{sourceURL + "3", sourceURL + "4"})
		f.saveChange(change)
		f.drainQueue()
		change.AddImages = true
		change.Input.ImageURLs = product.NewField([]string{sourceURL + "5"})
		require.Equal(t, f.saveChange(change).Images, f.loadImages(p))
	})
}
