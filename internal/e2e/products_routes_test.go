package e2e_test

import (
	"bytes"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/internal/web/view"
	"aftersave/product"
)

func TestProductRoutes(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		server := apptest.StartServer(t, backend, "--cors-origin", "https://shop.example")
		for name, test := range map[string]func(*testing.T, *apptest.Client){
			"lifecycle":         testProductLifecycle,
			"external id":       testProductsByExternalID,
			"idempotency":       testIdempotentSaves,
			"images":            testProductImageRoutes,
			"anonymous clients": testAnonymousProductAccess,
			"token required":    testPrivateRoutesRequireToken,
		} {
			t.Run(name, func(t *testing.T) { test(t, apptest.NewClient(t, server.URL)) })
		}
	})
}

func testProductLifecycle(t *testing.T, client *apptest.Client) {
	const description = `'"; DROP TABLE x; -- \ ? <b>🍎`
	const body = `{"name": "Hoodie", "price": 39.90, "stock": 4, "tags": ["a"],
		"attributes": {"z": 12345678901234567890, "a": [1]}}`
	request := apptest.RawBody{ContentType: "application/json", Body: []byte(body)}
	response := client.ExpectStatus(201, "POST", "/products", request)
	created := apptest.DecodeJSON[view.Product](t, response)
	path := apptest.BuildProductPath(created.ID)
	assert.Equal(t, path, response.Header.Get("Location"))
	assert.Equal(t, `"1"`, response.Header.Get("ETag"))

	fields := url.Values{"description": {description}, "stock": {""}}
	updated := client.PatchProduct(created.ID, fields, "If-Match", `W/"1"`, "Prefer", "wait=60")
	assert.Equal(t, "done", updated.Processing.State)
	assert.Equal(t, int64(2), updated.Version)
	assert.Equal(t, "Hoodie", updated.Name)
	assert.Equal(t, "39.90", *updated.Price)
	assert.Equal(t, description, updated.Description)
	assert.Equal(t, []string{"a"}, updated.Tags)
	assert.True(t, updated.InStock)
	assert.Nil(t, updated.Stock)
	assert.Equal(t, `{"z":12345678901234567890,"a":[1]}`, string(updated.Attributes))
	assert.Equal(t, updated, client.PatchProduct(created.ID, updated), "saving a response body changes nothing")

	client.ExpectStatus(412, "PATCH", path, apptest.JSON{"name": "Late"}, "If-Match", `"1"`)
	client.ExpectStatus(412, "DELETE", path, nil, "If-Match", "nonsense")
	assert.Equal(t, "GET, PATCH, DELETE", client.ExpectStatus(405, "PUT", path, nil).Header.Get("Allow"))
	client.ExpectStatus(204, "DELETE", path, nil, "If-Match", "*")
	for _, method := range []string{"GET", "PATCH", "DELETE"} {
		client.ExpectStatus(404, method, path, apptest.JSON{})
	}
	assert.Greater(t, client.CreateProduct(apptest.JSON{"name": "Next"}).ID, created.ID, "an id is never reused")
}

func testProductsByExternalID(t *testing.T, client *apptest.Client) {
	const externalID = "A/b é"
	path := "/products/external/" + url.PathEscape(externalID)
	response := client.ExpectStatus(201, "PUT", path, apptest.EncodeMultipart(
		apptest.Part{Name: "name", Content: []byte("Mug")},
		apptest.Part{Name: "sku", Content: []byte("M-1")},
		apptest.Part{Name: "images[0]", Filename: "a.jpg", Content: apptest.GeneratePhoto(40, 30)},
		apptest.Part{Name: "images[1]", Filename: "none"},
	))
	created := apptest.DecodeJSON[view.Product](t, response)
	response = client.ExpectStatus(200, "PUT", path, apptest.JSON{"name": "Cup"})
	replaced := apptest.DecodeJSON[view.Product](t, response)
	assert.Equal(t, created.ID, replaced.ID)
	assert.Equal(t, externalID, *replaced.ExternalID)
	assert.Empty(t, replaced.SKU)
	assert.Equal(t, created.Images[0].ID, replaced.Images[0].ID)

	client.ExpectStatus(404, "GET", "/products/external/"+url.PathEscape("a/b e"), nil)
	response = client.ExpectStatus(409, "POST", "/products", apptest.JSON{"name": "Copy", "external_id": externalID})
	assert.Contains(t, string(response.Body), "body.external_id")
	assert.Equal(t, "Cup", apptest.GetJSON[view.Product](client, path).Name)
	client.ExpectStatus(204, "DELETE", path, nil)
	client.ExpectStatus(412, "PUT", path, apptest.JSON{"name": "Cup"}, "If-Match", "*")
}

