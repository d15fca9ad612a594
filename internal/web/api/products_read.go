package api

import (
	"bytes"
	"context"
	"net/http"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/validation"
	"aftersave/internal/web/view"
	"aftersave/product"
)

// Product holds the full view of a product for a request with the token, or else the public view.
type Product struct {
	full   *view.Product
	public *view.PublicProduct
}

func (p Product) getView() any {
	if p.full != nil {
		return p.full
	}
	return p.public
}

func (p Product) getVersion() int64 {
	if p.full != nil {
		return p.full.Version
	}
	return p.public.Version
}

// MarshalJSON encodes the view that is set.
func (p Product) MarshalJSON() ([]byte, error) {
	var buffer bytes.Buffer
	err := encodeJSON(&buffer, p.getView())
	return buffer.Bytes(), err
}

// Schema implements huma.SchemaProvider.
func (Product) Schema(registry huma.Registry) *huma.Schema {
	return &huma.Schema{
		Description: "ProductView with the token, ProductPublicView without.",
		AnyOf: []*huma.Schema{
			registry.Schema(reflect.TypeFor[view.Product](), true, ""),
			registry.Schema(reflect.TypeFor[view.PublicProduct](), true, ""),
		},
	}
}

func (p productRoutes) registerReadRoutes() {
	getByID := describeProductRead("get-product", "Read a product", productPath)
	registerTypedRoute(p.Server, getByID, p.getProductByID)
	getByExternalID := describeProductRead("get-external-product", "Read by external id", externalProductPath)
	registerTypedRoute(p.Server, getByExternalID, p.getProductByExternalID)
	listCategories := describeProductRead("list-categories", "List categories with their counts", "/categories")
	registerTypedRoute(p.Server, listCategories, p.listCategories)
}

func describeProductRead(operationID, summary, path string) huma.Operation {
	return huma.Operation{
		OperationID: operationID,
		Summary:     summary,
		Method:      http.MethodGet,
		Path:        path,
		Tags:        []string{"Products"},
		Security:    allowAnonymous(),
	}
}

// ReadParameters is embedded in the input of a route that reads one product.
type ReadParameters struct {
	Language    string `query:"lang" maxLength:"35" doc:"A language, such as en. Its translations replace name, description and group_name."`
	IfMatch     string `header:"If-Match" doc:"An ETag. The read gets 412 if the product has changed since."`
	IfNoneMatch string `header:"If-None-Match" doc:"With *, the read gets 304 if the product exists."`
}

type productIDInput struct {
	ID int64 `path:"id"`
	ReadParameters
}

type externalIDInput struct {
	ExternalID string `path:"external_id"`
	ReadParameters
}

type productResponse struct {
	Status int
	ETag   string `header:"ETag" doc:"The version, for If-Match."`
	Body   Product
}

func (p productRoutes) getProductByID(ctx context.Context, input *productIDInput) (*productResponse, error) {
	return p.getProduct(ctx, input.ID, input.ReadParameters)
}

func (p productRoutes) getProductByExternalID(ctx context.Context, input *externalIDInput) (*productResponse, error) {
	id, err := p.catalog.FindIDByExternalID(ctx, input.ExternalID)
	if err != nil {
		return nil, err
	}
	return p.getProduct(ctx, id, input.ReadParameters)
}

func (p productRoutes) getProduct(ctx context.Context, id int64, parameters ReadParameters) (*productResponse, error) {
	var errs validation.Errors
	validateLanguage(parameters.Language, &errs)
	if len(errs) > 0 {
		return nil, errs
	}
	for found, err := range newVisibleSource(p.catalog, []int64{id}, true, parameters.Language)(ctx) {
		if err != nil {
			return nil, err
		}
		expectedVersions := parseETags(parameters.IfMatch)
		if expectedVersions != nil && !product.MatchesVersion(expectedVersions, found.getVersion()) {
			return nil, product.ErrVersionConflict
		}
		response := &productResponse{Status: http.StatusOK, ETag: formatETag(found.getVersion()), Body: found}
		// A version does not cover image states or processing, so a 304 for an ETag would keep a stale copy in use.
		if parameters.IfNoneMatch == "*" {
			response.Status = http.StatusNotModified
		}
		return response, nil
	}
	return nil, product.ErrNotFound
}

func (p productRoutes) listCategories(
	ctx context.Context, _ *struct{},
) (*bodyOutput[Page[product.Category]], error) {
	categories, err := p.catalog.ListCategories(ctx)
	if !isAuthorized(ctx) {
		// A category that contains only drafts would disclose unpublished products.
		hasOnlyDrafts := func(category product.Category) bool { return category.Total == 0 }
		categories = slices.DeleteFunc(categories, hasOnlyDrafts)
	}
	return buildPage(categories, ""), err
}
