package adminpages_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/admin"
	"aftersave/internal/web/view"
)

const newProductPath = "/admin/products/new"

func buildProductPagePath(productID int64) string { return fmt.Sprint(admin.HomePath, "/", productID) }

func readProduct(app *apptest.App, productID int64) view.Product {
	return apptest.GetJSON[view.Product](app.Client, apptest.BuildProductPath(productID))
}

func startServerWithoutWorkers(t *testing.T) *apptest.App {
	return apptest.StartServer(t, testenv.NewSQLiteBackend(t), "--workers", "0")
}

func TestRepeatedProductSubmissionSavesOnce(t *testing.T) {
	app := startServerWithoutWorkers(t)
	client := signIn(t, app)
	fields := client.getPage(newProductPath).
		fillForm("name", "Mug", "tags", `clay, "red, matt"`, "description", "One\r\nTwo")
	first := client.postForm(http.StatusSeeOther, newProductPath, fields)
	second := client.postForm(http.StatusSeeOther, newProductPath, fields)
	require.Equal(t, first.Header.Get("Location"), second.Header.Get("Location"))
	stored := readProduct(app, 1)
	require.Equal(t, []string{"clay", "red, matt"}, stored.Tags)
	require.Equal(t, "One\nTwo", stored.Description)

	fields.Set("name", "Cup")
	rejected := client.postForm(http.StatusUnprocessableEntity, newProductPath, fields)
	require.Contains(t, rejected.getText("alert"), "already saved")
	app.ExpectStatus(http.StatusNotFound, http.MethodGet, apptest.BuildProductPath(2), nil)
}

func TestProductFormShowsLocalizedFieldErrors(t *testing.T) {
	client := signIn(t, startServerWithoutWorkers(t))
	for _, testCase := range []struct{ field, value, english, korean string }{
		{field: "name", value: " ", english: "This is required", korean: "필수"},
		{field: "name", value: strings.Repeat("가", 256), english: "limit is 255", korean: "255자까지"},
		{field: "price", value: "cheap", english: "not a number", korean: "숫자가 아닙니다"},
		{field: "price", value: "-1", english: "negative", korean: "음수"},
		{field: "stock", value: "1.5", english: "whole number", korean: "정수"},
		{field: "category", value: "a>b>c>d>e>f>g>h>i", english: "limit is 8", korean: "8단계까지"},
	} {
		fields := client.getPage(newProductPath).
			fillForm("name", "Lamp", "description", "\nKept", testCase.field, testCase.value)
		english := client.postForm(http.StatusUnprocessableEntity, newProductPath, fields)
		require.Contains(t, english.getText(testCase.field+"-error"), testCase.english)
		require.Equal(t, testCase.value, english.fillForm().Get(testCase.field))
		require.Equal(t, "\r\nKept", english.fillForm().Get("description"))
		korean := client.postForm(http.StatusUnprocessableEntity, newProductPath, fields,
			"Accept-Language", "ko-KR,en;q=0.5")
		require.Contains(t, korean.getText(testCase.field+"-error"), testCase.korean)
	}
	upload := apptest.BuildProductForm("Lamp", []byte("This is no photo, only some text."))
	rejected := client.postForm(http.StatusUnsupportedMediaType, newProductPath, upload)
	require.Contains(t, rejected.getText("images-error"), "photo.jpg")
}

func TestUneditedProductFormChangesNothing(t *testing.T) {
	app := startServerWithoutWorkers(t)
	client := signIn(t, app)
	created := app.CreateProduct(apptest.JSON{
		"name": "Two\nlines", "description": "\na\r\nb\rc", "tags": []string{"a, b", `"c"`},
		"stock": 0, "attributes": apptest.JSON{"a": 1},
	})
	path := buildProductPagePath(created.ID)
	client.postForm(http.StatusSeeOther, path, client.getPage(path).fillForm())
	require.Equal(t, created.Details, readProduct(app, created.ID).Details)
}

func TestResubmissionAfterVersionConflictKeepsTheConcurrentChange(t *testing.T) {
	app := startServerWithoutWorkers(t)
	client := signIn(t, app)
	created := app.CreateProduct(apptest.JSON{"name": "Bottle", "stock": 5, "price": "9.50"})
	path := buildProductPagePath(created.ID)
	editedFields := client.getPage(path).fillForm("name", "Steel bottle")
	app.PatchProduct(created.ID, apptest.JSON{"stock": 4, "price": nil})
	rejected := client.postForm(http.StatusPreconditionFailed, path, editedFields)
	require.Contains(t, rejected.getText("conflicts"), "Price–Stock4")
	require.Equal(t, "Bottle", readProduct(app, created.ID).Name)

	client.postForm(http.StatusSeeOther, path, rejected.fillForm())
	stored := readProduct(app, created.ID)
	require.Equal(t, "Steel bottle", stored.Name)
	require.EqualValues(t, 4, *stored.Stock)
	require.Nil(t, stored.Price)
}

func TestProductPageDeletesImagesAndTheProduct(t *testing.T) {
	app := startServerWithoutWorkers(t)
	client := signIn(t, app)
	upload := apptest.BuildProductForm("Tote", apptest.GeneratePhoto(20, 20), apptest.GeneratePhoto(30, 30))
	created := app.CreateProduct(upload)
	path := buildProductPagePath(created.ID)
	client.postForm(http.StatusSeeOther, path, client.getPage(path).fillForm("_remove", created.Images[0].ID))
	require.Equal(t, created.Images[1:], readProduct(app, created.ID).Images)
	client.postForm(http.StatusSeeOther, path+"/delete", nil)
	client.sendRequest(http.StatusNotFound, http.MethodGet, path, nil)
}

func TestProductListPaginatesFiltersAndSearches(t *testing.T) {
	app := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	client := signIn(t, app)
	require.Contains(t, client.getPage(admin.HomePath).getText("main"), "No products yet")
	app.CreateProduct(apptest.JSON{"name": "Hidden teapot", "status": "draft", "category": "Home > Tea & coffee"})
	for i := range 50 {
		app.CreateProduct(apptest.JSON{"name": fmt.Sprint("Mug ", i), "category": "Home > Mugs"})
	}
	app.WaitUntilIdle()

	firstPage := client.getPage(admin.HomePath)
	require.NotContains(t, firstPage.getText("main"), "teapot")
	require.Contains(t, firstPage.getText("tree"), "Home50 Mugs50 Tea & coffee0")
	for _, substring := range []string{"cursor=", "coffee", "status=draft"} {
		link := firstPage.findURL(t, "href", func(link string) bool { return strings.Contains(link, substring) })
		text := client.getPage(link).getText("main")
		require.Contains(t, text, "Hidden teapot", link)
		require.NotContains(t, text, "Mug 7", link)
	}
	require.Contains(t, client.getPage(admin.HomePath+"?q=teapot").getText("main"), "Hidden teapot")
	require.Contains(t, client.getPage(admin.HomePath+"?saved=1").getText("main"), "Hidden teapot")
	require.Contains(t, client.getPage(admin.HomePath+"?q=sofa").getText("main"), "Nothing matches “sofa”")
}
