package api

import (
	"slices"

	"aftersave/internal/auth"
)

// listRouteScopes returns the scopes that allow route, which has the form "METHOD PATH". Only auth.ScopeAdmin allows
// a route that is not listed, so a new route is denied to other keys by default.
func listRouteScopes(route string) []auth.Scope {
	routesByScope := map[auth.Scope][]string{
		auth.ScopeRead: {
			"GET /products", "GET /products/{id}", "GET /products/external/{external_id}", "GET /products/{id}/history",
			"GET /categories", "GET /search", "GET /suggest", "GET /synonyms", "GET /export",
			"GET /media/{image}/original",
		},
		auth.ScopeWrite: {
			"POST /products", "PATCH /products/{id}", "DELETE /products/{id}",
			"PUT /products/external/{external_id}", "PATCH /products/external/{external_id}",
			"DELETE /products/external/{external_id}",
			"POST /products/{id}/images", "DELETE /products/{id}/images/{image}",
			"POST /products/{id}/images/{image}/retry", "POST /images/retry", "PUT /synonyms",
			"GET /imports", "POST /imports", "GET /imports/{id}", "POST /imports/{id}/confirm",
			"POST /imports/{id}/cancel", "POST /imports/{id}/undo", "GET /imports/{id}/changes",
		},
		// The handler of these routes also checks that the request has no other field.
		auth.ScopeStock: {"PATCH /products/{id}", "PATCH /products/external/{external_id}"},
		auth.ScopeViews: {"POST /views"},
		auth.ScopeSubscriptions: {
			"GET /subscriptions", "POST /subscriptions", "GET /subscriptions/{id}", "DELETE /subscriptions/{id}",
			"POST /subscriptions/{id}/rotate-secret", "GET /subscriptions/{id}/deliveries",
			"POST /subscriptions/{id}/deliveries/{delivery}/retry",
			"GET /subscriptions/export", "POST /subscriptions/import",
		},
		auth.ScopeJobs: {
			"GET /queues", "GET /pipeline", "GET /jobs", "POST /jobs", "POST /jobs/{id}/retry",
			"POST /queues/{kind}/retry", "POST /queues/{kind}/pause", "POST /queues/{kind}/resume",
			"POST /queues/{kind}/cancel", "POST /rebuilds", "POST /checks", "GET /source",
		},
		auth.ScopeMetrics: {"GET /metrics"},
	}
	return slices.DeleteFunc(auth.ListScopes(), func(scope auth.Scope) bool {
		return !slices.Contains(routesByScope[scope], route)
	})
}
