package adminpages_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

func TestAdminSeesOnlyWhatTheirKeyAllowsUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		app := apptest.StartServer(t, backend)
		owner := signIn(t, app)
		createKey := func(name string, scopes ...string) string {
			fields := url.Values{"name": {name}, "scopes": scopes}
			return owner.postForm(http.StatusCreated, "/admin/api-keys", fields).getText("secret")
		}
		rejected := owner.postForm(http.StatusUnprocessableEntity, "/admin/api-keys", url.Values{"name": {"viewer"}})
		require.NotEmpty(t, rejected.getText("scopes-error"))
		app.CreateProduct(apptest.JSON{"name": "Lamp", "price": "10"})

		viewer := signInWith(t, app, createKey("viewer", "read"))
		page := string(viewer.getPage("/admin/products/1").Body)
		for _, hidden := range []string{`href="/admin/jobs"`, `href="/admin/api-keys"`, `id="save"`} {
			require.NotContains(t, page, hidden)
		}
		for _, path := range []string{"/admin/subscriptions", "/admin/jobs", "/admin/imports", "/admin/api-keys"} {
			viewer.sendRequest(http.StatusForbidden, http.MethodGet, path, nil)
		}
		viewer.postForm(http.StatusForbidden, "/admin/products/1/delete", nil)
		forged := viewer
		forged.cookie = strings.Replace(viewer.cookie, "=1.", "=0.", 1)
		require.Contains(t, forged.getRedirect("/admin/jobs"), "/admin/sign-in")

		editor := signInWith(t, app, createKey("<b>editor", "read", "write"))
		edited := editor.getPage("/admin/products/1").fillForm("price", "12")
		editor.postForm(http.StatusSeeOther, "/admin/products/1", edited)
		require.Regexp(t, `<b>editor · Admin pages\s*Price\s*10 → 12`,
			viewer.getPage("/admin/products/1/history").getText("version-2"))

		operator := signInWith(t, app, createKey("operator", "jobs"))
		require.Equal(t, "/admin/jobs", operator.getRedirect("/admin/products"))
		credentials := url.Values{"token": {createKey("prometheus", "metrics")}}
		newPageClient(t, app).postForm(http.StatusForbidden, "/admin/sign-in", credentials)

		owner.postForm(http.StatusSeeOther, "/admin/api-keys/1/revoke", nil)
		require.Contains(t, viewer.getRedirect("/admin/products"), "/admin/sign-in")
	})
}
