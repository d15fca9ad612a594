package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/catalogio"
	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
)

func TestImportStopsUntilItsColumnsAreMapped(t *testing.T) {
	t.Parallel()
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	path := writeImportFile(t, "shop.csv", "sku,name,price,product_online\nM,Mug,5,2\n")
	stopped := server.RunCommand("import", path)
	require.Equal(t, 1, stopped.Status)
	require.Contains(t, stopped.Err, "--map-column 'product_online=published'")
	require.Regexp(t, `product_online +\? +2`, stopped.Out)
	require.Empty(t, exportJSONLines(server))

	require.Contains(t, server.MustRunCommand("import", path, "--map-column", "product_online=published"),
		"create Mug (row 2): price 5, status draft")
	server.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/imports",
		buildImportForm("name\nMug", "map_column", "name=title"))
}

func TestCancelledImportStaysCancelledAcrossARestart(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		server := apptest.StartServer(t, backend)
		server.MustRunCommand("jobs", "pause", catalogio.ImportKind)
		cancelled := startImport(t, server, "sku,name\nN,Never")
		require.Equal(t, catalogio.WaitingPaused, cancelled.Waiting)
		var content strings.Builder
		content.WriteString("sku,name,price")
		for i := range 60 {
			fmt.Fprintf(&content, "\nS%d,Mug,1", i)
		}
		later := startImport(t, server, content.String())
		require.Contains(t, server.MustRunCommand("imports", "show", fmt.Sprint(later.ID)), "is paused")
		require.Contains(t, server.MustRunCommand("imports", "cancel", fmt.Sprint(cancelled.ID)),
			"was cancelled after 0 of 1 rows")
		server.Stop()

		server = apptest.StartServer(t, backend)
		server.MustRunCommand("jobs", "resume", catalogio.ImportKind)
		require.Equal(t, catalogio.Counts{Created: 60}, waitUntilImportFinished(t, server, later.ID).Counts)
		require.Regexp(t, `(?s)done .*cancelled `, server.MustRunCommand("imports"))
		changes := server.MustRunCommand("imports", "show", fmt.Sprint(later.ID), "--changes")
		require.Equal(t, 60, strings.Count(changes, "create Mug"))
		server.ExpectStatus(http.StatusConflict, http.MethodPost, fmt.Sprintf("/imports/%d/cancel", later.ID), nil)

		require.Contains(t, server.MustRunCommand("imports", "undo", fmt.Sprint(later.ID)), "60 products reverted")
		require.Empty(t, exportJSONLines(server))
	})
}

func TestImportReadsImagesFromADirectory(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	photos := filepath.Join(root, "photos")
	require.NoError(t, os.Mkdir(photos, 0o700))
	photo := apptest.GeneratePhoto(64, 48)
	require.NoError(t, os.WriteFile(filepath.Join(photos, "mug.jpg"), photo, 0o600))
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t), "--source-image-dir", root)
	path := writeImportFile(t, "shop.csv", "sku,name,images,image alt\nM,Mug,mug.jpg|gone.jpg|../../out.jpg,Front\n")

	require.Regexp(t, `(?s)cannot be read is left out.*gone.jpg.*1 created`,
		server.MustRunCommand("import", path, "--image-base", photos))
	images := server.WaitUntilProcessed(1).Images
	require.Len(t, images, 1)
	require.Equal(t, "Front", images[0].Alt)
	require.Equal(t, photo, server.ExpectStatus(http.StatusOK, http.MethodGet, *images[0].Original, nil).Body)
	require.Contains(t, server.MustRunCommand("import", path, "--image-base", photos), "1 unchanged")
	require.Contains(t, server.RunCommand("import", path, "--image-base", t.TempDir()).Err, "--source-image-dir")
}

func TestRefreshImagesDownloadsTheSameURLAgain(t *testing.T) {
	t.Parallel()
	var requestCount atomic.Int32
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(apptest.GeneratePhoto(40*int(requestCount.Add(1)), 30))
	}))
	defer origin.Close()
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t), "--allow-private-urls")
	content := "sku,name,images\nU,Urn," + origin.URL + "/urn.jpg"
	readImage := func() view.Image {
		images := server.WaitUntilProcessed(1).Images
		require.Len(t, images, 1)
		return images[0]
	}
	runImport(t, server, content)
	first := readImage()
	require.Equal(t, catalogio.Counts{Unchanged: 1}, runImport(t, server, content).Counts)
	require.Equal(t, catalogio.Counts{Updated: 1}, runImport(t, server, content, "refresh_images", "true").Counts)
	require.NotEqual(t, first.ID, readImage().ID)
	require.EqualValues(t, 2, requestCount.Load())
}
