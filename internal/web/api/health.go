package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/validation"
)

const (
	livenessPath     = "/healthz"
	readinessPath    = "/readyz"
	readinessTimeout = 2 * time.Second
)

// healthStatus is the response body of a successful probe.
type healthStatus struct {
	Status string `json:"status" enum:"ok"`
}

// WriteChecker tests whether the database accepts writes.
type WriteChecker interface {
	CheckWritable(ctx context.Context) error
}

// RegisterHealthRoutes registers the liveness and readiness probes. Neither checks Redis, which is optional.
// The process is not ready until waitUntilLoaded returns nil.
func (s *Server) RegisterHealthRoutes(db WriteChecker, waitUntilLoaded func(context.Context) error) {
	s.registerProbe("healthz", "The process is alive", livenessPath, func(context.Context) error { return nil })
	s.registerProbe("readyz", "The process can serve requests", readinessPath, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, readinessTimeout)
		defer cancel()
		if err := db.CheckWritable(ctx); err != nil {
			return validation.New(validation.CodeDatabaseNotWritable, nil)
		}
		return waitUntilLoaded(ctx)
	})
}

func (s *Server) registerProbe(operationID, summary, path string, checkHealth func(context.Context) error) {
	registerTypedRoute(s, huma.Operation{
		OperationID: operationID,
		Summary:     summary,
		Method:      http.MethodGet,
		Path:        path,
		Tags:        []string{"Health"},
		Security:    allowAnonymous(),
	}, func(ctx context.Context, _ *struct{}) (*bodyOutput[healthStatus], error) {
		return &bodyOutput[healthStatus]{Body: healthStatus{Status: "ok"}}, checkHealth(ctx)
	})
}

// RegisterMetricsRoute registers GET /metrics, which the Prometheus handler metrics serves.
func (s *Server) RegisterMetricsRoute(metrics http.Handler) {
	s.registerRawRoute(huma.Operation{
		OperationID: "metrics",
		Summary:     "Prometheus metrics",
		Method:      http.MethodGet,
		Path:        "/metrics",
		Tags:        []string{"Health"},
		Responses:   map[string]*huma.Response{"200": {Description: "Prometheus's text format"}},
	}, func(w http.ResponseWriter, r *http.Request) error {
		metrics.ServeHTTP(w, r)
		return nil
	})
}
