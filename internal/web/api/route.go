package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"aftersave/internal/web/problem"
)

// readTimeout limits a GET request, which would otherwise wait indefinitely for an unresponsive database.
const readTimeout = 20 * time.Second

// registerTypedRoute adds a route whose input huma parses and validates. The route requires the token, or a key
// that listRouteScopes allows, unless operation.Security is set.
// An error from handler is sent as a problem document.
func registerTypedRoute[In, Out any](
	s *Server, operation huma.Operation, handler func(context.Context, *In) (*Out, error),
) {
	rule := newAccessRule(operation)
	operation.Middlewares = append(operation.Middlewares, func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		if err := s.authorizeRequest(rule, w, r); err != nil {
			s.writeProblem(w, r, err)
			return
		}
		next(ctx)
	})
	huma.Register(s.humaAPI, operation, func(ctx context.Context, input *In) (*Out, error) {
		if operation.Method == http.MethodGet {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, readTimeout)
			defer cancel()
		}
		output, err := handler(ctx, input)
		if err != nil {
			return nil, s.prepareProblem(ctx, err)
		}
		return output, nil
	})
}

// registerRawRoute adds a route whose handler parses the request and writes the response itself. Apart from its
// method, path and Security, operation is only documentation. An error from handler is sent as a problem document.
func (s *Server) registerRawRoute(operation huma.Operation, handler func(http.ResponseWriter, *http.Request) error) {
	if operation.Responses == nil {
		operation.Responses = map[string]*huma.Response{}
	}
	operation.Responses["default"] = &huma.Response{
		Description: "Error",
		Content:     map[string]*huma.MediaType{problem.MediaType: {Schema: getSchema[problem.Document](s)}},
	}
	s.humaAPI.OpenAPI().AddOperation(&operation)
	rule := newAccessRule(operation)
	s.mux.HandleFunc(rule.route, func(w http.ResponseWriter, r *http.Request) {
		if err := s.authorizeRequest(rule, w, r); err != nil {
			s.writeProblem(w, r, err)
			return
		}
		if err := handler(w, r); err != nil {
			s.writeProblem(w, r, err)
		}
	})
}
