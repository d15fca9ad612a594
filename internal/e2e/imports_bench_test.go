package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/catalogio/catalogiotest"
	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/jobs"
)

// BenchmarkImport runs each case once and ignores b.N, because the first import needs an empty catalogue.
func BenchmarkImport(b *testing.B) {
	binary := apptest.BuildBinary(b)
	for _, size := range []struct {
		products int
		layouts  []string
	}{{50_000, catalogiotest.ListLayouts()}, {500_000, catalogiotest.ListLayouts()[:1]}} {
		for _, layout := range size.layouts {
			b.Run(fmt.Sprint(size.products, "-", layout), func(b *testing.B) {
				path := catalogiotest.GenerateFile(b, layout, size.products)
				testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
					server := apptest.StartProcess(b, exec.Command(binary, apptest.BuildArguments("serve", backend)...))
					measureImport(b, server.WaitUntilListening(), path, size.products)
				})
			})
		}
	}
}

func measureImport(b *testing.B, server *apptest.Process, path string, products int) {
	started := time.Now()
	require.Contains(b, server.MustRunCommand("import", path), fmt.Sprint(products, " created"))
	b.ReportMetric(time.Since(started).Seconds(), "saved-s")
	for apptest.GetJSON[jobs.Stats](server.Client, "/queues").Pending > 0 {
		time.Sleep(time.Duration(products) * 4 * time.Microsecond) // Each poll adds load in proportion to the queue.
	}
	b.ReportMetric(time.Since(started).Seconds(), "searchable-s")

	started = time.Now()
	require.Contains(b, server.MustRunCommand("import", path), fmt.Sprint(products, " unchanged"))
	b.ReportMetric(time.Since(started).Seconds(), "again-s")

	started = time.Now()
	server.MustRunCommand("export", filepath.Join(b.TempDir(), "products.csv"))
	b.ReportMetric(time.Since(started).Seconds(), "export-s")
	b.ReportMetric(server.ReadUsage().PeakMB, "peak-MB")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkSaveDuringImport measures the queue delay of a save while an import downloads and resizes images.
func BenchmarkSaveDuringImport(b *testing.B) {
	photo := apptest.GeneratePhoto(4000, 3000)
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(photo)
	}))
	defer origin.Close()
	var content strings.Builder
	content.WriteString("name,image\n")
	for i := range 20_000 {
		fmt.Fprintf(&content, "Lamp %d,%s/%d.jpg\n", i, origin.URL, i)
	}
	for _, workers := range []string{"4", "1"} {
		b.Run("workers="+workers, func(b *testing.B) {
			testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
				server := apptest.StartServer(b, backend, "--allow-host", "127.0.0.1", "--workers", workers)
				startImport(b, server, content.String())
				var waitsMS []float64
				for range 100 {
					created := server.CreateProduct(apptest.JSON{"name": "Urgent"})
					waitsMS = append(waitsMS, server.WaitUntilProcessed(created.ID).Processing.WaitMS)
					time.Sleep(10 * time.Millisecond)
				}
				require.Positive(b, apptest.GetJSON[jobs.Stats](server.Client, "/queues").Pending,
					"the import must still be running after the last save")
				slices.Sort(waitsMS)
				b.ReportMetric(waitsMS[len(waitsMS)/2], "median-ms")
				b.ReportMetric(waitsMS[len(waitsMS)-1], "worst-ms")
				b.ReportMetric(0, "ns/op")
			})
		})
	}
}
