package e2e_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/internal/web/view"
)

func TestConditionalRequests(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		server := apptest.StartServer(t, backend)
		const path = "/products/external/m-1"
		mug := apptest.JSON{"name": "Mug"}
		cup := apptest.JSON{"name": "Cup"}

		server.ExpectStatus(http.StatusNotFound, http.MethodPatch, path, mug, "If-None-Match", "*")
		for _, status := range []int{http.StatusCreated, http.StatusOK} {
			server.ExpectStatus(status, http.MethodPut, path, mug, "If-None-Match", "*", "Idempotency-Key", "create")
		}
		for _, method := range []string{http.MethodPut, http.MethodPatch, http.MethodDelete} {
			for _, tags := range []string{"*", `"7", W/"1"`} {
				server.ExpectStatus(http.StatusPreconditionFailed, method, path, cup, "If-None-Match", tags)
			}
		}
		server.ExpectStatus(http.StatusOK, http.MethodPut, path, mug, "If-None-Match", `"7"`)
		notModified := server.ExpectStatus(http.StatusNotModified, http.MethodGet, path, nil, "If-None-Match", "*")
		assert.Empty(t, notModified.Body)
		server.ExpectStatus(http.StatusOK, http.MethodGet, path, nil, "If-None-Match", `"1"`)

		for _, method := range []string{http.MethodGet, http.MethodPatch} {
			for _, tags := range []string{
				`1`, `"1-gzip"`, `W/"1-br"`, `"1--gzip"`, `"1;gzip"`, `"1"-gzip`, `"9", "1-zstd"`,
			} {
				server.ExpectStatus(http.StatusOK, method, path, mug, "If-Match", tags)
			}
			for _, tags := range []string{`"2-gzip"`, `"11-gzip"`, `"1-2"`, `"1a"`, `"-1"`, `""`} {
				server.ExpectStatus(http.StatusPreconditionFailed, method, path, cup, "If-Match", tags)
			}
		}

		server.ExpectStatus(http.StatusNoContent, http.MethodDelete, path, nil, "If-Match", `"1"`)
		recreated := server.ExpectStatus(http.StatusCreated, http.MethodPut, path, cup, "If-None-Match", "*")
		server.ExpectStatus(http.StatusPreconditionFailed, http.MethodPut, path, mug, "If-Match", `"1"`)
		version := strconv.FormatInt(apptest.DecodeJSON[view.Product](t, recreated).Version, 10)
		assert.Equal(t, `"`+version+`"`, recreated.Header.Get("ETag"))
		server.ExpectStatus(http.StatusOK, http.MethodPut, path, mug, "If-Match", `"`+version+`"`)
	})
}

func TestPageOfLargeProductsIsComplete(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		server := apptest.StartServer(t, backend)
		// The lists return the newest product first.
		var expected []string
		for i, size := range []int{1, 300_000, 1, 300_000, 300_000, 1} {
			description := `<img alt="` + strings.Repeat(strconv.Itoa(i), size) + `">`
			server.CreateProduct(apptest.JSON{"name": "Shirt", "description": description})
			expected = append([]string{description}, expected...)
		}
		server.WaitUntilIdle()
		for _, client := range []*apptest.Client{server.Client, server.WithoutToken()} {
			for _, path := range []string{"/products?limit=5", "/search?q=shirt&limit=5"} {
				page := apptest.GetJSON[api.Page[view.Product]](client, path)
				require.Len(t, page.Items, 5, path)
				assert.NotNil(t, page.NextCursor, path)
				for i, productView := range page.Items {
					assert.True(t, productView.Description == expected[i], "%s: description of item %d", path, i)
					assert.Equal(t, client.Token != "", productView.Processing != nil, path)
				}
			}
		}
	})
}
