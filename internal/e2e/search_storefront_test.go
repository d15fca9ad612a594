package e2e_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

// saveStorefrontProducts saves a jacket in three sizes of which one is a draft, two other products and another draft.
func saveStorefrontProducts(client *apptest.Client) {
	newJacket := func(size, price, status string, stock int) apptest.JSON {
		return apptest.JSON{
			"name": "Ridge jacket " + size, "external_id": "ridge-" + size, "price": price, "stock": stock,
			"status": status, "group_id": "ridge", "group_name": "Ridge jacket", "brand": "Norvell",
			"options": apptest.JSON{"Size": size}, "categories": []string{"Wear > Jackets", "Sale"},
			"attributes": apptest.JSON{"supplier": "confidential"},
		}
	}
	for _, body := range []apptest.JSON{
		newJacket("M", "80.00", "published", 0),
		newJacket("L", "90.00", "published", 3),
		newJacket("XXL", "999", "draft", 3),
		{
			"name": "바람막이 재킷", "brand": "Tamsk", "price": "45", "category": "Wear > Jackets", "tags": []string{"new"},
			"options":      apptest.JSON{"Size": "M"},
			"translations": apptest.JSON{"en": apptest.JSON{"name": "Wind jacket"}},
		},
		{"name": "Camping fridge", "category": "Gear"},
		{"name": "Prototype jacket", "brand": "Unannounced", "status": "draft", "category": "Unannounced"},
	} {
		client.CreateProduct(body, "Prefer", "wait=60")
	}
}

func TestStorefrontListsAndSearch(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		writer := apptest.StartServer(t, backend)
		reader := apptest.StartServer(t, backend, "--workers=0")
		saveStorefrontProducts(writer.Client)
		testListFilters(t, reader.WithoutToken())
		testFacetsAndGroups(t, reader.WithoutToken())
		testDraftsRequireTheToken(t, reader.Client)
		testListParameterErrors(t, reader.WithoutToken())
		testSynonyms(t, writer.Client, reader.WithoutToken())
	})
}

func assertItemNames(t *testing.T, client *apptest.Client, expectedByPath map[string]string) {
	t.Helper()
	for path, expected := range expectedByPath {
		assert.Equal(t, expected, strings.Join(getItemNames(client, path), ", "), path)
	}
}

func assertResponse(t *testing.T, client *apptest.Client, path, expectedJSON string) {
	t.Helper()
	assert.JSONEq(t, expectedJSON, string(client.ExpectStatus(http.StatusOK, http.MethodGet, path, nil).Body), path)
}

func testListFilters(t *testing.T, client *apptest.Client) {
	assertItemNames(t, client, map[string]string{
		"/products?sort=-price": "Ridge jacket L, Ridge jacket M, 바람막이 재킷, Camping fridge",

		"/products?sort=price&offset=1&limit=2":                  "Ridge jacket M, Ridge jacket L",
		"/products?category=Sale&category=Gear":                  "Camping fridge, Ridge jacket L, Ridge jacket M",
		"/products?category=Wear>Jackets&brand=tamsk&lang=en-GB": "Wind jacket",
		"/products?option=Size:M&in_stock=true":                  "바람막이 재킷",
		"/products?in_stock=false":                               "Ridge jacket M",
		"/products?price_min=45.01&price_max=80":                 "Ridge jacket M",
		"/products?tag=new&brand=&price_min=&_=1&utm_source=x":   "바람막이 재킷",
		"/products?external_id=ridge-L&external_id=ridge-XXL":    "Ridge jacket L",
		"/products?group_id=ridge&grouped=true&sort=price":       "Ridge jacket M",
		"/search?q=norvell&in_stock=1":                           "Ridge jacket L",
		"/search?q=wind":                                         "바람막이 재킷",
		"/search?q=jakcet&brand=Tamsk&lang=en":                   "Wind jacket",
		"/search?q=jakcet&match=exact":                           "",
		"/search?q=confidential":                                 "",
		"/suggest?q=win":                                         "Wind jacket",
		"/suggest?q=" + url.QueryEscape("바람") + "&lang=en":       "Wind jacket",
	})
	assertResponse(t, client, "/suggest?q=rid&grouped=true", `{"next_cursor": null, "items": [
		{"id": 2, "external_id": "ridge-L", "name": "Ridge jacket L", "group_id": "ridge", "group_name": "Ridge jacket"}
	]}`)
}

