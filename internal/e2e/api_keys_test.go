package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/auth"
	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
)

// createKey returns the Authorization header of a new key, as a name and a value.
func createKey(server *apptest.App, name string, scopes ...auth.Scope) []string {
	secret := server.MustRunCommand("api-keys", "create", name, "--scopes", auth.JoinScopes(scopes, ","))
	return []string{"Authorization", "Bearer " + strings.TrimSpace(secret)}
}

func TestEveryRouteAllowsExactlyItsScopes(t *testing.T) {
	t.Parallel()
	// A route that matches no pattern must be denied to every scope but admin.
	patternsByScope := map[auth.Scope]string{
		auth.ScopeRead:          `^GET /(products.*|categories|search|suggest|synonyms|export|media/{image}/original)$`,
		auth.ScopeWrite:         `^(POST|PUT|PATCH|DELETE) /(products.*|images/retry|synonyms)$| /imports`,
		auth.ScopeStock:         `^PATCH /products/`,
		auth.ScopeViews:         `^POST /views$`,
		auth.ScopeSubscriptions: ` /subscriptions`,
		auth.ScopeJobs:          ` /(jobs|queues|pipeline|rebuilds|checks)|^GET /source$`,
		auth.ScopeMetrics:       `^GET /metrics$`,
		auth.ScopeAdmin:         ``,
	}
	unscoped := regexp.MustCompile(` /(healthz|readyz|unsubscribe.*|media/{placeholder}|media/{image}/{rendition}.*)$`)
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t), "--workers", "0")
	type document struct {
		Paths map[string]map[string]json.RawMessage
	}
	paths := apptest.GetJSON[document](server.Client, "/openapi.json").Paths
	require.Greater(t, len(paths), 30)
	require.Len(t, patternsByScope, len(auth.ListScopes()))
	for scope, pattern := range patternsByScope {
		header := createKey(server, "key for "+string(scope), scope)
		for path, operations := range paths {
			for method := range operations {
				route := strings.ToUpper(method) + " " + path
				url := regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "999")
				response, err := server.SendRequest(strings.ToUpper(method), url, nil, header...)
				require.NoError(t, err)
				isAllowed := regexp.MustCompile(pattern).MatchString(route) || unscoped.MatchString(route)
				assert.Equal(t, !isAllowed, response.Status == http.StatusForbidden, "%s with %s", route, scope)
				assert.NotEqual(t, http.StatusUnauthorized, response.Status, "%s with %s", route, scope)
			}
		}
	}
}

func TestKeyWorksAndIsRevokedOnEveryProcess(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		t.Parallel()
		server := apptest.StartServer(t, backend, "--workers", "0")
		other := apptest.StartServer(t, backend, "--workers", "0")
		unknownKey := []string{"Authorization", "Bearer aftersave_X"}
		other.ExpectStatus(http.StatusUnauthorized, http.MethodGet, "/metrics", nil, unknownKey...)
		header := createKey(server, " prometheus ", auth.ScopeMetrics)
		require.Regexp(t, `1 +prometheus +metrics +never`, server.MustRunCommand("api-keys", "list"))
		other.ExpectStatus(http.StatusOK, http.MethodGet, "/metrics", nil, header...)
		server.ExpectStatus(http.StatusOK, http.MethodGet, "/metrics", nil, header...)
		listed := apptest.GetJSON[api.Page[auth.Key]](server.Client, "/api-keys").Items[0]
		require.NotNil(t, listed.LastUsedAt)
		require.Empty(t, listed.Secret)

		server.MustRunCommand("api-keys", "revoke", "1")
		server.ExpectStatus(http.StatusUnauthorized, http.MethodGet, "/metrics", nil, header...)
		testenv.WaitUntil(t, "the other process to reject the key", func() bool {
			response, err := other.SendRequest(http.MethodGet, "/metrics", nil, header...)
			return err == nil && response.Status == http.StatusUnauthorized
		})
		server.ExpectStatus(http.StatusNotFound, http.MethodDelete, "/api-keys/1", nil)
		for _, invalid := range []apptest.JSON{
			{"name": "Token", "scopes": []string{"read"}},
			{"name": "two\nlines", "scopes": []string{"read"}},
			{"name": "erp", "scopes": []string{"reed"}},
			{"name": "erp", "scopes": []string{}},
		} {
			server.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/api-keys", invalid)
		}
	})
}

