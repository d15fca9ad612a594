package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/search"
	"aftersave/internal/validation"
	"aftersave/product"
)

type searchRoutes struct {
	*Server
	index   *search.Index
	catalog *product.Catalog
	// itemFields lists the names that the parameter fields accepts.
	itemFields []string
}

// RegisterSearchRoutes registers the list, search, suggestion, synonym and view report operations.
func (s *Server) RegisterSearchRoutes(index *search.Index, catalog *product.Catalog) {
	routes := searchRoutes{Server: s, index: index, catalog: catalog, itemFields: s.listItemFields()}
	tags := []string{"Search"}
	registerTypedRoute(s, s.describeProductList(huma.Operation{
		OperationID: "list-products",
		Summary:     "List products",
		Path:        "/products",
		Tags:        []string{"Products"},
	}), routes.listProducts)
	registerTypedRoute(s, s.describeProductList(huma.Operation{
		OperationID: "search",
		Summary:     "Search products",
		Path:        "/search",
		Tags:        tags,
	}), routes.searchProducts)
	routes.registerSynonymRoutes(tags)
	registerTypedRoute(s, huma.Operation{
		OperationID: "suggest",
		Summary:     "Complete a product's name",
		Method:      http.MethodGet,
		Path:        "/suggest",
		Tags:        tags,
		Security:    allowAnonymous(),
	}, routes.suggestNames)
	registerTypedRoute(s, huma.Operation{
		OperationID:   "report-views",
		Summary:       "Report views of products",
		Method:        http.MethodPost,
		Path:          "/views",
		Tags:          tags,
		DefaultStatus: http.StatusAccepted,
	}, routes.reportViews)
}

type suggestInput struct {
	Query     string `query:"q" maxLength:"1000" doc:"The text of the search box, which may end in an incomplete syllable."`
	Limit     int    `query:"limit" default:"10" minimum:"1" maximum:"200"`
	IsGrouped bool   `query:"grouped" doc:"One item for each group."`
	Language  string `query:"lang" maxLength:"35" doc:"The language of the returned names. By default each is the name that matched."`
}

func (r searchRoutes) suggestNames(
	ctx context.Context, input *suggestInput,
) (*bodyOutput[Page[search.Suggestion]], error) {
	var errs validation.Errors
	validateLanguage(input.Language, &errs)
	if len(errs) > 0 {
		return nil, errs
	}
	found, err := r.index.SuggestNames(ctx, search.SuggestionRequest{
		Query: input.Query, Language: input.Language, IsGrouped: input.IsGrouped, Limit: input.Limit,
	})
	return buildPage(found, ""), err
}

// ViewCount is the number of views of one product. Exactly one of ProductID and ExternalID must be set.
type ViewCount struct {
	ProductID  int64  `json:"product_id,omitempty" minimum:"1"`
	ExternalID string `json:"external_id,omitempty" maxLength:"255"`
	Count      *int64 `json:"count,omitempty" minimum:"0" maximum:"1000000000" doc:"Views since the last report. 1 if left out."`
}

// ViewReport is a batch of view counts.
type ViewReport struct {
	Views []ViewCount `json:"views" maxItems:"10000" nullable:"false"`
}

// ViewReceipt counts the accepted and the skipped items of a ViewReport.
type ViewReceipt struct {
	Accepted int `json:"accepted"`
	Unknown  int `json:"unknown" doc:"Items whose product does not exist, as after a delete. They are skipped."`
}

func (r searchRoutes) reportViews(
	ctx context.Context, input *struct{ Body ViewReport },
) (*bodyOutput[ViewReceipt], error) {
	views := make([]search.ViewCount, len(input.Body.Views))
	for i, item := range input.Body.Views {
		if (item.ProductID == 0) == (item.ExternalID == "") {
			field := fmt.Sprintf("views[%d]", i)
			return nil, validation.Errors{validation.NewFieldError(field, validation.CodeInvalidViewTarget, nil)}
		}
		views[i] = search.ViewCount{ProductID: item.ProductID, ExternalID: item.ExternalID, Count: 1}
		if item.Count != nil {
			views[i].Count = *item.Count
		}
	}
	acceptedCount, err := r.index.RecordViews(ctx, views)
	if err != nil {
		return nil, err
	}
	receipt := ViewReceipt{Accepted: acceptedCount, Unknown: len(views) - acceptedCount}
	return &bodyOutput[ViewReceipt]{Body: receipt}, nil
}
