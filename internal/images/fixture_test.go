package images

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/internal/images/imagedir"
	"aftersave/internal/images/storage"
	"aftersave/internal/images/thumbnail"
	"aftersave/internal/outbound"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/latency"
	"aftersave/product"
)

// fixture is one process whose post-processing job runs the thumbnails step and then sends the product to
// notifiedProducts.
type fixture struct {
	*Processor
	t                testing.TB
	storageDirectory string
	notifiedProducts chan product.Product
}

func newFixture(t testing.TB, backend testenv.Backend, options thumbnail.Options) *fixture {
	db, redis := backend.Open(t)
	store, err := storage.Open(t.Context(), storage.Options{}, backend.DataDirectory, db)
	require.NoError(t, err)
	guard, err := outbound.New(outbound.Options{AllowPrivateURLs: true})
	require.NoError(t, err)
	queue := jobs.New(db, redis, latency.NewRecorder(zap.NewNop(), time.Minute), zap.NewNop())
	catalog := product.NewCatalog(db, redis, queue, view.NewAdapter(guard))
	t.Cleanup(catalog.Close)
	f := &fixture{
		Processor:        New(db, queue, catalog, store, thumbnail.New(options), guard, imagedir.Directory{}),
		t:                t,
		storageDirectory: filepath.Join(backend.DataDirectory, "images", db.Identity()),
		notifiedProducts: make(chan product.Product, 100),
	}
	f.earliestCleanUp = time.Time{}
	require.NoError(t, queue.RegisterKinds(f.listKinds()...))
	return f
}

// listKinds returns the job kinds that these tests run. Their post-processing has no indexing step.
func (f *fixture) listKinds() []jobs.Kind {
	type step = jobs.Step[*product.Product]
	sendProduct := func(_ context.Context, _ *jobs.Job, p *product.Product) error {
		f.notifiedProducts <- *p
		return nil
	}
	plan := jobs.NewPlan(f.catalog.LoadForJob,
		step{Name: "download", Run: f.DownloadImages, Resource: jobs.ResourceDownload},
		step{Name: "thumbnails", Run: f.GenerateThumbnails, Resource: jobs.ResourceCPU},
		step{Name: "notify", Run: sendProduct},
	)
	retryPlan := jobs.NewPlan(f.catalog.LoadForJob,
		step{Name: "download", Run: f.RetryDownloads, Resource: jobs.ResourceDownload},
	)
	rebuildPlan := jobs.NewPlan(f.catalog.LoadForJob,
		step{Name: "download", Run: f.DownloadForRebuild, Resource: jobs.ResourceDownload},
		step{Name: "thumbnails", Run: f.RebuildThumbnails, Resource: jobs.ResourceCPU},
	)
	return []jobs.Kind{
		{Name: product.PostprocessKind, Plan: plan},
		{Name: DownloadKind, Plan: retryPlan},
		{Name: RebuildKind, Resource: jobs.ResourceCPU, Plan: rebuildPlan},
		{
			Name: CleanUpKind, Resource: jobs.ResourceMaintenance, RetryPolicy: jobs.RetryBestEffort,
			Interval: CleanUpInterval, Plan: jobs.NewSingleStepPlan("clean_up", f.CleanUpStorage),
		},
		{
			Name: PresenceKind, Resource: jobs.ResourceMaintenance, RetryPolicy: jobs.RetryBestEffort,
			Interval: storage.PresenceInterval, Plan: jobs.NewSingleStepPlan("renew", f.RenewPresence),
		},
	}
}

// runWithFixtures runs test with a new fixture for each database backend.
func runWithFixtures(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		test(t, newFixture(t, backend, testenv.BuildDefaults[thumbnail.Options]()))
	})
}

