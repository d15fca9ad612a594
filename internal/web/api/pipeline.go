package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/ops/monitor"
)

// RegisterPipelineRoutes registers GET /pipeline, which returns the data of the admin's pipeline page.
func (s *Server) RegisterPipelineRoutes(pipelineMonitor *monitor.Monitor) {
	registerTypedRoute(s, huma.Operation{
		OperationID: "get-pipeline",
		Summary:     "Report the delay of saves, its cause and the recommended fix",
		Method:      http.MethodGet,
		Path:        "/pipeline",
		Tags:        []string{jobsTag},
	}, func(ctx context.Context, _ *struct{}) (*bodyOutput[monitor.Report], error) {
		report, err := pipelineMonitor.BuildReport(ctx)
		return &bodyOutput[monitor.Report]{Body: report}, err
	})
}
