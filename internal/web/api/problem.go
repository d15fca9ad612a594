package api

import (
	"context"
	"errors"
	"net/http"

	"go.uber.org/zap"

	"aftersave/internal/validation"
	"aftersave/internal/web/problem"
)

var errTokenRequired = validation.New(validation.CodeTokenRequired, nil)

// prepareProblem returns the document for err, sets the response headers for its status, and logs a server error.
func (s *Server) prepareProblem(ctx context.Context, err error) *problem.Document {
	document := problem.Build(err, validation.English)
	state := getRequestState(ctx)
	state.Header().Set("Cache-Control", "no-store")
	requestID := zap.String("request_id", state.requestID)
	switch document.Status {
	case http.StatusUnauthorized:
		state.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		state.Header().Set("Retry-After", "1")
		if !errors.Is(err, context.Canceled) {
			s.sampledLog.Warn("refusing requests with 503", requestID, zap.Error(err))
		}
	case http.StatusInternalServerError:
		s.log.Error("request failed", requestID, zap.Error(err))
	}
	return document
}

func (s *Server) writeProblem(w http.ResponseWriter, r *http.Request, err error) {
	document := s.prepareProblem(r.Context(), err)
	w.Header().Set("Content-Type", problem.MediaType)
	writeJSON(w, document.Status, document)
}
