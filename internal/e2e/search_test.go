package e2e_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/search"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
)

func getItemNames(client *apptest.Client, path string) (names []string) {
	for _, item := range apptest.GetJSON[api.Page[search.Suggestion]](client, path).Items {
		names = append(names, item.Name)
	}
	return names
}

func TestSampleQueriesReturnExpectedMatches(t *testing.T) {
	t.Parallel()
	cases := readSampleLines(t, "search_cases.tsv")[1:]
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		app := apptest.StartServer(t, backend)
		saved := map[string]bool{}
		for _, line := range cases {
			cells := strings.Split(line, "\t")
			path := "/" + cells[0] + "?q=" + url.QueryEscape(cells[1])
			if cells[0] == "search" {
				path += "&match=exact"
			}
			name := cells[2]
			shouldMatch := cells[3] == "found"
			if !saved[name] {
				saved[name] = app.CreateProduct(apptest.JSON{"name": name}, "Prefer", "wait=60").Processing.HasEnded()
			}
			require.Equal(t, shouldMatch, slices.Contains(getItemNames(app.WithoutToken(), path), name), line)
		}
	})
}

func TestViewReportsRankSearchSuggestionsAndListings(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		app := apptest.StartServer(t, backend)
		anonymousClient := app.WithoutToken()
		green := app.CreateProduct(apptest.JSON{"name": "Tea, green", "stock": 3})
		app.CreateProduct(apptest.JSON{"name": "Tea, black", "external_id": "tea-2", "category": "Pantry > Tea"})
		app.CreateProduct(apptest.JSON{"name": "Tea, white"})
		app.CreateProduct(apptest.JSON{"name": "Tea, secret", "status": "draft"})

		report := apptest.JSON{"views": []apptest.JSON{
			{"product_id": green.ID, "count": 7},
			{"external_id": "tea-2"},
			{"product_id": 404},
		}}
		anonymousClient.ExpectStatus(http.StatusUnauthorized, http.MethodPost, "/views", report)
		accepted := app.ExpectStatus(http.StatusAccepted, http.MethodPost, "/views", report)
		require.Equal(t, api.ViewReceipt{Accepted: 2, Unknown: 1}, apptest.DecodeJSON[api.ViewReceipt](t, accepted))
		invalidItems := map[string]apptest.JSON{
			"count":       {"product_id": green.ID, "count": -1},
			"external_id": {"count": 1},
		}
		for field, item := range invalidItems {
			invalidReport := apptest.JSON{"views": []apptest.JSON{item}}
			response := app.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/views", invalidReport)
			require.Contains(t, string(response.Body), field)
		}
		app.WaitUntilIdle()
		app.MustRunCommand("rebuild", "search")

		expected := []string{"Tea, green", "Tea, black", "Tea, white"}
		for _, path := range []string{"/search?q=teas", "/suggest?q=te", "/products?sort=popular&status=published"} {
			require.Equal(t, expected, getItemNames(anonymousClient, path), path)
			require.Equal(t, expected, getItemNames(app.Client, path), path)
		}
		require.Equal(t, expected[1:2], getItemNames(anonymousClient, "/search?q=tea&category=Pantry"))
		next := apptest.GetJSON[api.Page[struct{}]](anonymousClient, "/search?q=tea&limit=2").NextCursor
		require.Equal(t, expected[2:], getItemNames(anonymousClient, "/search?q=tea&cursor="+*next))
		anonymousResponse := anonymousClient.ExpectStatus(http.StatusOK, http.MethodGet, "/search?q=green", nil)
		require.NotContains(t, string(anonymousResponse.Body), `"stock"`)
		authorizedResponse := app.ExpectStatus(http.StatusOK, http.MethodGet, "/search?q=green", nil)
		require.Contains(t, string(authorizedResponse.Body), `"stock":3`)
		for _, specialText := range []string{"", "%00%ff", "%25_", "%27%22%5C", "%F0%9F%8D%B5"} {
			require.Empty(t, getItemNames(anonymousClient, "/search?category="+specialText+"&q="+specialText))
			require.Empty(t, getItemNames(anonymousClient, "/suggest?q="+specialText))
		}
		tooLongQuery := strings.Repeat("a", 1001)
		anonymousClient.ExpectStatus(http.StatusUnprocessableEntity, http.MethodGet, "/search?q="+tooLongQuery, nil)
	})
}
