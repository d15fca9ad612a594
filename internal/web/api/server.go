// Package api serves the JSON API and its OpenAPI document.
package api

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"aftersave/internal/auth"
	"aftersave/internal/validation"
	"aftersave/internal/web/form"
)

const (
	fallbackPattern   = "/"
	logSampleInterval = 10 * time.Second
)

// Options are the command-line flags of the HTTP server.
type Options struct {
	CORSOrigin  []string `name:"cors-origin" placeholder:"ORIGIN" help:"Let pages of this origin, such as https://shop.example, read the public routes. * allows all. Repeatable."`
	MaxInFlight int      `default:"256" help:"Requests served at once."`
	MaxWaiting  int      `default:"1024" help:"Requests that may wait for a slot. Any more get 503."`
	MaxUploads  int      `default:"256" help:"Uploads received at once. Any more get 503."`
}

// Server authenticates, admits and routes requests. A new Server has no routes: its methods register each group.
type Server struct {
	options Options
	keyring *auth.Keyring
	log     *zap.Logger
	// sampledLog writes each message once per logSampleInterval, because an outage fails every request.
	sampledLog *zap.Logger
	mux        routeMux
	humaAPI    huma.API
	admission  *admissionController
	// stopping is closed when shutdown begins.
	stopping chan struct{}
}

// routeMux gives the history route a lower precedence than all others. One ServeMux would reject it, because it and
// the route of external ids both match /products/external/history.
type routeMux struct {
	*http.ServeMux
	fallback *http.ServeMux
}

func (m routeMux) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	if pattern == http.MethodGet+" "+historyPath {
		m.fallback.HandleFunc(pattern, handler)
		return
	}
	m.ServeMux.HandleFunc(pattern, handler)
}

// New returns a server that authenticates with keyring. The version appears in the OpenAPI document.
func New(options Options, keyring *auth.Keyring, version string, log *zap.Logger) *Server {
	mux := routeMux{ServeMux: http.NewServeMux(), fallback: http.NewServeMux()}
	sampling := zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, logSampleInterval, 1, 0)
	})
	server := &Server{
		options:    options,
		keyring:    keyring,
		log:        log,
		sampledLog: log.WithOptions(sampling),
		mux:        mux,
		humaAPI:    humago.New(mux, buildHumaConfig(version)),
		admission:  newAdmissionController(options),
		stopping:   make(chan struct{}),
	}
	mux.Handle(fallbackPattern, mux.fallback)
	mux.fallback.HandleFunc(fallbackPattern, server.rejectUnknownRoute)
	return server
}

// NewHTTPServer returns an http.Server for s, with timeouts that disconnect slow clients.
func (s *Server) NewHTTPServer() *http.Server {
	server := &http.Server{
		Handler:           s,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       form.ClientIdleTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          zap.NewStdLog(s.log),
	}
	server.RegisterOnShutdown(func() { close(s.stopping) })
	return server
}

// MountHandler registers a handler that does its own authentication. When the handler is called, the X-Request-Id
// response header is already set.
func (s *Server) MountHandler(pattern string, handler http.Handler) { s.mux.Handle(pattern, handler) }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	state := newRequestState(w, r)
	defer state.releaseSlot()
	r = r.WithContext(context.WithValue(r.Context(), requestStateKey{}, state))
	isOriginAllowed := s.setCORSHeaders(w, r)
	if isOriginAllowed && r.Method == http.MethodOptions {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	if err := s.authenticateRequest(state, r); err != nil {
		s.writeProblem(state, r, err)
		return
	}
	// Health probes bypass admission control, so that they respond while the server is overloaded.
	if r.URL.Path != livenessPath && r.URL.Path != readinessPath {
		if err := s.admission.admitRequest(state, r); err != nil {
			s.writeProblem(state, r, err)
			return
		}
	}
	s.mux.ServeHTTP(state, r)
}

// setCORSHeaders reports whether Options.CORSOrigin allows the origin of r. It never allows the Authorization
// header, which discourages sending the token to a browser.
func (s *Server) setCORSHeaders(w http.ResponseWriter, r *http.Request) bool {
	if len(s.options.CORSOrigin) == 0 {
		return false
	}
	w.Header().Add("Vary", "Origin")
	origin := r.Header.Get("Origin")
	isAllowed := origin != "" && slices.ContainsFunc(s.options.CORSOrigin, func(allowedOrigin string) bool {
		return allowedOrigin == "*" || strings.EqualFold(strings.TrimRight(allowedOrigin, "/"), origin)
	})
	if isAllowed {
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Allow-Headers", "Content-Type")
	}
	return isAllowed
}

// rejectUnknownRoute responds with 405 if the path has a route for another method, and with 404 otherwise.
func (s *Server) rejectUnknownRoute(w http.ResponseWriter, r *http.Request) {
	methods := []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	methods = slices.DeleteFunc(methods, func(method string) bool {
		_, pattern := s.mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL})
		return pattern == fallbackPattern
	})
	if len(methods) == 0 {
		s.writeProblem(w, r, validation.New(validation.CodeRouteNotFound, nil))
		return
	}
	allowedMethods := strings.Join(methods, ", ")
	w.Header().Set("Allow", allowedMethods)
	s.writeProblem(w, r, validation.New(validation.CodeMethodNotAllowed, validation.Args{"Methods": allowedMethods}))
}
