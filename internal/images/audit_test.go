package images

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/images/storage"
	"aftersave/internal/images/thumbnail"
	"aftersave/internal/testenv"
	"aftersave/product"
)

func (f *fixture) auditAllShards() map[int64]DriftType {
	driftTypes := map[int64]DriftType{}
	for _, shard := range []byte(storage.Shards) {
		result, err := f.AuditShard(f.t.Context(), shard)
		require.NoError(f.t, err)
		for _, drift := range result.Drift {
			driftTypes[drift.ProductID] = drift.Type
		}
	}
	return driftTypes
}

func TestAuditReportsEachDriftTypeAndRebuildRepairsIt(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		options := testenv.BuildDefaults[thumbnail.Options]()
		options.Quality = 50
		outdated := newFixture(t, backend, options).createProcessedProduct()

		f := newFixture(t, backend, testenv.BuildDefaults[thumbnail.Options]())
		f.createProduct([][]byte{generatePNG(t), generatePNG(t)[:45]})
		missingThumbnails := f.createProcessedProduct()
		truncated := f.createProcessedProduct()
		missingOriginal := f.createProcessedProduct()
		missingBoth := f.createProcessedProduct()
		require.NoError(t, os.Remove(f.buildThumbnailsPath(missingThumbnails.Images[0])))
		require.NoError(t, os.Truncate(f.buildThumbnailsPath(truncated.Images[0]), 500))
		require.NoError(t, os.Remove(f.buildOriginalPath(missingOriginal.Images[0])))
		require.NoError(t, os.Remove(f.buildOriginalPath(missingBoth.Images[0])))
		require.NoError(t, os.Remove(f.buildThumbnailsPath(missingBoth.Images[0])))
		cancelled := f.createProduct([][]byte{generatePNG(t)})
		_, err := f.queue.CancelKind(t.Context(), product.PostprocessKind)
		require.NoError(t, err)
		f.createProduct([][]byte{generatePNG(t)}) // This image has a pending job, so it is not drift.

		require.Equal(t, map[int64]DriftType{
			outdated.ID:          DriftOutdatedThumbnails,
			missingThumbnails.ID: DriftMissingThumbnails,
			truncated.ID:         DriftMissingThumbnails,
			missingOriginal.ID:   DriftMissingOriginal,
			missingBoth.ID:       DriftMissingThumbnails,
			cancelled.ID:         DriftMissingJob,
		}, f.auditAllShards())

		productIDs := []int64{
			outdated.ID, missingThumbnails.ID, truncated.ID, missingOriginal.ID, missingBoth.ID, cancelled.ID,
		}
		require.NoError(t, f.EnqueueRebuilds(t.Context(), productIDs))
		require.Empty(t, f.auditAllShards(), "every image has a pending job")
		f.drainQueue()
		require.Equal(t, map[int64]DriftType{missingOriginal.ID: DriftMissingOriginal}, f.auditAllShards())
		require.Contains(t, f.loadImages(missingBoth)[0].Error, "upload it again")
	})
}
