// Package auth identifies the caller of a request, by the server's token or by a scoped API key.
package auth

import "slices"

// Scope is a group of routes that an API key may call. The values are stored.
type Scope string

// The tables in packages api and admin list the routes of each scope.
const (
	ScopeRead          Scope = "read"
	ScopeWrite         Scope = "write"
	ScopeStock         Scope = "stock"
	ScopeViews         Scope = "views"
	ScopeSubscriptions Scope = "subscriptions"
	ScopeJobs          Scope = "jobs"
	ScopeMetrics       Scope = "metrics"
	// ScopeAdmin includes every other scope, because it can create a key with any of them.
	ScopeAdmin Scope = "admin"
)

// ListScopes returns every scope.
func ListScopes() []Scope {
	return []Scope{
		ScopeRead, ScopeWrite, ScopeStock, ScopeViews, ScopeSubscriptions, ScopeJobs, ScopeMetrics, ScopeAdmin,
	}
}

// tokenName is the Caller.Name of the server's token. No key may have it.
const tokenName = "token"

// Caller is an authenticated client.
type Caller struct {
	// KeyID is 0 for the server's token.
	KeyID int64
	// Name is the actor in logs and in the history of products.
	Name   string
	scopes []Scope
}

// HasAnyScope reports whether the caller has ScopeAdmin or one of scopes. The receiver is nil for an anonymous client.
func (c *Caller) HasAnyScope(scopes ...Scope) bool {
	return c != nil && slices.ContainsFunc(c.scopes, func(granted Scope) bool {
		return granted == ScopeAdmin || slices.Contains(scopes, granted)
	})
}
