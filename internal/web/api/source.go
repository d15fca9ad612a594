package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/source"
)

const sourceTag = "Source"

// ReconcileRequest is the body of POST /source/reconcile.
type ReconcileRequest struct {
	AllowDeletes bool `json:"allow_deletes,omitempty" doc:"Delete the products that the view lacks, however many."`
}

// ReconcileReceipt is the response to POST /source/reconcile.
type ReconcileReceipt struct {
	Request int64 `json:"request" doc:"It has been served when last_reconcile.request in GET /source is at least this."`
}

type reconcileInput struct {
	// Body is nil if the request has none.
	Body *ReconcileRequest
}

type sourceStatusInput struct {
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"200"`
	Cursor string `query:"cursor" maxLength:"2000"`
}

// RegisterSourceRoutes registers the routes under /source. They respond with 404 if service is nil.
func (s *Server) RegisterSourceRoutes(service *source.Service) {
	registerTypedRoute(s, huma.Operation{
		OperationID: "get-source",
		Summary:     "Show the outbox, the last reconcile and the rejected rows",
		Method:      http.MethodGet,
		Path:        "/source",
		Tags:        []string{sourceTag},
	}, func(ctx context.Context, input *sourceStatusInput) (*bodyOutput[source.Status], error) {
		status, err := service.ReadStatus(ctx, input.Cursor, input.Limit)
		return &bodyOutput[source.Status]{Body: status}, err
	})
	registerTypedRoute(s, huma.Operation{
		OperationID:   "reconcile-source",
		Summary:       "Compare the whole source view with the products now",
		Method:        http.MethodPost,
		Path:          "/source/reconcile",
		Tags:          []string{sourceTag},
		DefaultStatus: http.StatusAccepted,
	}, func(ctx context.Context, input *reconcileInput) (*bodyOutput[ReconcileReceipt], error) {
		request, err := service.RequestReconcile(ctx, cmp.Or(input.Body, &ReconcileRequest{}).AllowDeletes)
		return &bodyOutput[ReconcileReceipt]{Body: ReconcileReceipt{Request: request}}, err
	})
	registerTypedRoute(s, huma.Operation{
		OperationID: "validate-source",
		Summary:     "Read the whole source view, and report what is wrong with it",
		Description: "It saves nothing.",
		Method:      http.MethodPost,
		Path:        "/source/validate",
		Tags:        []string{sourceTag},
	}, func(ctx context.Context, _ *struct{}) (*bodyOutput[source.Report], error) {
		report, err := service.ValidateView(ctx)
		return &bodyOutput[source.Report]{Body: report}, err
	})
}
