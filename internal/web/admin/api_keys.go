package admin

import (
	"net/http"
	"slices"

	"aftersave/internal/auth"
)

// keysPage is the data of api-keys.html.
type keysPage struct {
	Keys []auth.Key
	// Created is the key that this response created, with its secret, or nil.
	Created *auth.Key
	// Form holds the values of a rejected submission.
	Form auth.KeyRequest
}

// ListScopes returns the checkboxes of the form.
func (keysPage) ListScopes() []auth.Scope { return auth.ListScopes() }

// IsChecked reports whether the rejected submission had scope.
func (p keysPage) IsChecked(scope auth.Scope) bool { return slices.Contains(p.Form.Scopes, scope) }

func (s *Site) listKeys(page *pageContext) error {
	return s.renderKeys(page, http.StatusOK, keysPage{})
}

func (s *Site) renderKeys(page *pageContext, status int, data keysPage) (err error) {
	data.Keys, err = s.services.Keyring.ListKeys(page.ctx)
	if err != nil {
		return err
	}
	return page.renderTemplate(status, "api-keys", data)
}

func (s *Site) createKey(page *pageContext) error {
	fields := page.parseForm()
	request := auth.KeyRequest{Name: fields.Get("name")}
	for _, scope := range fields["scopes"] {
		request.Scopes = append(request.Scopes, auth.Scope(scope))
	}
	key, err := s.services.Keyring.CreateKey(page.ctx, request)
	if err != nil {
		return s.renderKeys(page, page.showError(err, "name", "scopes"), keysPage{Form: request})
	}
	return s.renderKeys(page, http.StatusCreated, keysPage{Created: &key})
}

func (s *Site) revokeKey(page *pageContext) error {
	if err := s.services.Keyring.RevokeKey(page.ctx, page.parsePathID("id")); err != nil {
		return err
	}
	return page.redirectTo("/admin/api-keys?notice=revoked")
}