func testFacetsAndGroups(t *testing.T, client *apptest.Client) {
	const parameters = "&grouped=true&brand=Norvell&sort=price&facets=brand,category,tag,options,price"
	assertResponse(t, client, "/search?q=jacke&fields=name,match,variant_count,price_range,stock"+parameters, `{
		"items": [{
			"name": "Ridge jacket M", "match": "corrected", "variant_count": 2,
			"price_range": {"min": "80.00", "max": "90.00"}
		}],
		"next_cursor": null,
		"total": 1,
		"facets": {
			"brand": [{"value": "Norvell", "count": 1}, {"value": "Tamsk", "count": 1}],
			"category": [
				{"value": "Sale", "count": 1}, {"value": "Wear", "count": 1}, {"value": "Wear > Jackets", "count": 1}
			],
			"tag": [],
			"options": {"Size": [{"value": "L", "count": 1}, {"value": "M", "count": 1}]},
			"price": {"min": "80.00", "max": "90.00"}
		}
	}`)
	assertResponse(t, client, "/products?offset=9&facets=brand&facet_limit=1", `{
		"items": [], "next_cursor": null, "total": 4, "facets": {"brand": [{"value": "Norvell", "count": 2}]}
	}`)
}

func testDraftsRequireTheToken(t *testing.T, client *apptest.Client) {
	assertItemNames(t, client, map[string]string{
		"/search?q=protot":               "",
		"/search?q=protot&status=all":    "Prototype jacket",
		"/search?q=ridg&status=draft":    "Ridge jacket XXL",
		"/products?category=Unannounced": "Prototype jacket",
	})
	paths := []string{"/search?q=protot&status=all", "/products?status=draft", "/products?brand=Unannounced"}
	for _, path := range paths {
		assertResponse(t, client.WithoutToken(), path+"&facets=category,options,price", `{
			"items": [], "next_cursor": null, "total": 0,
			"facets": {"category": [], "options": {}, "price": {"min": null, "max": null}}
		}`)
	}
}

func testListParameterErrors(t *testing.T, client *apptest.Client) {
	for parameters, expected := range map[string]string{
		"min_price=5":        "min_price: is not a parameter",
		"price_min=cheap":    "price_min",
		"option=M":           "Size:M",
		"facets=brand,stock": `unknown name \"stock\"`,
		"fields=title":       `unknown name \"title\"`,
		"lang=not+one":       "lang",
		"in_stock=maybe":     "in_stock",
		"offset=10001":       "offset",
		"facet_limit=1001":   "facet_limit",
		"offset=1&cursor=x":  "offset_with_cursor",
		"option=a:1&option=b:1&option=c:1&option=d:1&option=e:1&option=f:1&option=g:1&option=h:1&option=i:1" +
			"&option=j:1&option=k:1": "too_many_option_filters",
	} {
		for _, path := range []string{"/products?", "/search?q=a&"} {
			response := client.ExpectStatus(http.StatusUnprocessableEntity, http.MethodGet, path+parameters, nil)
			assert.Contains(t, string(response.Body), expected)
		}
	}
}

func testSynonyms(t *testing.T, writer, reader *apptest.Client) {
	assertResponse(t, writer, "/synonyms", `{"items": []}`)
	putSynonyms := func(expectedStatus int, items ...[]string) {
		writer.ExpectStatus(expectedStatus, http.MethodPut, "/synonyms", apptest.JSON{"items": items})
	}
	putSynonyms(http.StatusOK, []string{"fridge", "refrigerator", "냉장고"})
	putSynonyms(http.StatusUnprocessableEntity, []string{"alone"})
	putSynonyms(http.StatusUnprocessableEntity, []string{"fridge", "?"})
	assertResponse(t, writer, "/synonyms", `{"items": [["fridge", "refrigerator", "냉장고"]]}`)
	require.Equal(t, []string{"Camping fridge"}, getItemNames(reader, "/search?q="+url.QueryEscape("냉장고")))
	putSynonyms(http.StatusOK, []string{"coat", "jacket"})
	require.Empty(t, getItemNames(reader, "/search?q=refrigerator"))
}
