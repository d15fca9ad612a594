package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// OutboundEnabler allows a copy of a database to send mail and webhooks.
type OutboundEnabler interface {
	EnableOutbound(ctx context.Context) error
}

// RegisterOutboundRoutes registers POST /outbound/enable.
func (s *Server) RegisterOutboundRoutes(db OutboundEnabler) {
	registerTypedRoute(s, huma.Operation{
		OperationID: "enable-outbound",
		Summary:     "Let this copy of a database send mail and webhooks",
		Method:      http.MethodPost,
		Path:        "/outbound/enable",
		Tags:        []string{jobsTag},
	}, func(ctx context.Context, _ *struct{}) (*struct{}, error) {
		return nil, db.EnableOutbound(ctx)
	})
}
