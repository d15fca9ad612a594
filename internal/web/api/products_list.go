package api

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/text/language"

	"aftersave/internal/search"
	"aftersave/internal/search/memindex"
	"aftersave/internal/validation"
	"aftersave/product"
)

// ListParameters holds the parameters that GET /products and GET /search share. Their inputs embed it.
type ListParameters struct {
	Pagination
	Offset int `query:"offset" minimum:"0" maximum:"10000" doc:"Results to skip, for numbered pages. Use cursor to go further."`

	Categories  []string `query:"category,explode" maxItems:"200" doc:"A path. Its subcategories are included. Repeat a filter to allow several values."`
	Brands      []string `query:"brand,explode" maxItems:"200"`
	Tags        []string `query:"tag,explode" maxItems:"200"`
	Options     []string `query:"option,explode" maxItems:"200" doc:"NAME:VALUE, such as Size:M. A product needs one of the values of each name."`
	ExternalIDs []string `query:"external_id,explode" maxItems:"200"`
	GroupIDs    []string `query:"group_id,explode" maxItems:"200"`
	InStock     string   `query:"in_stock" enum:"true,false,1,0"`
	MinPrice    string   `query:"price_min" doc:"Inclusive. Either price filter excludes products without a price."`
	MaxPrice    string   `query:"price_max" doc:"Inclusive."`
	Status      string   `query:"status" enum:"published,draft,all" doc:"Only the token sees drafts. With it, a list defaults to all and a search to published."`

	IsGrouped  bool     `query:"grouped" doc:"One item for each group: its first match in the order. The total and the facets then count groups."`
	Facets     []string `query:"facets,explode" maxItems:"5" doc:"Some of brand, category, tag, options and price, separated by commas. A facet ignores its own filter."`
	FacetLimit int      `query:"facet_limit" default:"100" minimum:"1" maximum:"1000" doc:"Values of each facet, by descending count."`
	Fields     []string `query:"fields,explode" maxItems:"50" doc:"The members of each item, separated by commas. By default all."`
	Language   string   `query:"lang" maxLength:"35" doc:"A language, such as en. Its translations replace name, description and group_name."`
}

type productListInput struct {
	ListParameters
	Sort memindex.Sort `query:"sort" enum:"newest,price,-price,popular" default:"newest"`
}

func (r searchRoutes) listProducts(ctx context.Context, input *productListInput) (*huma.StreamResponse, error) {
	request := search.Request{Query: memindex.Query{Sort: input.Sort}}
	if input.Status == "" {
		input.Status = statusAll
	}
	return r.findProducts(ctx, &input.ListParameters, request)
}

type searchInput struct {
	Query string `query:"q" maxLength:"1000" doc:"There are no operators. The first 32 words count. A query without words matches nothing."`
	Match string `query:"match" enum:"exact" doc:"With exact, every word must match as typed."`
	ListParameters
	Sort memindex.Sort `query:"sort" enum:"relevance,newest,price,-price,popular" default:"relevance" doc:"The order among the exact matches, then among the corrected and then the partial ones."`
}

func (r searchRoutes) searchProducts(ctx context.Context, input *searchInput) (*huma.StreamResponse, error) {
	request := search.Request{Text: &input.Query, Query: memindex.Query{Sort: input.Sort, IsExact: input.Match != ""}}
	return r.findProducts(ctx, &input.ListParameters, request)
}

// findProducts completes request from parameters, and responds with its page.
func (r searchRoutes) findProducts(
	ctx context.Context, parameters *ListParameters, request search.Request,
) (*huma.StreamResponse, error) {
	var errs validation.Errors
	request.Filter = parameters.parseFilter(isAuthorized(ctx), &errs)
	request.Facets = parameters.parseFacets(&errs)
	request.IsGrouped = parameters.IsGrouped
	request.Cursor = parameters.Cursor
	request.Offset = parameters.Offset
	request.Limit = parameters.Limit
	fields := parseNameList("fields", parameters.Fields, r.itemFields, &errs)
	validateLanguage(parameters.Language, &errs)
	if parameters.Cursor != "" && parameters.Offset > 0 {
		errs.Add("offset", validation.CodeOffsetWithCursor, nil)
	}
	if len(errs) > 0 {
		return nil, errs
	}
	page, err := r.index.FindProducts(ctx, request)
	if err != nil {
		return nil, err
	}
	source := newVisibleSource(r.catalog, page.ListIDs(), request.Filter.IncludeDrafts, parameters.Language)
	return r.streamProductPage(source, newPageEncoder(request, page, fields)), nil
}

const statusAll = "all"

func (p *ListParameters) parseFilter(canSeeDrafts bool, errs *validation.Errors) memindex.Filter {
	filter := memindex.Filter{
		IncludePublished: p.Status != string(product.Draft),
		IncludeDrafts:    canSeeDrafts && (p.Status == string(product.Draft) || p.Status == statusAll),
		Labels:           p.parseLabels(errs),
		ExternalIDs:      trimValues(p.ExternalIDs),
		GroupIDs:         trimValues(p.GroupIDs),
		MinAmount:        parseAmount("price_min", p.MinPrice, errs),
		MaxAmount:        parseAmount("price_max", p.MaxPrice, errs),
	}
	if isInStock, err := strconv.ParseBool(p.InStock); err == nil {
		filter.IsInStock = &isInStock
	}
	return filter
}