func TestStockKeySetsAndSeesOnlyStock(t *testing.T) {
	t.Parallel()
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	saved := server.CreateProduct(apptest.JSON{"name": "Lamp", "attributes": apptest.JSON{"cost": 4}})
	path := apptest.BuildProductPath(saved.ID)
	header := createKey(server, "erp", auth.ScopeStock)
	response := server.ExpectStatus(http.StatusOK, http.MethodPatch, path, apptest.JSON{"stock": 0}, header...)
	require.JSONEq(t, `{"id": 1, "version": 2, "stock": 0, "in_stock": false}`, string(response.Body))
	for _, body := range []any{
		apptest.JSON{"stock": 1, "price": "1"},
		apptest.JSON{"stock": 1, "description": ""},
		apptest.JSON{"image_urls": []string{}},
		apptest.EncodeMultipart(apptest.Part{Name: "images", Filename: "a.jpg", Content: apptest.GeneratePhoto(8, 8)}),
	} {
		server.ExpectStatus(http.StatusForbidden, http.MethodPatch, path, body, header...)
	}
	require.EqualValues(t, 2, server.WaitUntilProcessed(saved.ID).Version)
	server.Stop()
	line := server.Log.FindLines("api key used", "")[0]
	require.Equal(t, "erp", line["actor"])
	require.Equal(t, response.Header.Get("X-Request-Id"), line["request_id"])
	require.NotContains(t, server.Log.String(), strings.TrimPrefix(header[1], "Bearer "))
}

func TestHistoryListsEachSaveWithItsActor(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		t.Parallel()
		server := apptest.StartServer(t, backend)
		path := apptest.BuildProductPath(server.CreateProduct(apptest.JSON{"name": "Lamp", "price": "10.00"}).ID)
		header := createKey(server, "erp", auth.ScopeWrite)
		for stock := range 3 {
			server.ExpectStatus(http.StatusOK, http.MethodPatch, path, apptest.JSON{"stock": stock}, header...)
		}
		server.ExpectStatus(http.StatusOK, http.MethodPatch, path, apptest.JSON{"price": "12", "tags": []string{"new"}})
		readHistory := func(limit int) (summaries []string) {
			for cursor := new(""); cursor != nil; {
				url := fmt.Sprintf("%s/history?limit=%d&cursor=%s", path, limit, *cursor)
				page := apptest.GetJSON[api.Page[api.HistoryEntry]](server.Client, url)
				for _, entry := range page.Items {
					summary := fmt.Sprint(entry.Version, " ", entry.Actor, " ", entry.Source)
					for _, name := range []string{"price", "stock", "tags"} {
						if change, found := entry.Changes[name]; found {
							summary += fmt.Sprintf(" %s %s>%s", name, change.From, change.To)
						}
					}
					summaries = append(summaries, summary)
				}
				cursor = page.NextCursor
			}
			return summaries
		}
		expected := []string{
			`5 token api price "10.00">"12" tags []>["new"]`,
			`4 erp api stock 1>2`,
			`3 erp api stock 0>1`,
			`2 erp api stock null>0`,
			`1 token api price null>"10.00"`,
		}
		for _, limit := range []int{1, 2, 5, 50} {
			require.Equal(t, expected, readHistory(limit), "limit %d", limit)
		}

		server.ExpectStatus(http.StatusNoContent, http.MethodDelete, path, nil, header...)
		expected = slices.Insert(expected, 0, `6 erp api price "12">null stock 2>null tags ["new"]>null`)
		require.Equal(t, expected, readHistory(2))
		server.ExpectStatus(http.StatusNotFound, http.MethodGet, "/products/999/history", nil)
	})
}
