package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/auth"
)

type createKeyInput struct{ Body auth.KeyRequest }

type keyInput struct {
	ID int64 `path:"id"`
}

// RegisterKeyRoutes registers the routes under /api-keys.
func (s *Server) RegisterKeyRoutes() {
	tags := []string{"API keys"}
	registerTypedRoute(s, huma.Operation{
		OperationID: "create-api-key", Summary: "Create an API key", Tags: tags,
		Method: http.MethodPost, Path: "/api-keys", DefaultStatus: http.StatusCreated,
	}, func(ctx context.Context, input *createKeyInput) (*bodyOutput[auth.Key], error) {
		key, err := s.keyring.CreateKey(ctx, input.Body)
		return &bodyOutput[auth.Key]{Body: key}, err
	})
	registerTypedRoute(s, huma.Operation{
		OperationID: "list-api-keys", Summary: "List all API keys", Tags: tags,
		Method: http.MethodGet, Path: "/api-keys",
	}, func(ctx context.Context, _ *struct{}) (*bodyOutput[Page[auth.Key]], error) {
		keys, err := s.keyring.ListKeys(ctx)
		return buildPage(keys, ""), err
	})
	registerTypedRoute(s, huma.Operation{
		OperationID: "revoke-api-key", Summary: "Revoke an API key", Tags: tags,
		Description: "Every process rejects it within two seconds.",
		Method:      http.MethodDelete, Path: "/api-keys/{id}",
	}, func(ctx context.Context, input *keyInput) (*struct{}, error) {
		return nil, s.keyring.RevokeKey(ctx, input.ID)
	})
}