func (p *ListParameters) parseLabels(errs *validation.Errors) []memindex.Label {
	labels := search.BuildCategoryLabels(p.Categories...)
	for _, brand := range trimValues(p.Brands) {
		labels = append(labels, memindex.NewLabel(memindex.KindBrand, brand))
	}
	for _, tag := range trimValues(p.Tags) {
		labels = append(labels, memindex.NewLabel(memindex.KindTag, tag))
	}
	optionNames := map[string]bool{}
	for _, option := range trimValues(p.Options) {
		name, value, hasValue := strings.Cut(option, ":")
		if !hasValue {
			errs.Add("option", validation.CodeInvalidOptionFilter, nil)
		}
		optionNames[name] = true
		labels = append(labels, memindex.NewOptionLabel(strings.TrimSpace(name), strings.TrimSpace(value)))
	}
	if len(optionNames) > maxFilteredOptions {
		errs.Add("option", validation.CodeTooManyOptionFilters, validation.Args{"Limit": maxFilteredOptions})
	}
	return labels
}

// maxFilteredOptions limits the names in option filters, because the facet of each is counted separately.
const maxFilteredOptions = 10

// trimValues omits empty values, which a form sends for a filter that is not set.
func trimValues(values []string) []string {
	var trimmed []string
	for _, value := range values {
		value = strings.TrimSpace(value)
		if value != "" {
			trimmed = append(trimmed, value)
		}
	}
	return trimmed
}

// parseAmount returns nil for an empty text.
func parseAmount(parameter, text string, errs *validation.Errors) *int64 {
	price, err := product.ParsePrice(strings.TrimSpace(text))
	if err != nil {
		errs.AddCause(parameter, err)
	}
	if !price.IsSet() {
		return nil
	}
	return new(price.GetSortKey())
}

func (p *ListParameters) parseFacets(errs *validation.Errors) memindex.FacetRequest {
	kindsByName := map[string]memindex.LabelKind{
		"brand": memindex.KindBrand, "category": memindex.KindCategory,
		"tag": memindex.KindTag, "options": memindex.KindOption,
	}
	request := memindex.FacetRequest{ValueLimit: p.FacetLimit}
	if len(p.Facets) == 0 {
		return request
	}
	allowedNames := append(slices.Sorted(maps.Keys(kindsByName)), "price")
	for _, name := range parseNameList("facets", p.Facets, allowedNames, errs) {
		if kind, isLabel := kindsByName[name]; isLabel {
			request.Kinds = append(request.Kinds, kind)
		} else {
			request.IncludePrice = true
		}
	}
	return request
}

// parseNameList returns the distinct names in values, each of which may list several with commas.
func parseNameList(parameter string, values, allowedNames []string, errs *validation.Errors) []string {
	names := trimValues(strings.Split(strings.Join(values, ","), ","))
	slices.Sort(names)
	for _, name := range names {
		if !slices.Contains(allowedNames, name) {
			args := validation.Args{"Value": quoteExcerpt(name), "Allowed": strings.Join(allowedNames, ", ")}
			errs.Add(parameter, validation.CodeUnknownListName, args)
			return nil
		}
	}
	return slices.Compact(names)
}

// quoteExcerpt returns the start of text, quoted, for an error message.
func quoteExcerpt(text string) string { return strconv.Quote(text[:min(len(text), 60)]) }

func validateLanguage(tag string, errs *validation.Errors) {
	if _, err := language.Parse(tag); tag != "" && err != nil {
		errs.Add("lang", validation.CodeInvalidLanguageTag, validation.Args{"Value": quoteExcerpt(tag)})
	}
}

// rejectUnknownParameters is a middleware that keeps a misspelt filter from being ignored. It allows the parameters
// that clients add for themselves: cache busters, which start with "_", and campaign tags.
func (s *Server) rejectUnknownParameters(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	var knownNames []string
	for _, parameter := range ctx.Operation().Parameters {
		knownNames = append(knownNames, parameter.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(r.URL.Query())) {
		if !slices.Contains(knownNames, name) && !strings.HasPrefix(name, "_") && !strings.HasPrefix(name, "utm_") {
			args := validation.Args{"Allowed": strings.Join(knownNames, ", ")}
			fieldErr := validation.NewFieldError(name, validation.CodeUnknownParameter, args)
			s.writeProblem(w, r, validation.Errors{fieldErr})
			return
		}
	}
	next(ctx)
}

// describeProductList returns the operation of a route that calls findProducts.
func (s *Server) describeProductList(operation huma.Operation) huma.Operation {
	operation.Method = http.MethodGet
	operation.Security = allowAnonymous()
	operation.Responses = describeResponses[ProductPage](s, http.StatusOK)
	operation.Middlewares = huma.Middlewares{s.rejectUnknownParameters}
	return operation
}