// runJobsUntil runs workers until condition returns true.
func (f *fixture) runJobsUntil(description string, condition func(jobs.Stats) bool) {
	limits := map[jobs.Resource]jobs.Limit{
		jobs.ResourceCPU: {Slots: 2}, jobs.ResourceDownload: {Slots: 4}, jobs.ResourceMaintenance: {Slots: 1},
	}
	workers, err := f.queue.StartWorkers(f.t.Context(), jobs.WorkerConfig{Limits: limits})
	require.NoError(f.t, err)
	defer workers.Stop(f.t.Context())
	testenv.WaitUntil(f.t, description, func() bool {
		stats, err := f.queue.ReadStats(f.t.Context())
		require.NoError(f.t, err)
		return condition(stats)
	})
}

func (f *fixture) drainQueue() {
	f.runJobsUntil("an empty queue", func(stats jobs.Stats) bool { return stats.Pending == 0 })
}

func (f *fixture) createProduct(files [][]byte, sourceURLs ...string) product.Product {
	change := product.Change{
		Input: product.Input{Name: product.NewField("Lamp"), ImageURLs: product.NewField(sourceURLs)},
	}
	for _, file := range files {
		upload, err := f.store.PutOriginal(f.t.Context(), bytes.NewReader(file))
		require.NoError(f.t, err)
		stored := product.Upload{ID: upload.ID, MIME: upload.MIME, Digest: upload.Digest}
		change.Uploads = append(change.Uploads, stored)
	}
	return f.saveChange(change)
}

func (f *fixture) saveChange(change product.Change) product.Product {
	result, err := f.catalog.Save(f.t.Context(), change)
	require.NoError(f.t, err)
	return result.Product
}

// createProcessedProduct saves a product with one upload, and returns it once the image is ready.
func (f *fixture) createProcessedProduct() product.Product {
	p := f.createProduct([][]byte{generatePNG(f.t)})
	f.drainQueue()
	p.Images = f.loadImages(p)
	require.Equal(f.t, product.ImageReady, p.Images[0].State)
	return p
}

func (f *fixture) loadImages(p product.Product) []product.Image {
	products, err := f.catalog.LoadProducts(f.t.Context(), []int64{p.ID})
	require.NoError(f.t, err)
	return products[0].Images
}

func (f *fixture) buildOriginalPath(image product.Image) string {
	return filepath.Join(f.storageDirectory, image.ID[:1], image.ID)
}

func (f *fixture) buildThumbnailsPath(image product.Image) string {
	return f.buildOriginalPath(image) + "." + image.Rendition
}

// listFiles returns the paths of the files in all shards.
func (f *fixture) listFiles() (paths []string) {
	require.NoError(f.t, filepath.WalkDir(f.storageDirectory, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && len(filepath.Base(filepath.Dir(path))) == 1 {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// backdateFiles makes every stored file and tombstone two days old.
func (f *fixture) backdateFiles() {
	f.executeSQL("UPDATE aftersave_image_tombstones SET deleted_at = ?", int64(f.db.Now().Add(-48*time.Hour)))
	for _, path := range f.listFiles() {
		require.NoError(f.t, os.Chtimes(path, time.Time{}, time.Now().Add(-48*time.Hour)))
	}
}

func (f *fixture) executeSQL(query string, args ...any) {
	require.NoError(f.t, f.db.Write(f.t.Context(), func(tx *database.Tx) error {
		_, err := tx.ExecContext(context.Background(), query, args...)
		return err
	}))
}

func (f *fixture) insertImageRows(rows database.Rows) {
	const into = "aftersave_images (id, product_id, position, state, error, source_url, mime, rendition)"
	require.NoError(f.t, f.db.Write(f.t.Context(), func(tx *database.Tx) error {
		return tx.Insert(f.t.Context(), into, rows)
	}))
}

func listStates(images []product.Image) (states []product.ImageState) {
	for _, image := range images {
		states = append(states, image.State)
	}
	return states
}

func generatePNG(t testing.TB) []byte {
	var encoded bytes.Buffer
	require.NoError(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 40, 30))))
	return encoded.Bytes()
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
	return server.URL + "/blue lamp.png?name=blue lamp", requestCount
}
