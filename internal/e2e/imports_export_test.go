package e2e_test

import (
	"net/http"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
)

func TestExportRoundTripsInEachFormat(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		source := apptest.StartServer(t, backend)
		photo := apptest.GeneratePhoto(64, 48)
		for _, fields := range []apptest.JSON{
			{
				"name": `=HYPERLINK("x")`, "external_id": "007", "sku": "TWIN", "price": "1.299", "stock": -2,
				"status": "draft", "description": " -5%\r\n\"two\" lines; 컵", "category": "@Home > Cups, mugs",
				"tags": []string{"a,b", `c\`, "+d|e"}, "attributes": apptest.JSON{"size": "<L>", "weight": 1.5},
			},
			{"name": "'=kept", "sku": "TWIN", "price": "1299", "tags": []string{"x|y"}},
			{"name": "Other", "sku": "TWIN", "stock": 0},
			{"name": "Total"},
		} {
			source.CreateProduct(fields)
		}
		source.CreateProduct(apptest.BuildProductForm("Total", photo))
		source.WaitUntilIdle()
		links := regexp.MustCompile(`http://[^"]*/original\?signature=[^"]*`)
		rowKeys := regexp.MustCompile(`"aftersave_row":"\w+"`)
		exportNormalized := func(server *apptest.App) string {
			return rowKeys.ReplaceAllString(links.ReplaceAllString(exportJSONLines(server), "link"), "key")
		}
		require.Contains(t, source.MustRunCommand("export"), `"'=HYPERLINK(""x"")"`)

		for _, format := range []string{"csv", "tsv", "xlsx", "jsonl"} {
			path := filepath.Join(t.TempDir(), "products."+format)
			source.MustRunCommand("export", path)
			require.Contains(t, source.MustRunCommand("import", path), "0 created, 0 updated, 5 unchanged, 0 refused")

			target := apptest.StartServer(t, testenv.NewSQLiteBackend(t), "--allow-host", "127.0.0.1")
			require.Contains(t, target.MustRunCommand("import", path), "5 created")
			target.WaitUntilIdle()
			require.Contains(t, target.MustRunCommand("import", path), "0 created, 0 updated, 5 unchanged")
			require.Equal(t, exportNormalized(source), exportNormalized(target), format)
			image := apptest.GetJSON[view.Product](target.Client, apptest.BuildProductPath(5)).Images[0]
			require.Equal(t, photo, target.ExpectStatus(http.StatusOK, http.MethodGet, *image.Original, nil).Body)
			target.Stop()
		}
	})
}

func TestInvalidExportRequestsAreRejected(t *testing.T) {
	t.Parallel()
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	server.CreateProduct(apptest.JSON{"name": "Mug", "description": "a\vb"})
	for query, expected := range map[string]string{
		"format=pdf":     "format",
		"links_valid=7d": "links_valid",
		"base_url=shop":  "base_url",
		"format=xlsx":    "use csv",
	} {
		response := server.ExpectStatus(http.StatusUnprocessableEntity, http.MethodGet, "/export?"+query, nil)
		require.Contains(t, string(response.Body), expected)
	}
}
