package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/catalogio"
	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
)

// buildImportForm returns a multipart body with content as its file. The options alternate names and values.
func buildImportForm(content string, options ...string) apptest.RawBody {
	parts := []apptest.Part{{Name: "file", Filename: "products.csv", Content: []byte(content)}}
	for i := 0; i < len(options); i += 2 {
		parts = append(parts, apptest.Part{Name: options[i], Content: []byte(options[i+1])})
	}
	return apptest.EncodeMultipart(parts...)
}

func startImport(t testing.TB, server *apptest.App, content string, options ...string) catalogio.Report {
	response := server.ExpectStatus(http.StatusAccepted, http.MethodPost, "/imports",
		buildImportForm(content, options...))
	return apptest.DecodeJSON[catalogio.Report](t, response)
}

func waitUntilImportFinished(t testing.TB, server *apptest.App, id int64) (report catalogio.Report) {
	testenv.WaitUntil(t, "the import", func() bool {
		report = apptest.GetJSON[catalogio.Report](server.Client, fmt.Sprint("/imports/", id))
		return !report.State.IsActive()
	})
	return report
}

func runImport(t testing.TB, server *apptest.App, content string, options ...string) catalogio.Report {
	return waitUntilImportFinished(t, server, startImport(t, server, content, options...).ID)
}

func writeImportFile(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func exportJSONLines(server *apptest.App) string {
	return server.MustRunCommand("export", "--format", "jsonl")
}

func TestImportMatchesByIDThenSKUThenName(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		server := apptest.StartServer(t, backend)
		existing := server.CreateProduct(apptest.JSON{"name": "Ours"})
		mug := server.CreateProduct(apptest.JSON{"name": "Mug", "sku": "MUG", "description": "Clay", "stock": 4})
		server.CreateProduct(apptest.JSON{"name": "Left", "sku": "TWIN"})
		server.CreateProduct(apptest.JSON{"name": "Right", "sku": "TWIN"})
		content := fmt.Sprintf(`ID,SKU,Name,Price
%d,,Theirs,1
m-1,MUG,,2
,TWIN,Twin,3
,,Plate,-4
,,Plate,5
,,Plate,6
,GONE,,7
,JUG,Jug,free`, existing.ID)

		before := exportJSONLines(server)
		dryRun := runImport(t, server, content, "dry_run", "true")
		require.Equal(t, catalogio.Counts{Created: 3, Updated: 1, Refused: 4}, dryRun.Counts)
		require.Equal(t, "Theirs", dryRun.Preview[0].Name)
		require.Equal(t, before, exportJSONLines(server))

		confirmPath := fmt.Sprintf("/imports/%d/confirm", dryRun.ID)
		server.ExpectStatus(http.StatusAccepted, http.MethodPost, confirmPath, nil)
		first := waitUntilImportFinished(t, server, dryRun.ID)
		server.ExpectStatus(http.StatusConflict, http.MethodPost, confirmPath, nil)
		require.Equal(t, dryRun.Counts, first.Counts)
		require.Equal(t, dryRun.Errors, first.Errors)
		for i, expected := range []string{
			"4 SKU matches several",
			"5 Price must not be negative",
			"8 Name is required, because",
			`9 Price "free" is not a number`,
		} {
			rowError := first.Errors[i]
			require.Contains(t, fmt.Sprint(rowError.Row, " ", rowError.Column, " ", rowError.Message), expected)
		}
		unmatched := apptest.GetJSON[view.Product](server.Client, apptest.BuildProductPath(existing.ID))
		require.Equal(t, "Ours", unmatched.Name)
		matched := apptest.GetJSON[view.Product](server.Client, "/products/external/m-1")
		require.Equal(t, []any{mug.ID, "Mug", "Clay", "2", int64(4)},
			[]any{matched.ID, matched.Name, matched.Description, *matched.Price, *matched.Stock})

		before = exportJSONLines(server)
		require.Equal(t, catalogio.Counts{Unchanged: 4, Refused: 4}, runImport(t, server, content).Counts)
		require.Equal(t, before, exportJSONLines(server))
	})
}

