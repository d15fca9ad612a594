package api

import (
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"io"
	"maps"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/shopspring/decimal"

	"aftersave/internal/search"
	"aftersave/internal/search/memindex"
	"aftersave/internal/web/view"
)

// ProductPage is the response body of GET /products and GET /search.
type ProductPage struct {
	Items []ListedProduct `json:"items" nullable:"false"`
	PageSummary
}

// PageSummary holds the members of a ProductPage that follow its items.
type PageSummary struct {
	NextCursor *string `json:"next_cursor" doc:"Pass it as cursor to get the next page. Null on the last."`
	Total      int     `json:"total" doc:"Items on all pages."`
	Facets     *Facets `json:"facets,omitempty"`
}

// Facets holds the facets that a request named. Each lists its values by descending count.
type Facets struct {
	Brand    []memindex.FacetValue            `json:"brand,omitzero" required:"false"`
	Category []memindex.FacetValue            `json:"category,omitzero" required:"false" doc:"Paths of every level."`
	Tag      []memindex.FacetValue            `json:"tag,omitzero" required:"false"`
	Options  map[string][]memindex.FacetValue `json:"options,omitzero" required:"false"`
	Price    *PriceRange                      `json:"price,omitempty"`
}

// PriceRange holds the lowest and the highest price. Both are null if no product has a price.
type PriceRange struct {
	Min *string `json:"min" example:"19.90"`
	Max *string `json:"max" example:"39.90"`
}

// HitDetails holds the members that an item of a ProductPage has beside those of its product.
type HitDetails struct {
	Match        string      `json:"match,omitempty" enum:"exact,corrected,partial" doc:"In a search."`
	VariantCount int         `json:"variant_count,omitempty" doc:"With grouped: how many products of the group match."`
	PriceRange   *PriceRange `json:"price_range,omitempty" doc:"With grouped: the prices of those products."`
}

// ListedProduct documents an item of a ProductPage, which pageEncoder writes.
type ListedProduct struct{}

type listedFullView struct {
	view.Product
	HitDetails
}

type listedPublicView struct {
	view.PublicProduct
	HitDetails
}

// Schema implements huma.SchemaProvider.
func (ListedProduct) Schema(registry huma.Registry) *huma.Schema {
	return &huma.Schema{
		Description: "The full view with the token, and the public one without. With fields, only the named members.",
		AnyOf: []*huma.Schema{
			registry.Schema(reflect.TypeFor[listedFullView](), true, ""),
			registry.Schema(reflect.TypeFor[listedPublicView](), true, ""),
		},
	}
}

// listItemFields returns the sorted names of all members that an item can have.
func (s *Server) listItemFields() []string {
	schema := s.humaAPI.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[listedFullView](), false, "")
	return slices.Sorted(maps.Keys(schema.Properties))
}

// pageEncoder writes the parts of one ProductPage.
type pageEncoder struct {
	summary     PageSummary
	detailsByID map[int64]HitDetails
	// fields is empty if every member is written.
	fields  []string
	options jsonv2.Options
}

func newPageEncoder(request search.Request, page search.Page, fields []string) *pageEncoder {
	encoder := &pageEncoder{
		summary:     PageSummary{Total: page.Total, Facets: convertFacets(request.Facets, page.Facets)},
		detailsByID: make(map[int64]HitDetails, len(page.Hits)),
		fields:      fields,
		options:     jsonv2.JoinOptions(json.DefaultOptionsV1(), jsontext.EscapeForHTML(false)),
	}
	if page.NextCursor != "" {
		encoder.summary.NextCursor = &page.NextCursor
	}
	for _, hit := range page.Hits {
		details := HitDetails{VariantCount: hit.VariantCount}
		if request.Text != nil {
			details.Match = hit.Match.String()
		}
		if request.IsGrouped {
			details.PriceRange = convertPriceRange(hit.PriceRange)
		}
		encoder.detailsByID[hit.ID] = details
	}
	return encoder
}

func convertFacets(request memindex.FacetRequest, counted memindex.Facets) *Facets {
	if len(request.Kinds) == 0 && !request.IncludePrice {
		return nil
	}
	var facets Facets
	for _, kind := range request.Kinds {
		values := append([]memindex.FacetValue{}, counted.ValuesByKind[kind]...)
		switch kind {
		case memindex.KindBrand:
			facets.Brand = values
		case memindex.KindCategory:
			facets.Category = values
		case memindex.KindTag:
			facets.Tag = values
		case memindex.KindOption:
			facets.Options = counted.ValuesByOption
		}
	}
	if request.IncludePrice {
		facets.Price = convertPriceRange(counted.PriceRange)
	}
	return &facets
}

func convertPriceRange(priceRange memindex.PriceRange) *PriceRange {
	if !priceRange.IsSet {
		return &PriceRange{}
	}
	return &PriceRange{Min: formatPrice(priceRange.Min), Max: formatPrice(priceRange.Max)}
}

func formatPrice(price memindex.Price) *string {
	return new(decimal.New(price.Amount, -memindex.AmountDecimals).StringFixed(int32(price.DecimalCount)))
}

func (e *pageEncoder) writeItem(w io.Writer, item Product) error {
	var listed any
	if item.full != nil {
		listed = &listedFullView{Product: *item.full, HitDetails: e.detailsByID[item.full.ID]}
	} else {
		listed = &listedPublicView{PublicProduct: *item.public, HitDetails: e.detailsByID[item.public.ID]}
	}
	if len(e.fields) == 0 {
		return jsonv2.MarshalWrite(w, listed, e.options)
	}
	encoded, err := jsonv2.Marshal(listed, e.options)
	if err != nil {
		return err
	}
	var members map[string]jsontext.Value
	if err := jsonv2.Unmarshal(encoded, &members, e.options); err != nil {
		return err
	}
	maps.DeleteFunc(members, func(name string, _ jsontext.Value) bool { return !slices.Contains(e.fields, name) })
	return jsonv2.MarshalWrite(w, members, e.options)
}

// writeSummary writes what follows the last item.
func (e *pageEncoder) writeSummary(w io.Writer) error {
	encoded, err := jsonv2.Marshal(e.summary, e.options)
	if err != nil {
		return err
	}
	_, err = w.Write(slices.Concat([]byte("],"), bytes.TrimPrefix(encoded, []byte("{")), []byte("\n")))
	return err
}
