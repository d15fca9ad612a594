package app

import (
	"context"
	"fmt"
	"net/http"

	"go.uber.org/zap"

	"aftersave/internal/auth"
	"aftersave/internal/cli"
	"aftersave/internal/notify/subscriptionio"
	"aftersave/internal/ops/consistency"
	"aftersave/internal/pipeline"
	"aftersave/internal/web/admin"
	"aftersave/internal/web/api"
)

func (p *process) buildRoutes(s *services, keyring *auth.Keyring) *api.Server {
	server := api.New(p.HTTP, keyring, p.version, p.log)
	server.RegisterHealthRoutes(s.db, s.index.WaitUntilLoaded)
	server.RegisterMetricsRoute(s.monitor.NewMetricsHandler())
	if !p.servesAPI {
		return server
	}
	server.RegisterOpenAPIRoute()
	server.RegisterProductRoutes(s.catalog, s.store, s.recorder)
	server.RegisterHistoryRoute(s.catalog)
	server.RegisterKeyRoutes()
	server.RegisterMediaRoutes(s.store, s.images)
	server.RegisterSearchRoutes(s.index, s.catalog)
	server.RegisterSubscriptionRoutes(s.notify)
	server.RegisterSubscriptionIORoutes(subscriptionio.NewService(s.catalog, s.notify))
	server.RegisterImportRoutes(s.importer)
	server.RegisterExportRoutes(s.exporter, p.PublicURL)
	server.RegisterJobRoutes(s.queue, s.monitor)
	server.RegisterSourceRoutes(s.source)
	server.RegisterJobSubmissionRoute(s.pipeline.Steps)
	server.RegisterOutboundRoutes(s.db)
	server.RegisterPipelineRoutes(s.monitor)
	checker := consistency.NewChecker(s.catalog, s.queue, s.images, s.index, pipeline.SearchRebuildKind)
	server.RegisterCheckRoutes(checker.WithEngine(s.pipeline.Engine))
	server.RegisterRebuildRoutes(s.pipeline)
	return server
}

// mountAdmin adds the admin pages to server. It returns nil in a process that has none.
func (p *process) mountAdmin(server *api.Server, s *services, keyring *auth.Keyring, token string) *admin.Site {
	if !p.servesAPI {
		return nil
	}
	site := admin.New(admin.Services{
		DB:       s.db,
		Keyring:  keyring,
		Store:    s.store,
		Queue:    s.queue,
		Recorder: s.recorder,
		Monitor:  s.monitor,
		Catalog:  s.catalog,
		Images:   s.images,
		Index:    s.index,
		Notifier: s.notify,
		Importer: s.importer,
		Exporter: s.exporter,
		Source:   s.source,
	}, token, p.PublicURL, p.log)
	server.MountHandler("/admin/", site)
	server.MountHandler("GET /{$}", http.RedirectHandler(admin.HomePath, http.StatusSeeOther))
	return site
}

// printSignInLink prints the link only to a terminal, so that no log collector stores it.
func (p *process) printSignInLink(ctx context.Context, site *admin.Site) {
	if site == nil || !cli.IsTerminal(p.streams.Err) {
		return
	}
	link, err := site.CreateSignInLink(ctx, p.getLocalURL())
	if err != nil {
		p.log.Warn("no sign-in link could be made; sign in at /admin with the token", zap.Error(err))
		return
	}
	fmt.Fprintf(p.stderr, "Open the admin pages (this link works once, for 15 minutes):\n\n  %s\n\n", link)
}
