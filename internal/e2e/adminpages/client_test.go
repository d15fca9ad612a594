package adminpages_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

// pageClient requests the admin pages with a session cookie, as a browser without JavaScript does.
type pageClient struct {
	t         testing.TB
	anonymous *apptest.Client
	cookie    string
}

func newPageClient(t testing.TB, app *apptest.App) pageClient {
	return pageClient{t: t, anonymous: app.WithoutToken()}
}

// signIn returns a client that has a session.
func signIn(t testing.TB, app *apptest.App) pageClient { return signInWith(t, app, apptest.Token) }

func signInWith(t testing.TB, app *apptest.App, secret string) pageClient {
	client := newPageClient(t, app)
	credentials := url.Values{"token": {secret}}
	response := client.anonymous.ExpectStatus(http.StatusSeeOther, http.MethodPost, "/admin/sign-in", credentials)
	client.cookie, _, _ = strings.Cut(response.Header.Get("Set-Cookie"), ";")
	return client
}

// withServer returns a client that sends the cookie of c to app.
func (c pageClient) withServer(app *apptest.App) pageClient {
	c.anonymous = app.WithoutToken()
	return c
}

// sendRequest fails the test unless the response has expectedStatus. In headers, names and values alternate.
func (c pageClient) sendRequest(expectedStatus int, method, path string, body any, headers ...string) htmlPage {
	c.t.Helper()
	headers = append(headers, "Cookie", c.cookie)
	return parsePage(c.t, c.anonymous.ExpectStatus(expectedStatus, method, path, body, headers...))
}

func (c pageClient) getPage(path string, headers ...string) htmlPage {
	c.t.Helper()
	return c.sendRequest(http.StatusOK, http.MethodGet, path, nil, headers...)
}

// getRedirect expects the status 303 from a GET of path, and returns the Location header.
func (c pageClient) getRedirect(path string) string {
	c.t.Helper()
	return c.sendRequest(http.StatusSeeOther, http.MethodGet, path, nil).Header.Get("Location")
}

func (c pageClient) postForm(expectedStatus int, path string, body any, headers ...string) htmlPage {
	c.t.Helper()
	return c.sendRequest(expectedStatus, http.MethodPost, path, body, headers...)
}

// waitForText polls path until the element with elementID contains expected, and returns that page.
func (c pageClient) waitForText(path, elementID, expected string) htmlPage {
	c.t.Helper()
	var page htmlPage
	testenv.WaitUntil(c.t, fmt.Sprintf("%q on %s", expected, path), func() bool {
		page = c.getPage(path)
		return strings.Contains(page.getText(elementID), expected)
	})
	return page
}
