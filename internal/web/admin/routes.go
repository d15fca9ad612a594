package admin

import (
	"net/http"

	"aftersave/internal/validation"
)

const fallbackPattern = "/admin/"

func (s *Site) registerRoutes() {
	s.mux.Handle("GET /admin/{$}", http.RedirectHandler(HomePath, http.StatusSeeOther))
	s.mux.Handle("GET /admin/static/{version}/{file}", s.assets)
	s.registerPublic("GET /admin/sign-in", s.showSignIn)
	s.registerPublic("POST /admin/sign-in", s.signIn)
	s.registerPublic("GET /admin/link", s.signInWithLink)
	s.registerPublic("POST /admin/sign-out", s.signOut)
	s.registerPublic("POST /admin/preferences", s.setPreferences)

	s.registerProtected("GET /admin/products", s.listProducts)
	s.registerProtected("GET /admin/products/new", s.showProduct)
	s.registerProtected("POST /admin/products/new", s.saveProduct)
	s.registerProtected("GET /admin/products/{id}", s.showProduct)
	s.registerProtected("GET /admin/products/{id}/history", s.showHistory)
	s.registerProtected("POST /admin/products/{id}", s.saveProduct)
	s.registerProtected("POST /admin/products/{id}/delete", s.deleteProduct)
	s.registerProtected("POST /admin/products/{id}/images/{image}/retry", s.retryImage)

	s.registerProtected("GET /admin/imports", s.listImports)
	s.registerProtected("POST /admin/imports", s.startImport)
	s.registerProtected("GET /admin/imports/{id}", s.showImport)
	s.registerProtected("POST /admin/imports/{id}/confirm", s.confirmImport)
	s.registerProtected("POST /admin/imports/{id}/cancel", s.cancelImport)
	s.registerProtected("POST /admin/imports/{id}/undo", s.undoImport)
	s.registerProtected("POST /admin/imports/{id}/columns", s.remapImport)
	s.registerProtected("GET /admin/export", s.exportProducts)

	s.registerProtected("GET /admin/subscriptions", s.listSubscriptions)
	s.registerProtected("GET /admin/subscriptions/new", s.showSubscriptionForm)
	s.registerProtected("POST /admin/subscriptions/new", s.createSubscription)
	s.registerProtected("GET /admin/subscriptions/{id}", s.showSubscription)
	s.registerProtected("POST /admin/subscriptions/{id}/delete", s.deleteSubscription)
	s.registerProtected("POST /admin/subscriptions/{id}/deliveries/{delivery}/retry", s.retryDelivery)

	s.registerProtected("GET /admin/source", s.showSource)
	s.registerProtected("POST /admin/source/reconcile", s.reconcileSource)

	s.registerProtected("GET /admin/jobs", s.listJobs)
	s.registerProtected("POST /admin/jobs/{id}/retry", s.retryJob)
	s.registerProtected("POST /admin/queues/{kind}/retry", s.retryKind)
	s.registerProtected("POST /admin/queues/{kind}/pause", s.pauseKind)
	s.registerProtected("POST /admin/queues/{kind}/resume", s.resumeKind)
	s.registerProtected("GET /admin/pipeline", s.showPipeline)

	s.registerProtected("GET /admin/api-keys", s.listKeys)
	s.registerProtected("POST /admin/api-keys", s.createKey)
	s.registerProtected("POST /admin/api-keys/{id}/revoke", s.revokeKey)

	s.registerProtected(fallbackPattern, func(*pageContext) error {
		return validation.New(validation.CodePageNotFound, nil)
	})
}
