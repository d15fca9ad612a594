package view

import (
	"encoding/json"

	"aftersave/internal/images/storage"
	"aftersave/internal/outbound"
	"aftersave/product"
)

// Adapter implements product.Adapter.
type Adapter struct {
	guard *outbound.Guard
}

// NewAdapter returns an adapter that checks image URLs with guard.
func NewAdapter(guard *outbound.Guard) Adapter { return Adapter{guard: guard} }

// CheckURL returns an error if the guard forbids a download from url.
func (a Adapter) CheckURL(url string) error { return a.guard.CheckURL(url) }

// NormalizeURL implements product.Adapter.
func (Adapter) NormalizeURL(url string) string { return outbound.NormalizeURL(url) }

// BuildOriginalPath implements product.Adapter.
func (Adapter) BuildOriginalPath(imageID string) string { return storage.BuildOriginalPath(imageID) }

// GenerateImageID implements product.Adapter.
func (Adapter) GenerateImageID() string { return storage.NewID() }

// EncodeProduct returns the JSON encoding of NewProduct(p).
func (Adapter) EncodeProduct(p *product.Product) ([]byte, error) { return json.Marshal(NewProduct(p)) }

// DecodeProduct parses the result of Adapter.EncodeProduct.
func DecodeProduct(encoded []byte) (Product, error) {
	var view Product
	err := json.Unmarshal(encoded, &view)
	view.Attributes = product.QuoteDeepAttributes(view.Attributes)
	// An earlier release encoded none of the following fields.
	if view.Categories == nil && view.Category != "" {
		view.Categories = []string{view.Category}
	}
	view.Categories = convertNilToEmpty(view.Categories)
	view.Options = convertNilToEmptyMap(view.Options)
	view.Translations = convertNilToEmptyMap(view.Translations)
	return view, err
}

// MatchesImageURL reports whether a save that lists url would keep image instead of adding a new one.
func MatchesImageURL(image product.Image, url string) bool {
	return product.NewImageURLMatcher(Adapter{}).MatchesURL(image, url)
}
