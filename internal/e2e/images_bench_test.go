package e2e_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

// BenchmarkUploadBurst reports the server's peak memory while it receives and processes 80 concurrent uploads of
// camera photos.
func BenchmarkUploadBurst(b *testing.B) {
	paths, err := filepath.Glob(testenv.GetSamplePath(b, "images", "photos", "*.jpg"))
	require.NoError(b, err)
	var forms []apptest.RawBody
	for _, path := range paths {
		photo, err := os.ReadFile(path)
		require.NoError(b, err)
		if len(photo) > 1<<20 {
			forms = append(forms, apptest.BuildProductForm("Photo", photo))
		}
	}
	arguments := apptest.BuildArguments("serve", testenv.NewSQLiteBackend(b))
	server := apptest.StartProcess(b, exec.Command(apptest.BuildBinary(b), arguments...)).WaitUntilListening()
	for b.Loop() {
		var uploads errgroup.Group
		statuses := make([]int, 80)
		for i := range statuses {
			uploads.Go(func() error {
				reply, err := server.SendRequest(http.MethodPost, "/products", forms[i%len(forms)])
				statuses[i] = reply.Status
				return err
			})
		}
		require.NoError(b, uploads.Wait())
		require.Subset(b, []int{http.StatusCreated}, statuses)
		server.WaitUntilIdle()
	}
	b.ReportMetric(server.ReadUsage().PeakMB, "peak-MB")
}
