// Package product defines products, their images and their categories, and stores them.
//
// Catalog.Save and Catalog.SaveAll are the only functions that create, update or delete a product; start reading
// at save.go. All SQL is in the store*.go files.
package product

import (
	"cmp"
	"encoding/json"
	"slices"

	"aftersave/internal/database"
)

// Status determines whether anonymous clients can see a product.
type Status string

// These are the values of Status.
const (
	Published Status = "published"
	Draft     Status = "draft"
)

// Product is one item of the catalogue.
type Product struct {
	ID int64
	// Version increases with each change. It starts at 1, or above the last version of an earlier product
	// that had the same ExternalID.
	Version int64
	// ExternalID is the product's unique key in the shop's own system, or empty.
	ExternalID  string
	SKU         string
	Name        string
	Description string
	Brand       string
	Price       Price
	// CompareAtPrice is the regular price during a sale.
	CompareAtPrice Price
	// SaleEndsAt is the time at which Price returns to CompareAtPrice, or 0.
	SaleEndsAt database.Time
	// Stock is nil if stock is not tracked.
	Stock *int64
	// Backorder keeps the product in stock whatever Stock is.
	Backorder bool
	// CategoryID is the id of Category, or 0 if the product has no category.
	CategoryID int64
	// Category is the first of Categories, or empty.
	Category string
	// Categories holds paths, such as "Clothing > Hoodies".
	Categories []string
	Tags       []string
	Status     Status
	// GroupID is the key that the variants of one product share, or empty.
	GroupID   string
	GroupName string
	// Options distinguishes the variants of a group, as {"Size": "M"} does.
	Options map[string]string
	// Translations is keyed by canonical BCP 47 language tag.
	Translations map[string]Translation
	// Attributes is a JSON object.
	Attributes json.RawMessage
	Images     []Image
	Popularity int64
	CreatedAt  database.Time
	UpdatedAt  database.Time
	// Deleted is true if the product no longer exists. Catalog.LoadForJob then sets no other field but ID.
	Deleted bool

	// firstCreatedAt is 0 unless a change has modified CreatedAt.
	firstCreatedAt database.Time
	// wasPublished is stored in the column announced.
	wasPublished bool
	// storedImageCount lets a read skip the image query for products that have no images.
	storedImageCount int
}

// GetFirstCreatedAt returns the CreatedAt of the product's first version. Unlike CreatedAt it never changes, so it
// distinguishes two products that have the same id in a database and in its copy.
func (p *Product) GetFirstCreatedAt() database.Time { return cmp.Or(p.firstCreatedAt, p.CreatedAt) }

// GetOtherCategories returns Categories without the first.
func (p *Product) GetOtherCategories() []string { return getOtherCategories(p.Categories) }

// IsInStock reports whether Stock is positive or not tracked, or Backorder is set.
func (p *Product) IsInStock() bool { return p.Backorder || p.Stock == nil || *p.Stock > 0 }

// Visible reports whether anonymous clients can see the product.
func (p *Product) Visible() bool { return !p.Deleted && p.Status == Published }

// WasPublished reports whether the product has ever been visible.
func (p *Product) WasPublished() bool { return p.wasPublished }

// CountTextBytes returns the total size of the fields that can be large: those that DropText clears.
func (p *Product) CountTextBytes() int {
	size := len(p.Description) + len(p.Attributes) + countTranslationBytes(p.Translations)
	for _, tag := range p.Tags {
		size += len(tag)
	}
	return size
}

// DropText clears Description, Attributes, Tags and Translations.
func (p *Product) DropText() {
	p.Description = ""
	p.Attributes = nil
	p.Tags = nil
	p.Translations = nil
}

// HasText returns false after DropText, and for a product from Catalog.LoadWithoutText.
func (p *Product) HasText() bool { return len(p.Attributes) > 0 }

// isCountedLike reports whether p and other contribute equally to the counts of all categories.
func (p *Product) isCountedLike(other *Product) bool {
	isCounted := p.Visible() && p.Category != ""
	isOtherCounted := other.Visible() && other.Category != ""
	if !isCounted || !isOtherCounted {
		return isCounted == isOtherCounted
	}
	return p.GroupID == other.GroupID && slices.Equal(p.Categories, other.Categories)
}

// hasSameContent reports whether p and other are equal in every field that a change can set.
func (p *Product) hasSameContent(other *Product) bool {
	differs := func(field FieldSpec) bool { return !field.isEqual(p, other) }
	return !slices.ContainsFunc(fieldTable, differs) && slices.Equal(p.Images, other.Images)
}
