package images

import (
	"bytes"
	"image/jpeg"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/images/thumbnail"
	"aftersave/internal/testenv"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	pending = product.ImagePending
	ready   = product.ImageReady
	failed  = product.ImageFailed
)

func (f *fixture) readLargeWidth(image product.Image) int {
	file, err := f.store.ReadThumbnail(f.t.Context(), image.ID, image.Rendition, 0)
	require.NoError(f.t, err)
	config, err := jpeg.DecodeConfig(bytes.NewReader(file))
	require.NoError(f.t, err)
	return config.Width
}

func TestInvalidImageDoesNotBlockOtherImagesOrLaterSteps(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		file := generatePNG(t)
		validURL, _ := startHTTPServer(t, func(w http.ResponseWriter, _ *http.Request, _ int32) {
			_, _ = w.Write(file)
		})
		missingURL, _ := startHTTPServer(t, func(w http.ResponseWriter, r *http.Request, _ int32) {
			http.NotFound(w, r)
		})
		p := f.createProduct([][]byte{file[:45], file}, validURL, missingURL)
		f.drainQueue()

		images := f.loadImages(p)
		require.Equal(t, []product.ImageState{failed, ready, ready, failed}, listStates(images))
		require.NotEmpty(t, images[0].Error)
		require.Equal(t, "download failed: the host answered 404 Not Found", images[3].Error)
		require.Equal(t, "image/png", images[2].MIME)
		require.Equal(t, 40, f.readLargeWidth(images[2]))
		require.Equal(t, images, (<-f.notifiedProducts).Images)

		f.saveChange(product.Change{
			Op:     product.Patch,
			Target: product.Target{ID: p.ID},
			Input:  product.Input{Name: product.NewField("Desk lamp")},
		})
		files := f.listFiles()
		f.drainQueue()
		require.Equal(t, images, f.loadImages(p), "an edit reprocesses no image")
		require.Equal(t, files, f.listFiles())
	})
}

func TestAFailedDownloadCanBeRetried(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		file := generatePNG(t)
		sourceURL, _ := startHTTPServer(t, func(w http.ResponseWriter, _ *http.Request, requestNumber int32) {
			if requestNumber == 1 {
				_, _ = w.Write(file[:45])
			} else {
				_, _ = w.Write(file)
			}
		})
		p := f.createProduct(nil, sourceURL)
		f.drainQueue()
		require.Equal(t, failed, f.loadImages(p)[0].State)

		id := p.Images[0].ID
		require.ErrorIs(t, f.RetryImage(t.Context(), p.ID+1, id), product.ErrImageNotFound)
		require.NoError(t, f.RetryImage(t.Context(), p.ID, id))
		require.Equal(t, pending, f.loadImages(p)[0].State)
		f.drainQueue()
		require.NoError(t, f.RetryImage(t.Context(), p.ID, id))
		require.Equal(t, ready, f.loadImages(p)[0].State)
		require.Empty(t, f.loadImages(p)[0].Error)
	})
}

func TestAllFailedImagesCanBeRetried(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		file := generatePNG(t)
		sourceURL, _ := startHTTPServer(t, func(w http.ResponseWriter, _ *http.Request, requestNumber int32) {
			if requestNumber > 2 {
				_, _ = w.Write(file)
			}
		})
		p := f.createProduct([][]byte{file}, sourceURL+"1", sourceURL+"2")
		f.drainQueue()
		before := f.loadImages(p)
		require.Equal(t, []product.ImageState{ready, failed, failed}, listStates(before))

		count, err := f.RetryAllImages(t.Context())
		require.NoError(t, err)
		require.Equal(t, 2, count)
		f.drainQueue()
		require.Equal(t, []product.ImageState{ready, ready, ready}, listStates(f.loadImages(p)))
		require.Equal(t, before[0], f.loadImages(p)[0])
	})
}

func TestStorageOutageRetriesTheJobAndKeepsImagesPending(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		p := f.createProduct([][]byte{generatePNG(t)})
		require.NoError(t, os.Rename(f.storageDirectory, f.storageDirectory+".away"))
		f.runJobsUntil("a retry", func(jobs.Stats) bool {
			statuses, err := f.queue.ReadStatuses(t.Context(), product.PostprocessKind, []int64{p.ID})
			return err == nil && statuses[p.ID].State == jobs.StateRetrying
		})
		require.Equal(t, pending, f.loadImages(p)[0].State)
		require.Empty(t, f.notifiedProducts)

		require.NoError(t, os.Rename(f.storageDirectory+".away", f.storageDirectory))
		f.executeSQL("UPDATE aftersave_jobs SET due_at = 1")
		f.drainQueue()
		require.Equal(t, ready, f.loadImages(p)[0].State)
	})
}

func TestOnlyTheImageThatCrashesTheWorkerFails(t *testing.T) {
	runWithFixtures(t, func(t *testing.T, f *fixture) {
		file := generatePNG(t)
		p := f.createProduct([][]byte{file, file, file})
		// Simulate the state after four crashes, the last two during the decode of the second image.
		// The third image has one unfinished decode, which is below the limit.
		f.executeSQL("UPDATE aftersave_jobs SET crashes = ?, lease = 1 WHERE kind = ?",
			jobs.MaxCrashCount-2, product.PostprocessKind)
		f.executeSQL("INSERT INTO aftersave_image_decodes VALUES (?, ?), (?, 1)",
			p.Images[1].ID, maxUnfinishedDecodes, p.Images[2].ID)
		f.drainQueue()

		require.Equal(t, []product.ImageState{ready, failed, ready}, listStates((<-f.notifiedProducts).Images))
		require.Contains(t, f.loadImages(p)[1].Error, "crashed the worker")
		var decodeRowCount int
		require.NoError(t, f.db.Get(&decodeRowCount, "SELECT COUNT(*) FROM aftersave_image_decodes"))
		require.Zero(t, decodeRowCount)
	})
}

func TestRebuildSendsNoNotificationAndKeepsExistingThumbnails(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		before := newFixture(t, backend, testenv.BuildDefaults[thumbnail.Options]())
		p := before.createProcessedProduct()
		missingOriginal := before.createProcessedProduct()
		before.createProduct(nil)
		before.drainQueue()
		require.NoError(t, os.Remove(before.buildOriginalPath(missingOriginal.Images[0])))

		options := testenv.BuildDefaults[thumbnail.Options]()
		options.Sizes = []int{32, 24, 16, 8}
		f := newFixture(t, backend, options)
		productCount, err := f.EnqueueAllRebuilds(t.Context())
		require.NoError(t, err)
		require.Equal(t, 2, productCount)
		require.Equal(t, p.Images, f.loadImages(p))
		f.drainQueue()

		require.Equal(t, 32, f.readLargeWidth(f.loadImages(p)[0]))
		require.Equal(t, 40, f.readLargeWidth(p.Images[0]), "the previous rendition is unchanged")
		require.Equal(t, missingOriginal.Images, f.loadImages(missingOriginal), "thumbnails without an original remain")
		require.Empty(t, f.notifiedProducts)
	})
}
