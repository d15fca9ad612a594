// Package admin serves the HTML pages under /admin. Their handlers call the same services as those of the API.
package admin

import (
	"net/http"
	"net/url"

	"go.uber.org/zap"

	"aftersave/internal/auth"
	"aftersave/internal/catalogio"
	"aftersave/internal/database"
	"aftersave/internal/images"
	"aftersave/internal/images/storage"
	"aftersave/internal/notify"
	"aftersave/internal/ops/monitor"
	"aftersave/internal/search"
	"aftersave/internal/source"
	"aftersave/jobs"
	"aftersave/latency"
	"aftersave/product"
)

// HomePath is the path of the product list, which is the default page.
const HomePath = "/admin/products"

// Services holds the dependencies of the page handlers.
type Services struct {
	DB       *database.DB
	Keyring  *auth.Keyring
	Store    *storage.Store
	Queue    *jobs.Queue
	Recorder *latency.Recorder
	Monitor  *monitor.Monitor
	Catalog  *product.Catalog
	Images   *images.Processor
	Index    *search.Index
	Notifier *notify.Services
	Importer *catalogio.Importer
	Exporter *catalogio.Exporter
	// Source is nil in a process that does not read the outbox.
	Source *source.Service
}

// Site is the handler of all paths under /admin/.
type Site struct {
	services  Services
	publicURL string
	log       *zap.Logger

	sessions    sessionStore
	crossOrigin *http.CrossOriginProtection
	assets      assetHandler
	// languages starts with the default language.
	languages []*language
	mux       *http.ServeMux
}

// New returns a site whose sessions end when token changes. The publicURL parameter may be empty.
func New(services Services, token, publicURL string, log *zap.Logger) *Site {
	site := &Site{
		services:    services,
		publicURL:   publicURL,
		log:         log,
		sessions:    sessionStore{db: services.DB, token: token},
		crossOrigin: http.NewCrossOriginProtection(),
		assets:      newAssetHandler(),
		mux:         http.NewServeMux(),
	}
	parsedURL, err := url.Parse(publicURL)
	if err == nil && parsedURL.Host != "" {
		// A proxy may rewrite the Host header, so that it no longer matches the browser's Origin header.
		// AddTrustedOrigin fails only for a value that is not SCHEME://HOST.
		_ = site.crossOrigin.AddTrustedOrigin(parsedURL.Scheme + "://" + parsedURL.Host)
	}
	site.languages = []*language{site.loadLanguage("en"), site.loadLanguage("ko")}
	site.registerRoutes()
	return site
}