func testIdempotentSaves(t *testing.T, client *apptest.Client) {
	photo := apptest.GeneratePhoto(40, 30)
	created := client.CreateProduct(apptest.BuildProductForm("Once", photo), "Idempotency-Key", "k1")
	replayed := client.CreateProduct(apptest.BuildProductForm("Once", photo), "Idempotency-Key", "k1")
	assert.Equal(t, created.ID, replayed.ID)
	assert.Equal(t, created.Images[0].ID, replayed.Images[0].ID)
	differentForm := apptest.BuildProductForm("Once", apptest.GeneratePhoto(41, 30))
	client.ExpectStatus(422, "POST", "/products", differentForm, "Idempotency-Key", "k1")
	client.ExpectStatus(204, "DELETE", apptest.BuildProductPath(created.ID), nil, "Idempotency-Key", "k2")
	client.ExpectStatus(204, "DELETE", apptest.BuildProductPath(created.ID), nil, "Idempotency-Key", "k2")
	client.ExpectStatus(409, "POST", "/products", apptest.BuildProductForm("Once", photo), "Idempotency-Key", "k1")
}

func testProductImageRoutes(t *testing.T, client *apptest.Client) {
	firstPhoto := apptest.GeneratePhoto(40, 30)
	secondPhoto := apptest.GeneratePhoto(30, 40)
	created := client.CreateProduct(apptest.BuildProductForm("Lamp", firstPhoto), "Prefer", "wait=60")
	imagesPath := apptest.BuildProductPath(created.ID) + "/images"
	appendForm := apptest.BuildProductForm("Lamp", secondPhoto)
	response := client.ExpectStatus(201, "POST", imagesPath, appendForm, "Prefer", "wait=60")
	appended := apptest.DecodeJSON[view.Product](t, response)
	require.Len(t, appended.Images, 2)
	assert.Equal(t, created.Images[0], appended.Images[0], "an unchanged image is not processed again")

	reorderForm := apptest.BuildProductForm("Lamp", secondPhoto, firstPhoto)
	reordered := client.PatchProduct(created.ID, reorderForm, "Prefer", "wait=60")
	assert.Equal(t, []view.Image{appended.Images[1], appended.Images[0]}, reordered.Images)
	client.ExpectStatus(204, "DELETE", imagesPath+"/"+appended.Images[1].ID, nil)
	client.ExpectStatus(404, "DELETE", imagesPath+"/"+appended.Images[1].ID, nil)
	client.ExpectStatus(422, "POST", imagesPath, apptest.JSON{})
	assert.Equal(t, created.Images, client.WaitUntilProcessed(created.ID).Images)
}

func testAnonymousProductAccess(t *testing.T, client *apptest.Client) {
	published := client.CreateProduct(apptest.JSON{
		"name": "Shown", "stock": 2, "category": "Open", "attributes": apptest.JSON{"cost": 1},
	})
	draft := client.CreateProduct(apptest.JSON{"name": "Secret", "status": "draft", "category": "Secret"})
	client.WaitUntilIdle()
	anonymous := client.WithoutToken()
	productView := apptest.GetJSON[apptest.JSON](anonymous, apptest.BuildProductPath(published.ID))
	assert.Equal(t, true, productView["in_stock"])
	for _, privateField := range []string{"stock", "attributes", "processing"} {
		assert.NotContains(t, productView, privateField)
	}
	anonymous.ExpectStatus(404, "GET", apptest.BuildProductPath(draft.ID), nil)
	for _, path := range []string{
		"/products", "/products?status=draft", "/products?category=Secret",
		"/categories", "/search?q=secret", "/suggest?q=sec",
	} {
		assert.NotContains(t, string(anonymous.ExpectStatus(200, "GET", path, nil).Body), "Secret", path)
	}
	getAllowedOrigin := func(origin string) string {
		response := anonymous.ExpectStatus(200, "GET", "/products", nil, "Origin", origin)
		return response.Header.Get("Access-Control-Allow-Origin")
	}
	assert.Equal(t, "https://shop.example", getAllowedOrigin("https://shop.example"))
	assert.Empty(t, getAllowedOrigin("https://other.example"))
	anonymous.ExpectStatus(401, "GET", "/products", nil, "Authorization", "Bearer wrong")
}

