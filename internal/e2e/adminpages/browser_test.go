//go:build browser

package adminpages_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/admin"
)

func TestBrowserUploadsAnImageAndRefreshesItsThumbnail(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		app := apptest.StartServer(t, backend, "--workers", "0")
		browser := startBrowser(t, app)
		browser.signIn()
		browser.clickElement(".empty .primary")

		const name = `<script>document.title = "ran"</script><img src=x>`
		browser.fillInput("#name", name)
		browser.fillInput("#category", "Home > <b Mugs")
		browser.dropFile("notes.jpg", []byte("This is no photo, only some text."))
		browser.dropFile("mug.jpg", apptest.GeneratePhoto(900, 600))
		browser.waitUntil(`document.querySelectorAll(".chosen img")[1]?.naturalWidth === 900`)
		browser.clickElement("#save")
		browser.waitForText("#images-error", "notes.jpg")
		browser.clickElement(".chosen .remove")

		browser.fillInput("#price", "cheap")
		browser.clickElement("#save")
		browser.waitForText("#price-error", "not a number")
		require.Equal(t, "price", browser.evaluateScript("document.activeElement.id"))
		browser.fillInput("#price", "39.90")
		browser.evaluateScript(`document.getElementById("save").click(), document.getElementById("save").click()`)

		browser.waitForElement(".products .picture.pending")
		browser.evaluateScript("window.sameDocument = true")
		apptest.StartWorker(t, backend)
		browser.waitUntil(`document.querySelector(".products img.picture")?.naturalWidth > 0`)
		browser.waitForText(".tree .depth-1", "<b Mugs1")
		require.Equal(t, "true", browser.evaluateScript("window.sameDocument"))
		require.Equal(t, "1", browser.evaluateScript(`document.querySelectorAll(".products tbody tr").length`))
		require.Equal(t, name, browser.evaluateScript(`document.querySelector(".whole").textContent`))
		require.Len(t, app.WaitUntilProcessed(1).Images, 1)

		browser.clickElement(".whole")
		browser.waitForText("#timeline", "Notify")
		steps := browser.evaluateScript(`[...document.querySelectorAll("#timeline dt")].map(step => step.textContent)`)
		require.Equal(t, "Wait,Thumbnails,Search index,Notify", steps)
		require.Equal(t, name+" · aftersave", browser.evaluateScript("document.title"))

		browser.fillInput("#name", "Clay mug")
		app.PatchProduct(1, apptest.JSON{"stock": 7})
		browser.clickElement("#save")
		browser.waitForText("#conflicts", "Stock7")
		browser.clickElement("#save")
		browser.waitForText(".whole", "Clay mug")
		require.EqualValues(t, 7, *readProduct(app, 1).Stock)

		browser.clickElement(".whole")
		browser.clickElement(".heading .danger")
		browser.clickElement("#confirm .primary")
		browser.waitForText("main", "No products yet")
		app.ExpectStatus(http.StatusNotFound, http.MethodGet, apptest.BuildProductPath(1), nil)
	})
}

func TestBrowserSuggestsDuringCompositionAndSearches(t *testing.T) {
	app := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	hoodie := app.CreateProduct(apptest.JSON{"name": "후드티 <i>기모</i>"})
	app.CreateProduct(apptest.JSON{"name": "후라이팬"})
	app.CreateProduct(apptest.JSON{"name": "Cotton tote"})
	app.WaitUntilIdle()
	browser := startBrowser(t, app)
	browser.signIn()
	const suggestionsEqual = `[...document.querySelectorAll("#suggestions a")].map(a => a.textContent).join() === %q`

	// While the user types 후드, the input method composes 후, then 훋, and then commits 후 and composes 드.
	browser.pressKey("/", "/")
	browser.composeText("후")
	browser.waitUntil(`document.querySelectorAll("#suggestions a").length === 2`)
	browser.composeText("훋")
	browser.waitUntil(suggestionsEqual, hoodie.Name)
	browser.commitText("후")
	browser.composeText("드")
	browser.commitText("드")
	browser.waitUntil(suggestionsEqual, hoodie.Name)
	require.Equal(t, "후드", browser.evaluateScript(`document.getElementById("q").value`))
	browser.pressKey("ArrowDown", "")
	browser.pressKey("Enter", "\r")
	browser.waitUntil("location.pathname === %q", buildProductPagePath(hoodie.ID))

	browser.openPage(admin.HomePath)
	browser.fillInput("#q", "tote\r")
	browser.waitUntil(`[...document.querySelectorAll(".whole")].map(a => a.textContent).join() === "Cotton tote"`)
}

func TestBrowserRetriesAFailedJobAndImports(t *testing.T) {
	backend := testenv.NewSQLiteBackend(t)
	app := apptest.StartServer(t, backend, "--workers", "0")
	lamp := app.CreateProduct(apptest.JSON{"name": "Lamp"})
	markJobFailed(t, backend, lamp.ID, "the disk is full")
	apptest.StartWorker(t, backend)
	browser := startBrowser(t, app)
	browser.signIn()

	browser.clickElement(`nav [href="/admin/jobs"]`)
	browser.waitForText("#jobs", "The disk is full")
	browser.clickElement("#jobs tbody button")
	browser.waitForText("#jobs", "No job has failed")
	require.Equal(t, "done", app.WaitUntilProcessed(lamp.ID).Processing.State)

	browser.clickElement(`nav [href="/admin/imports"]`)
	browser.waitForElement("#file")
	browser.dropFile("shop.csv", []byte("sku,name\nM-1,\xb8\xd3\xb1\xd7\n"))
	browser.clickElement("#preview")
	browser.waitForText("#file-error", "not UTF-8")
	browser.fillInput("#encoding", "cp949\r")
	browser.waitForText("#rows", "머그")
	browser.clickElement("#confirm")
	browser.clickElement("#outcome .good .button")
	browser.waitForText(".products", "머그")
}

func TestBrowserKeepsFormInputAfterSignOutAndServerShutdown(t *testing.T) {
	app := apptest.StartServer(t, testenv.NewSQLiteBackend(t), "--workers", "0")
	browser := startBrowser(t, app)
	browser.signIn()
	browser.openPage(newProductPath)
	browser.fillInput("#name", "Long in the typing")
	browser.evaluateScript(`fetch("/admin/sign-out", {method: "POST"}).then(() => window.signedOut = true)`)
	browser.waitUntil("window.signedOut")
	browser.clickElement("#save")
	browser.waitForText("#alert", "You were signed out")
	app.Stop()
	browser.clickElement("#save")
	browser.waitForText("#alert", "did not answer")
	require.Equal(t, "Long in the typing", browser.evaluateScript(`document.getElementById("name").value`))
}
