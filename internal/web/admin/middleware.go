package admin

import (
	"fmt"
	"net/http"
	"net/url"

	"aftersave/internal/auth"
	"aftersave/internal/validation"
)

// contentSecurityPolicy allows only same-origin files, and no inline script or style. The previews of selected
// images use blob: URLs.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// pageHandler serves one request. If it returns an error, the error page is rendered.
type pageHandler func(*pageContext) error

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
	s.mux.ServeHTTP(w, r)
}

// registerPublic adds a route that needs no session. It rejects cross-origin requests that could change state.
func (s *Site) registerPublic(pattern string, handler pageHandler) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		page := s.newPageContext(w, r)
		if err := s.crossOrigin.Check(r); err != nil {
			page.renderErrorPage(validation.New(validation.CodeCrossOriginRequest, nil))
			return
		}
		if err := handler(page); err != nil {
			page.renderErrorPage(err)
		}
	})
}

// registerProtected adds a route that needs a session, with the scope that findPageScope returns for it.
func (s *Site) registerProtected(pattern string, handler pageHandler) {
	scope := findPageScope(pattern)
	s.registerPublic(pattern, func(page *pageContext) error {
		caller, err := s.findSessionCaller(page)
		if err != nil {
			return err
		}
		if caller == nil {
			return requireSignIn(page)
		}
		page.Caller = caller
		page.Sections = s.listSections(caller)
		if !caller.HasAnyScope(scope) && pattern != fallbackPattern {
			return rejectCaller(page, scope)
		}
		isOutboundEnabled, err := s.services.DB.IsOutboundEnabled(page.ctx)
		if err != nil {
			return fmt.Errorf("read the outbound setting: %w", err)
		}
		page.IsOutboundDisabled = !isOutboundEnabled
		return handler(page)
	})
}

// rejectCaller responds to a request whose key lacks scope. From the default page, it redirects to an allowed one.
func rejectCaller(page *pageContext, scope auth.Scope) error {
	if page.request.URL.Path == HomePath && len(page.Sections) > 0 {
		return page.redirectTo("/admin/" + page.Sections[0])
	}
	page.drainBody()
	return auth.NewScopeError(scope)
}

// requireSignIn responds to a request that has no session.
func requireSignIn(page *pageContext) error {
	if page.request.Method != http.MethodPost {
		return page.redirectTo(signInPath + "?next=" + url.QueryEscape(page.request.URL.RequestURI()))
	}
	// A redirect would discard the form's input. Instead, forms.js copies this alert into the submitting page.
	page.Alert = page.Translate("You were signed out, so nothing was saved. Sign in in another tab, then try again.")
	return page.renderTemplate(http.StatusUnauthorized, "sign-in", HomePath)
}
