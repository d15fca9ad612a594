package api

import (
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"go.uber.org/zap"

	"aftersave/internal/auth"
)

// allowAnonymous returns the Security of an operation for which the token is optional.
func allowAnonymous() []map[string][]string {
	return []map[string][]string{{}, {securitySchemeName: {}}}
}

// accessRule says who may call one route.
type accessRule struct {
	route    string
	isPublic bool
	scopes   []auth.Scope
}

func newAccessRule(operation huma.Operation) accessRule {
	route := operation.Method + " " + operation.Path
	return accessRule{route: route, isPublic: operation.Security != nil, scopes: listRouteScopes(route)}
}

// authenticateRequest records in state the caller that the Authorization header of r names.
func (s *Server) authenticateRequest(state *requestState, r *http.Request) (err error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	state.caller, err = s.keyring.Authenticate(r.Context(), strings.TrimSpace(secret))
	state.hasInvalidToken = state.caller == nil
	return err
}

// authorizeRequest returns an error if rule does not allow r. A public route also rejects an invalid token, and
// a key without its scope, which would otherwise receive the anonymous response without any error.
func (s *Server) authorizeRequest(rule accessRule, w http.ResponseWriter, r *http.Request) error {
	state := getRequestState(r.Context())
	if rule.isPublic {
		w.Header().Add("Vary", "Authorization")
	}
	if state.caller == nil {
		if rule.isPublic && !state.hasInvalidToken {
			return nil
		}
		return errTokenRequired
	}
	isAllowed := state.caller.HasAnyScope(rule.scopes...) || rule.isPublic && len(rule.scopes) == 0
	isOrdinaryRead := r.Method == http.MethodGet && !strings.HasSuffix(rule.route, "/export")
	if state.caller.KeyID != 0 && (!isAllowed || !isOrdinaryRead) {
		s.log.Info("api key used", zap.String("actor", state.caller.Name), zap.Int64("key_id", state.caller.KeyID),
			zap.String("route", rule.route), zap.Bool("allowed", isAllowed), zap.String("request_id", state.requestID))
	}
	if !isAllowed {
		return auth.NewScopeError(rule.scopes...)
	}
	return nil
}