// testPrivateRoutesRequireToken requests each operation that the OpenAPI document does not mark as public.
func testPrivateRoutesRequireToken(t *testing.T, client *apptest.Client) {
	type openAPIDocument struct {
		Paths map[string]map[string]struct{ Security []struct{} }
	}
	anonymous := client.WithoutToken()
	document := apptest.GetJSON[openAPIDocument](anonymous, "/openapi.json")
	require.Greater(t, len(document.Paths), 25)
	for pattern, operations := range document.Paths {
		path := strings.NewReplacer("{", "", "}", "").Replace(pattern)
		for method, operation := range operations {
			if operation.Security == nil {
				anonymous.ExpectStatus(401, strings.ToUpper(method), path, nil)
			} else if method != "get" {
				assert.Contains(t, pattern, "unsubscribe", "no other write is public")
			}
		}
	}
}

func TestInvalidSavesReportTheCauseAndStoreNothing(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		server := apptest.StartServer(t, backend)
		expectRejection := func(expectedStatus int, expectedDetail string, body any) {
			t.Helper()
			response := server.ExpectStatus(expectedStatus, http.MethodPost, "/products", body)
			assert.Equal(t, "application/problem+json", response.Header.Get("Content-Type"))
			assert.Contains(t, apptest.DecodeJSON[huma.ErrorModel](t, response).Detail, expectedDetail)
		}
		buildRawBody := func(contentType, body string) apptest.RawBody {
			return apptest.RawBody{ContentType: contentType, Body: []byte(body)}
		}
		photo := apptest.GeneratePhoto(16, 16)
		filePart := apptest.Part{Name: "photo", Filename: "a.jpg", Content: photo}
		oversizedPart := apptest.Part{Name: "description", Content: bytes.Repeat([]byte("a"), 1<<20+1)}
		truncatedForm := apptest.BuildProductForm("Truncated", photo, photo)
		truncatedForm.Body = truncatedForm.Body[:len(truncatedForm.Body)-200]

		expectRejection(422, "name", nil)
		expectRejection(422, "price", apptest.JSON{"name": "a", "price": "free", "category": "Unused"})
		expectRejection(422, "name", apptest.BuildProductForm("", photo))
		expectRejection(422, "name", buildRawBody("application/x-www-form-urlencoded", "name=100% cotton"))
		expectRejection(422, "images", apptest.BuildProductForm("Many", slices.Repeat([][]byte{photo}, 21)...))
		expectRejection(422, "photo", apptest.EncodeMultipart(filePart))
		expectRejection(415, "images", apptest.BuildProductForm("Text", photo, []byte("%PDF-1.7 not a picture")))
		expectRejection(415, "Content-Type", buildRawBody("text/xml", "<a/>"))
		expectRejection(413, "1 MB", apptest.JSON{"name": "a", "description": strings.Repeat("a", 1<<20)})
		expectRejection(413, "1 MB", apptest.EncodeMultipart(oversizedPart))
		expectRejection(400, "JSON", buildRawBody("application/json", `{"name":`))
		expectRejection(400, "images", truncatedForm)
		for _, path := range []string{
			"/products?limit=201", "/products?cursor=x", "/products?sort=name", "/jobs?cursor=x",
		} {
			server.ExpectStatus(422, http.MethodGet, path, nil)
		}
		assert.Empty(t, apptest.GetJSON[api.Page[view.Product]](server.Client, "/products").Items)
		assert.Empty(t, apptest.GetJSON[api.Page[product.Category]](server.Client, "/categories").Items)
		files, err := filepath.Glob(filepath.Join(backend.DataDirectory, "images", "*", "?", "*"))
		require.NoError(t, err)
		assert.Empty(t, files)
	})
}
