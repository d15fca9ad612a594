package faults

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

func TestStorageUnreachable(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewSQLiteBackend(t))
	f.startServer()
	mounted := filepath.Join(f.backend.DataDirectory, "images")
	disable := func() error { return os.Rename(mounted, mounted+".away") }
	restore := func() error { return os.Rename(mounted+".away", mounted) }
	f.runStorageOutage(disable, restore)
}

// runStorageOutage makes storage unavailable to one job with an image URL and one with an uploaded image.
func (f *fixture) runStorageOutage(injectLoss, restore func() error) {
	server := f.server.Load()
	f.runUnderLoad(func(*workload) {
		server.MustRunCommand("jobs", "pause", "product.postprocess")
		uploaded := f.generateName()
		linked := f.generateName()
		ids := []int64{
			f.createProduct(apptest.BuildProductForm(uploaded, f.photo)),
			f.createProduct(buildProductBody(linked, f.addImageURL(func() {}))),
		}
		require.NoError(f.t, injectLoss())
		server.MustRunCommand("jobs", "resume", "product.postprocess")

		rejection := server.ExpectStatus(http.StatusServiceUnavailable, http.MethodPost, "/products",
			apptest.BuildProductForm(f.generateName(), f.photo))
		require.Contains(f.t, string(rejection.Body), "image storage is full or unreachable")
		for _, id := range ids {
			require.NotContains(f.t, server.waitForOutcome(id, "retry"), "index_ms", "a later step ran")
		}
		plain := f.generateName()
		f.createProduct(buildProductBody(plain))
		f.waitForWebhooks(plain, 1)
		require.Empty(f.t, append(f.findWebhooks(uploaded), f.findWebhooks(linked)...))

		require.NoError(f.t, restore())
		for _, id := range ids {
			require.Contains(f.t, server.waitForOutcome(id, "done"), "thumbnails_ms")
		}
	})
}
