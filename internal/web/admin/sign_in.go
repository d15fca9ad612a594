package admin

import (
	"context"
	"net/http"
	"strings"
	"time"

	"aftersave/internal/auth"
)

const (
	signInPath      = "/admin/sign-in"
	sessionLifetime = 14 * 24 * time.Hour
	linkLifetime    = 15 * time.Minute
)

// CreateSignInLink returns a single-use URL under baseURL that starts a session. It expires after 15 minutes.
func (s *Site) CreateSignInLink(ctx context.Context, baseURL string) (string, error) {
	secret, err := s.sessions.createSecret(ctx, linkSecret, 0, linkLifetime)
	if err != nil {
		return "", err
	}
	return baseURL + "/admin/link?code=" + secret, nil
}

// getSessionCookieName includes the database's identity, because browsers share cookies between all ports of a host.
func (s *Site) getSessionCookieName() string { return "aftersave_session_" + s.services.DB.Identity() }

// findSessionCaller returns nil unless the request has a session whose key has not been revoked.
func (s *Site) findSessionCaller(page *pageContext) (*auth.Caller, error) {
	secret := page.getCookie(s.getSessionCookieName())
	if secret == "" {
		return nil, nil
	}
	isValid, err := s.sessions.isValidSecret(page.ctx, sessionSecret, secret)
	if err != nil || !isValid {
		return nil, err
	}
	return s.services.Keyring.FindCaller(page.ctx, parseKeyID(secret))
}

func (s *Site) showSignIn(page *pageContext) error {
	return page.renderTemplate(http.StatusOK, "sign-in", sanitizeRedirect(page.GetParameter("next")))
}

func (s *Site) signIn(page *pageContext) error {
	fields := page.parseForm()
	nextURL := sanitizeRedirect(fields.Get("next"))
	caller, err := s.services.Keyring.Authenticate(page.ctx, strings.TrimSpace(fields.Get("token")))
	switch {
	case err != nil:
		return err
	case caller == nil:
		page.Errors["token"] = page.Translate("That is neither an API key nor this server's token.")
		return page.renderTemplate(http.StatusUnauthorized, "sign-in", nextURL)
	case len(s.listSections(caller)) == 0:
		page.Errors["token"] = page.Translate("The scopes of this key allow no page.")
		return page.renderTemplate(http.StatusForbidden, "sign-in", nextURL)
	}
	return s.startSession(page, caller.KeyID, nextURL)
}

func (s *Site) signInWithLink(page *pageContext) error {
	// Link checkers send HEAD requests, which must not consume the secret.
	if page.request.Method == http.MethodHead {
		return nil
	}
	wasValid, err := s.sessions.consumeSecret(page.ctx, linkSecret, page.GetParameter("code"))
	if err != nil {
		return err
	}
	if wasValid {
		return s.startSession(page, 0, HomePath)
	}
	caller, err := s.findSessionCaller(page)
	if err != nil {
		return err
	}
	if caller != nil {
		return page.redirectTo(HomePath)
	}
	page.Alert = page.Translate("This link has been used or has expired. Sign in with the token.")
	return page.renderTemplate(http.StatusUnauthorized, "sign-in", HomePath)
}

// startSession starts a session of the API key with keyID, or of the server's token if keyID is 0.
func (s *Site) startSession(page *pageContext, keyID int64, nextURL string) error {
	secret, err := s.sessions.createSecret(page.ctx, sessionSecret, keyID, sessionLifetime)
	if err != nil {
		return err
	}
	page.setCookie(s.getSessionCookieName(), secret, sessionLifetime)
	return page.redirectTo(nextURL)
}

func (s *Site) signOut(page *pageContext) error {
	cookieName := s.getSessionCookieName()
	if _, err := s.sessions.consumeSecret(page.ctx, sessionSecret, page.getCookie(cookieName)); err != nil {
		return err
	}
	page.setCookie(cookieName, "", -sessionLifetime)
	return page.redirectTo(signInPath)
}
