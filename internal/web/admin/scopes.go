package admin

import (
	"slices"

	"aftersave/internal/auth"
)

// findPageScope returns the scope that allows the route with pattern. A route that is not listed needs
// auth.ScopeAdmin, so a new page is denied to other keys by default.
func findPageScope(pattern string) auth.Scope {
	patternsByScope := map[auth.Scope][]string{
		auth.ScopeRead: {
			"GET /admin/products", "GET /admin/products/{id}", "GET /admin/products/{id}/history", "GET /admin/export",
		},
		auth.ScopeWrite: {
			"GET /admin/products/new", "POST /admin/products/new", "POST /admin/products/{id}",
			"POST /admin/products/{id}/delete", "POST /admin/products/{id}/images/{image}/retry",
			"GET /admin/imports", "POST /admin/imports", "GET /admin/imports/{id}", "POST /admin/imports/{id}/confirm",
			"POST /admin/imports/{id}/cancel", "POST /admin/imports/{id}/undo", "POST /admin/imports/{id}/columns",
		},
		auth.ScopeSubscriptions: {
			"GET /admin/subscriptions", "GET /admin/subscriptions/new", "POST /admin/subscriptions/new",
			"GET /admin/subscriptions/{id}", "POST /admin/subscriptions/{id}/delete",
			"POST /admin/subscriptions/{id}/deliveries/{delivery}/retry",
		},
		auth.ScopeJobs: {
			"GET /admin/jobs", "POST /admin/jobs/{id}/retry", "POST /admin/queues/{kind}/retry",
			"POST /admin/queues/{kind}/pause", "POST /admin/queues/{kind}/resume", "GET /admin/pipeline",
			"GET /admin/source",
		},
	}
	for scope, patterns := range patternsByScope {
		if slices.Contains(patterns, pattern) {
			return scope
		}
	}
	return auth.ScopeAdmin
}

// listSections returns the items of the navigation that caller may open.
func (s *Site) listSections(caller *auth.Caller) []string {
	sections := []string{"products", "source", "imports", "subscriptions", "jobs", "pipeline", "api-keys"}
	return slices.DeleteFunc(sections, func(section string) bool {
		isAbsent := section == "source" && s.services.Source == nil
		return isAbsent || !caller.HasAnyScope(findPageScope("GET /admin/"+section))
	})
}

// HasScope lets a template omit a control that the signed-in key may not use.
func (p *pageContext) HasScope(scope auth.Scope) bool { return p.Caller.HasAnyScope(scope) }
