package adminpages_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/admin"
)

// uploadCSV submits the import form with a file that has content.
func (c pageClient) uploadCSV(expectedStatus int, content string, headers ...string) htmlPage {
	c.t.Helper()
	dryRun := c.getPage("/admin/imports").fillForm().Get("dry_run")
	body := apptest.EncodeMultipart(
		apptest.Part{Name: "dry_run", Content: []byte(dryRun)},
		apptest.Part{Name: "file", Filename: "products.csv", Content: []byte(content)},
	)
	return c.postForm(expectedStatus, "/admin/imports", body, headers...)
}

func TestImportPageMapsColumnsAndUndoes(t *testing.T) {
	client := signIn(t, apptest.StartServer(t, testenv.NewSQLiteBackend(t)))
	stoppedPath := client.uploadCSV(http.StatusSeeOther, "Tuote,Hinta\nMuki,4.50\n").Header.Get("Location")
	stopped := client.getPage(stoppedPath)
	require.Contains(t, stopped.getText("outcome"), "Say what the marked columns are")
	require.Regexp(t, `Hinta\s*Not understood\s*4.50`, stopped.getText("columns"))

	mapping := url.Values{"map_column": {"Hinta=price", "Tuote=name", ""}}
	importPath := client.postForm(http.StatusSeeOther, stoppedPath+"/columns", mapping).Header.Get("Location")
	preview := client.waitForText(importPath, "outcome", "nothing has changed yet")
	require.Regexp(t, `Muki\s*New\s*Price\s*4.50`, preview.getText("changes"))
	client.postForm(http.StatusSeeOther, preview.findButtonAction(t, "/confirm"), nil)
	client.waitForText(importPath, "outcome", "Imported")
	for range 2 {
		client.postForm(http.StatusSeeOther, importPath+"/undo", nil)
	}
	client.waitForText(importPath, "outcome", "Undone")
	require.Contains(t, client.getPage(admin.HomePath).getText("main"), "No products yet")
}

func TestImportPageCancelsAQueuedImport(t *testing.T) {
	client := signIn(t, startServerWithoutWorkers(t))
	importPath := client.uploadCSV(http.StatusSeeOther, "name\nMug\n").Header.Get("Location")
	queued := client.getPage(importPath)
	require.Contains(t, queued.getText("outcome"), "It waits for a worker")
	client.postForm(http.StatusSeeOther, queued.findButtonAction(t, "/cancel"), nil)
	require.Regexp(t, `Cancelled\s*No product was changed`, client.getPage(importPath).getText("outcome"))
}

func TestImportPageShowsAPreviewBeforeItSaves(t *testing.T) {
	client := signIn(t, apptest.StartServer(t, testenv.NewSQLiteBackend(t)))
	const cp949Content = "name\n\xb8\xd3\xb1\xd7\n"
	english := client.uploadCSV(http.StatusUnprocessableEntity, cp949Content)
	require.Contains(t, english.getText("file-error"), "name its encoding under More options")
	korean := client.uploadCSV(http.StatusUnprocessableEntity, cp949Content, "Accept-Language", "ko")
	require.Contains(t, korean.getText("file-error"), "인코딩")

	const content = "sku,name,price,shelf\nM-1,Clay mug,12900,A\nM-2,Odd mug,cheap,B\n"
	importPath := client.uploadCSV(http.StatusSeeOther, content).Header.Get("Location")
	preview := client.waitForText(importPath, "outcome", "nothing has changed yet")
	require.Contains(t, preview.getText("rows"), "Clay mug")
	require.Contains(t, preview.getText("refused"), "3price")
	require.Contains(t, preview.getText("outcome"), "not imported: shelf")
	require.Equal(t, "Import 1 product", preview.getText("confirm"))
	require.Contains(t, client.getPage(admin.HomePath).getText("main"), "No products yet")

	for range 2 {
		client.postForm(http.StatusSeeOther, preview.findButtonAction(t, "/confirm"), nil)
	}
	client.waitForText(importPath, "outcome", "Imported, except")
	export := client.getPage("/admin/export?format=csv")
	require.Equal(t, 1, strings.Count(string(export.Body), "Clay mug"))
}