func TestImportOfAvailabilityClearsOnlyZeroStock(t *testing.T) {
	t.Parallel()
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	const header = "상품코드,상품명,판매상태\n"
	runImport(t, server, header+"P1,컵,N\nP2,접시,Y")
	require.False(t, apptest.GetJSON[view.Product](server.Client, "/products/external/P1").InStock)
	available := apptest.GetJSON[view.Product](server.Client, "/products/external/P2")
	server.ExpectStatus(http.StatusOK, http.MethodPatch, apptest.BuildProductPath(available.ID),
		apptest.JSON{"stock": 5})

	require.Equal(t, catalogio.Counts{Updated: 1, Unchanged: 1}, runImport(t, server, header+"P1,컵,Y\nP2,접시,Y").Counts)
	require.Nil(t, apptest.GetJSON[view.Product](server.Client, "/products/external/P1").Stock)
}

func TestImportsWaitForAWorkerAndRunInOrder(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		server := apptest.StartServer(t, backend, "--workers", "0")
		cancelled := startImport(t, server, "name\nNever")
		server.MustRunCommand("jobs", "cancel", catalogio.ImportKind)
		startImport(t, server, "name,price\nMug,1")
		later := startImport(t, server, "name,price\nMug,2")
		server.Stop()

		apptest.StartWorker(t, backend)
		server = apptest.StartServer(t, backend, "--workers", "0")
		require.Equal(t, catalogio.Counts{Updated: 1}, waitUntilImportFinished(t, server, later.ID).Counts)
		require.Equal(t, catalogio.StateCancelled, waitUntilImportFinished(t, server, cancelled.ID).State)
		var exported struct{ Price string }
		require.NoError(t, json.Unmarshal([]byte(exportJSONLines(server)), &exported))
		require.Equal(t, "2", exported.Price)
	})
}

func TestImportCommandPrintsErrorsWarningsAndCounts(t *testing.T) {
	t.Parallel()
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	path := writeImportFile(t, "spring list.csv", "name;price;colour\x1b[2J\nMug;1.299;blue\n")

	ambiguous := server.RunCommand("import", path)
	require.Equal(t, 1, ambiguous.Status)
	require.Contains(t, ambiguous.Out, `row 2, price: "1.299" could be thousands or a fraction`)
	require.Contains(t, ambiguous.Out, "warning: These columns are not imported: colour [2J\n")
	require.Regexp(t, `(?s)1299 .*Mug.*1 to create`,
		server.MustRunCommand("import", path, "--decimal", "comma", "--dry-run"))
	require.Contains(t, server.MustRunCommand("import", path, "--decimal", "comma"), "1 created, 0 updated")

	korean := writeImportFile(t, "korean.csv", "name\n\xc4\xc5\n")
	require.Contains(t, server.RunCommand("import", korean).Err, "--encoding")
	require.Contains(t, server.MustRunCommand("import", korean, "--encoding", "cp949", "--json"), `"name":"컵"`)

	invalidPath := writeImportFile(t, "bad.csv", "name,price\n"+strings.Repeat("Mug,x\n", 1600))
	paginated := server.RunCommand("import", invalidPath)
	require.Equal(t, 1600, strings.Count(paginated.Out, "is not a number"), "every page of errors")
	require.Contains(t, server.MustRunCommand("import", writeImportFile(t, "empty.csv", "name\n")), "no rows")
}

func TestInvalidImportRequestsAreRejected(t *testing.T) {
	t.Parallel()
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	for _, option := range [][]string{
		{"dryrun", "true"}, {"dry_run", "maybe"}, {"encoding", "klingon"}, {"decimal", "dot"},
		{"image_base", "images/"},
	} {
		response := server.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/imports",
			buildImportForm("name\nMug", option...))
		require.Contains(t, string(response.Body), option[0])
	}
	server.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/imports",
		apptest.EncodeMultipart(apptest.Part{Name: "dry_run"}))
	server.ExpectStatus(http.StatusUnsupportedMediaType, http.MethodPost, "/imports",
		apptest.RawBody{ContentType: "text/csv", Body: []byte("name\nMug")})
	server.ExpectStatus(http.StatusNotFound, http.MethodGet, "/imports/99", nil)
	server.WithoutToken().ExpectStatus(http.StatusUnauthorized, http.MethodPost, "/imports",
		buildImportForm("name\nMug"))
	server.WithoutToken().ExpectStatus(http.StatusUnauthorized, http.MethodGet, "/export", nil)
	require.Empty(t, exportJSONLines(server))
}
