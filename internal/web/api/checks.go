package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/ops/consistency"
)

// ConsistencyChecker compares one page of products with their derived data.
type ConsistencyChecker interface {
	RunCheck(ctx context.Context, request consistency.Request) (consistency.Report, error)
}

type checkInput struct {
	// Body is nil if the request has none.
	Body *consistency.Request
}

// RegisterCheckRoutes registers POST /checks.
func (s *Server) RegisterCheckRoutes(checker ConsistencyChecker) {
	registerTypedRoute(s, huma.Operation{
		OperationID: "check",
		Summary:     "Compare products with their thumbnails, search entries and counts",
		Description: "Each call does about a second's work. Call again with next_cursor until that is null.",
		Method:      http.MethodPost,
		Path:        "/checks",
		Tags:        []string{jobsTag},
	}, func(ctx context.Context, input *checkInput) (*bodyOutput[consistency.Report], error) {
		request := cmp.Or(input.Body, &consistency.Request{})
		report, err := checker.RunCheck(ctx, *request)
		return &bodyOutput[consistency.Report]{Body: report}, err
	})
}
