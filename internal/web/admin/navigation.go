package admin

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// BuildURL returns the URL of the first page of the current list, with query parameters replaced by
// namesAndValues, in which names and values alternate. An empty value removes its parameter.
func (p *pageContext) BuildURL(namesAndValues ...string) string {
	query := url.Values{}
	for name, values := range p.query {
		isTransient := name == "cursor" || name == "saved" || name == "shown"
		if !isTransient && values[0] != "" {
			query.Set(name, values[0])
		}
	}
	for pair := range slices.Chunk(namesAndValues, 2) {
		query.Del(pair[0])
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return formatURL(p.request.URL.Path, query)
}

// redirectTo responds with 303. It returns nil, so that a handler can return its result.
func (p *pageContext) redirectTo(location string) error {
	http.Redirect(p.response, p.request, location, http.StatusSeeOther)
	return nil
}

// redirectBack redirects to the Referer if that is an admin page, and to fallbackPath otherwise.
// The notice parameter is a key of the label group "notice", or empty.
func (p *pageContext) redirectBack(fallbackPath, notice string) error {
	target, err := url.Parse(p.request.Referer())
	if err != nil || !isAdminURL(target.Path) {
		target = &url.URL{Path: fallbackPath}
	}
	query := target.Query()
	if notice != "" {
		query.Set("notice", notice)
	}
	return p.redirectTo(formatURL(target.Path, query))
}

// sanitizeRedirect returns location if it is an admin page, and Home otherwise. It prevents open redirects.
func sanitizeRedirect(location string) string {
	if isAdminURL(location) {
		return location
	}
	return HomePath
}

// isAdminURL reports whether location starts with a normalized path under /admin/. Browsers treat a backslash as
// a slash, so a path that contains one is not normalized.
func isAdminURL(location string) bool {
	urlPath, _, _ := strings.Cut(location, "?")
	return strings.HasPrefix(urlPath, "/admin/") && path.Clean(urlPath) == urlPath && !strings.Contains(urlPath, `\`)
}

func formatURL(urlPath string, query url.Values) string {
	return (&url.URL{Path: urlPath, RawQuery: query.Encode()}).String()
}
