package images

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/images/storage"
	"aftersave/internal/images/thumbnail"
	"aftersave/internal/testenv"
	"aftersave/product"
)

// BenchmarkAuditShard audits one shard of a catalogue with a million images.
func BenchmarkAuditShard(b *testing.B) {
	testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
		f := newFixture(b, backend, testenv.BuildDefaults[thumbnail.Options]())
		template := f.createProcessedProduct().Images[0]
		rows := make(database.Rows, 1_000_000/len(storage.Shards))
		for i := range rows {
			image := product.Image{ID: "a" + storage.NewID()[1:], Rendition: template.Rendition}
			rows[i] = []any{image.ID, i + 2, 0, string(ready), "", "", "", image.Rendition}
			require.NoError(b, os.Link(f.buildOriginalPath(template), f.buildOriginalPath(image)))
			require.NoError(b, os.Link(f.buildThumbnailsPath(template), f.buildThumbnailsPath(image)))
		}
		f.insertImageRows(rows)
		b.ReportAllocs()
		for b.Loop() {
			result, err := f.AuditShard(b.Context(), 'a')
			require.NoError(b, err)
			require.GreaterOrEqual(b, result.ImageCount, len(rows))
			require.Empty(b, result.Drift)
		}
	})
}
