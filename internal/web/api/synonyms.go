package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// Synonyms is the request and response body of /synonyms.
type Synonyms struct {
	Items [][]string `json:"items" maxItems:"5000" nullable:"false" doc:"Each item lists 2 to 20 words or phrases that find each other."`
}

func (r searchRoutes) registerSynonymRoutes(tags []string) {
	registerTypedRoute(r.Server, huma.Operation{
		OperationID: "get-synonyms",
		Summary:     "Read the synonyms of search",
		Method:      http.MethodGet,
		Path:        "/synonyms",
		Tags:        tags,
	}, r.getSynonyms)
	registerTypedRoute(r.Server, huma.Operation{
		OperationID: "put-synonyms",
		Summary:     "Replace the synonyms of search",
		Method:      http.MethodPut,
		Path:        "/synonyms",
		Tags:        tags,
	}, r.putSynonyms)
}

func (r searchRoutes) getSynonyms(ctx context.Context, _ *struct{}) (*bodyOutput[Synonyms], error) {
	sets, err := r.index.ReadSynonyms(ctx)
	return &bodyOutput[Synonyms]{Body: Synonyms{Items: sets}}, err
}

func (r searchRoutes) putSynonyms(ctx context.Context, input *struct{ Body Synonyms }) (*bodyOutput[Synonyms], error) {
	return &bodyOutput[Synonyms]{Body: input.Body}, r.index.ReplaceSynonyms(ctx, input.Body.Items)
}
