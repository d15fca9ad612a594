package admin

import (
	"net/http"
	"strings"
	"time"
)

// getCookie returns the value of the cookie name, or "" if the request has none.
func (p *pageContext) getCookie(name string) string {
	cookie, err := p.request.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie sets a cookie for the admin pages. A negative lifetime deletes it.
func (p *pageContext) setCookie(name, value string, lifetime time.Duration) {
	// The server does not terminate TLS, so only these headers show that a proxy did.
	header := p.request.Header
	isHTTPS := strings.HasPrefix(header.Get("X-Forwarded-Proto"), "https") ||
		strings.HasPrefix(header.Get("Origin"), "https://")
	http.SetCookie(p.response, &http.Cookie{
		Name:     name,
		Value:    value,
		Path:     "/admin",
		MaxAge:   int(lifetime.Seconds()),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
		Secure:   isHTTPS,
	})
}
