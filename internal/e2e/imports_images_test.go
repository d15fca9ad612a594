package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/catalogio"
	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
)

func TestImportListsFailedImagesAndRetriesThem(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		photo := apptest.GeneratePhoto(64, 48)
		var isPublished atomic.Bool
		origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/busy.jpg":
				w.Header().Set("Retry-After", "3600")
				w.WriteHeader(http.StatusServiceUnavailable)
			case isPublished.Load():
				_, _ = w.Write(photo)
			default:
				http.NotFound(w, r)
			}
		}))
		defer origin.Close()
		server := apptest.StartServer(t, backend, "--allow-host", "127.0.0.1")
		content := fmt.Sprintf("name,image\nMug,%[1]s/late.jpg\nCup,%[1]s/busy.jpg", origin.URL)
		output := server.MustRunCommand("import", writeImportFile(t, "products.csv", content))
		require.Regexp(t, `row 2, image http\S+/late.jpg: .*404`, output)
		require.Regexp(t, `row 3, image http\S+/busy.jpg: .*503.*retried automatically`, output)

		isPublished.Store(true)
		preview := runImport(t, server, server.MustRunCommand("export"), "dry_run", "true")
		require.Equal(t, 2, preview.ImagesFailed)
		server.ExpectStatus(http.StatusAccepted, http.MethodPost, fmt.Sprintf("/imports/%d/confirm", preview.ID), nil)
		testenv.WaitUntil(t, "the retried image", func() bool {
			return apptest.GetJSON[view.Product](server.Client, apptest.BuildProductPath(1)).Images[0].Original != nil
		})
		testenv.WaitUntil(t, "the first report to list only the busy host", func() bool {
			failures := apptest.GetJSON[catalogio.Report](server.Client, "/imports/1").ImageErrors
			return len(failures) == 1 && failures[0].Row == 3 && failures[0].Retrying
		})
	})
}

func TestExportReordersUploadsOnAPrivateHost(t *testing.T) {
	t.Parallel()
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	form := apptest.BuildProductForm("Mug", apptest.GeneratePhoto(64, 48), apptest.GeneratePhoto(48, 64))
	created := server.CreateProduct(form)
	before := server.WaitUntilProcessed(created.ID).Images
	file := server.MustRunCommand("export")
	links := regexp.MustCompile(`http://[^"\n]+`).FindAllString(file, -1)
	file = strings.NewReplacer(links[0], links[1], links[1], links[0]).Replace(file)

	require.Equal(t, catalogio.Counts{Updated: 1}, runImport(t, server, file).Counts)
	after := server.WaitUntilProcessed(created.ID).Images
	require.Equal(t, []string{before[1].ID, before[0].ID}, []string{after[0].ID, after[1].ID})
}
