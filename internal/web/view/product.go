// Package view builds the JSON form of products, for the API, the admin pages and webhooks.
package view

import (
	"encoding/json"

	"aftersave/internal/database"
	"aftersave/product"
)

// Details holds the fields that Product and PublicProduct have in common.
type Details struct {
	ID          int64          `json:"id"`
	Version     int64          `json:"version"`
	ExternalID  *string        `json:"external_id"`
	SKU         string         `json:"sku"`
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Price       *string        `json:"price" example:"39.90"`
	InStock     bool           `json:"in_stock"`
	Category    string         `json:"category" example:"Clothing > Hoodies"`
	Tags        []string       `json:"tags" nullable:"false"`
	Status      product.Status `json:"status" enum:"published,draft"`
	CreatedAt   database.Time  `json:"created_at" format:"date-time"`
	UpdatedAt   database.Time  `json:"updated_at" format:"date-time"`

	Brand          string            `json:"brand"`
	CompareAtPrice *string           `json:"compare_at_price" example:"49.90" doc:"The regular price."`
	SaleEndsAt     *database.Time    `json:"sale_ends_at" format:"date-time"`
	Backorder      bool              `json:"backorder"`
	Categories     []string          `json:"categories" nullable:"false" doc:"The first is category."`
	GroupID        *string           `json:"group_id" doc:"The key that variants share."`
	GroupName      string            `json:"group_name"`
	Options        map[string]string `json:"options"`

	Translations map[string]product.Translation `json:"translations" doc:"By language tag."`
}

// PublicProduct is the view of a product for anonymous clients.
type PublicProduct struct {
	Details
	Images []PublicImage `json:"images" nullable:"false"`
}

// Product is the view of a product for clients that have the token.
type Product struct {
	Details
	Stock      *int64          `json:"stock"`
	Attributes json.RawMessage `json:"attributes"`
	Images     []Image         `json:"images" nullable:"false"`
	Processing *Processing     `json:"processing,omitempty"`
}

// NewProduct returns the view of p, with a nil Processing.
func NewProduct(p *product.Product) Product {
	images := make([]Image, len(p.Images))
	for i, image := range p.Images {
		images[i] = newImage(image)
	}
	return Product{Details: newDetails(p), Stock: p.Stock, Attributes: p.Attributes, Images: images}
}

// NewPublicProduct returns the public view of p, which the caller must have checked to be visible.
// It omits an image that replaces another and is not ready yet.
func NewPublicProduct(p *product.Product) PublicProduct {
	images := make([]PublicImage, 0, len(p.Images))
	for _, image := range p.Images {
		if !p.ReplacesImage(image.ID) {
			images = append(images, newPublicImage(image))
		}
	}
	return PublicProduct{Details: newDetails(p), Images: images}
}

func newDetails(p *product.Product) Details {
	details := Details{
		ID:          p.ID,
		Version:     p.Version,
		ExternalID:  convertEmptyToNil(p.ExternalID),
		SKU:         p.SKU,
		Name:        p.Name,
		Description: p.Description,
		Price:       convertEmptyToNil(p.Price.String()),
		InStock:     p.IsInStock(),
		Category:    p.Category,
		Tags:        convertNilToEmpty(p.Tags),
		Status:      p.Status,
		CreatedAt:   p.CreatedAt,
		UpdatedAt:   p.UpdatedAt,

		Brand:          p.Brand,
		CompareAtPrice: convertEmptyToNil(p.CompareAtPrice.String()),
		Backorder:      p.Backorder,
		Categories:     convertNilToEmpty(p.Categories),
		GroupID:        convertEmptyToNil(p.GroupID),
		GroupName:      p.GroupName,
		Options:        convertNilToEmptyMap(p.Options),
		Translations:   convertNilToEmptyMap(p.Translations),
	}
	if p.SaleEndsAt != 0 {
		details.SaleEndsAt = new(p.SaleEndsAt)
	}
	return details
}

// convertEmptyToNil makes an empty text encode as null.
func convertEmptyToNil(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// convertNilToEmpty makes a nil slice encode as [].
func convertNilToEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// convertNilToEmptyMap makes a nil map encode as {}.
func convertNilToEmptyMap[T any](members map[string]T) map[string]T {
	if members == nil {
		return map[string]T{}
	}
	return members
}
