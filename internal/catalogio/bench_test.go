package catalogio

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/catalogio/catalogiotest"
)

// BenchmarkReadFile measures parsing and normalization, which use no database.
func BenchmarkReadFile(b *testing.B) {
	const productCount = 50_000
	for _, layout := range catalogiotest.ListLayouts() {
		b.Run(layout, func(b *testing.B) {
			source, err := os.Open(catalogiotest.GenerateFile(b, layout, productCount))
			require.NoError(b, err)
			defer source.Close()
			info, err := source.Stat()
			require.NoError(b, err)
			for b.Loop() {
				f, err := readFile(b.Context(), source, info.Size(), Request{}, time.Now())
				require.NoError(b, err)
				acceptedCount := 0
				require.NoError(b, f.emitProducts(func(r *row) { r.buildInput() }, func(r *row) error {
					if !r.isRejected() {
						acceptedCount++
					}
					return nil
				}))
				require.NoError(b, f.rows.close())
				require.Equal(b, productCount, acceptedCount)
			}
			b.ReportMetric(float64(productCount*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
