package adminpages_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/admin"
)

func createSignInLink(t *testing.T, db *database.DB) string {
	site := admin.New(admin.Services{DB: db}, apptest.Token, "", zap.NewNop())
	link, err := site.CreateSignInLink(t.Context(), "")
	require.NoError(t, err)
	require.NotContains(t, link, apptest.Token)
	return link
}

func expireSessionsAndLinks(t *testing.T, db *database.DB) {
	require.NoError(t, db.Write(t.Context(), func(tx *database.Tx) error {
		_, err := tx.ExecContext(t.Context(), "UPDATE aftersave_admin_passes SET expires_at = ?", int64(db.Now())-1e6)
		return err
	}))
}

func TestSessionsAndLinksAreSharedByServersWithTheSameToken(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		first := apptest.StartServer(t, backend, "--workers", "0")
		second := apptest.StartServer(t, backend, "--workers", "0")
		withOtherToken := apptest.StartServer(t, backend, "--workers", "0", "--token", "another-token")
		db, _ := backend.Open(t)

		client := signIn(t, first)
		require.NotContains(t, client.cookie, apptest.Token)
		client.withServer(second).getPage(admin.HomePath)
		client.withServer(withOtherToken).getRedirect(admin.HomePath)
		// A session does not authenticate API requests.
		client.sendRequest(http.StatusUnauthorized, http.MethodGet, "/queues", nil)
		client.withServer(second).postForm(http.StatusSeeOther, "/admin/sign-out", nil)
		client.getRedirect(admin.HomePath)

		link := createSignInLink(t, db)
		withOtherToken.WithoutToken().ExpectStatus(http.StatusUnauthorized, http.MethodGet, link, nil)
		first.WithoutToken().ExpectStatus(http.StatusOK, http.MethodHead, link, nil)
		response := second.WithoutToken().ExpectStatus(http.StatusSeeOther, http.MethodGet, link, nil)
		cookie, err := http.ParseSetCookie(response.Header.Get("Set-Cookie"))
		require.NoError(t, err)
		require.True(t, cookie.HttpOnly)
		require.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
		client.cookie = cookie.Name + "=" + cookie.Value
		client.getPage(admin.HomePath)
		first.WithoutToken().ExpectStatus(http.StatusUnauthorized, http.MethodGet, link, nil)

		link = createSignInLink(t, db)
		expireSessionsAndLinks(t, db)
		first.WithoutToken().ExpectStatus(http.StatusUnauthorized, http.MethodGet, link, nil)
		client.getRedirect(admin.HomePath)

		require.NotContains(t, first.Log.String(), apptest.Token)
		require.NotContains(t, first.Log.String(), "/admin/link")
	})
}

func TestAnonymousAndCrossOriginRequestsAreRejected(t *testing.T) {
	app := startServerWithoutWorkers(t)
	app.CreateProduct(apptest.JSON{"name": "Kept"})
	const deletePath = "/admin/products/1/delete"

	anonymous := newPageClient(t, app)
	require.Equal(t, admin.HomePath, anonymous.getRedirect("/"))
	for _, path := range []string{
		admin.HomePath, "/admin/products/1", "/admin/export", "/admin/jobs", "/admin/pipeline", "/admin/imports",
		"/admin/subscriptions",
	} {
		require.Equal(t, "/admin/sign-in?next="+url.QueryEscape(path), anonymous.getRedirect(path))
	}
	require.Contains(t, anonymous.postForm(http.StatusUnauthorized, deletePath, nil).getText("alert"), "signed out")
	rejected := anonymous.postForm(http.StatusUnauthorized, "/admin/sign-in", url.Values{"token": {"wrong"}})
	require.NotEmpty(t, rejected.getText("token-error"))

	client := signIn(t, app)
	client.postForm(http.StatusForbidden, deletePath, nil, "Origin", "http://other.example")
	client.postForm(http.StatusForbidden, deletePath, nil, "Sec-Fetch-Site", "same-site")
	listPage := client.getPage(admin.HomePath)
	require.Contains(t, listPage.getText("main"), "Kept")
	require.Contains(t, listPage.Header.Get("Content-Security-Policy"), "default-src 'none'")
	require.NotContains(t, listPage.Header.Get("Content-Security-Policy"), "unsafe")
}

func TestSignInRedirectsOnlyToAdminPages(t *testing.T) {
	client := newPageClient(t, startServerWithoutWorkers(t))
	for nextURL, expected := range map[string]string{
		"/admin/jobs?state=waiting": "/admin/jobs?state=waiting",
		"https://other.example/":    admin.HomePath,
		"//other.example/admin/":    admin.HomePath,
		`/admin/../\other.example`:  admin.HomePath,
	} {
		// A pasted token often ends with a newline.
		fields := url.Values{"token": {apptest.Token + "\n"}, "next": {nextURL}}
		response := client.postForm(http.StatusSeeOther, "/admin/sign-in", fields, "X-Forwarded-Proto", "https")
		require.Equal(t, expected, response.Header.Get("Location"))
		require.Contains(t, response.Header.Get("Set-Cookie"), "; Secure")
	}
}
