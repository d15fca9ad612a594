package catalogio

import (
	"fmt"
	"iter"
	"math/bits"
	"strings"
)

// field identifies the value that a column holds.
type field uint8

// Stored chunks and exported row keys contain these numbers; see row.appendEncoded and baseline.encode.
const (
	externalID field = iota
	sku
	name
	description
	price
	stock
	category
	tags
	status
	attributes
	images
	brand
	compareAtPrice
	saleEndsAt
	backorder
	// otherCategories has one path in each line.
	otherCategories
	groupID
	groupName
	options
	translations
	// imageAlts is a JSON list with one text for each line of images.
	imageAlts
	createdAt

	// The following fields are only inputs from which the product fields above are derived.
	salePrice
	// listPrice becomes compareAtPrice if it exceeds the price.
	listPrice
	saleStart
	// salePeriod has the form START/END.
	salePeriod
	// priceText is shown instead of the price.
	priceText
	priceTextEnabled
	summary
	subcategory
	categoryList
	published
	visibility
	hidden
	available
	soldOut
	// locationStock has one quantity in each line, whose sum is the stock.
	locationStock
	location
	stockTracker
	productType
	parent
	// optionNames and optionValues have one item for each of their columns; see splitPositions.
	optionNames
	optionValues
	// optionList describes all options of a product that is not split into variants.
	optionList
	variantImage
	imagePosition
	extraImages

	// wholeRow is the field of an error that is not about one cell. It never has a cell.
	wholeRow

	// rowKey holds the encoded baseline from an export.
	rowKey
	// previewBaseline holds the encoded baseline from a dry run. It is given but empty if the row creates a product.
	previewBaseline
	// previewConflicts holds the fieldSet of the conflicts that a dry run found, as a decimal number.
	previewConflicts
	// soleCell holds the text of a row that has only one, as a heading does.
	soleCell

	fieldCount
)

// productFieldCount is the number of fields that a product stores. They come first.
const productFieldCount = createdAt + 1

const (
	productFields fieldSet = 1<<productFieldCount - 1
	// textFields are the product fields whose cells formatCell returns.
	textFields = productFields &^ (1 << images)
	// identityFields are the fields of which a copied row must change one to become a new product.
	identityFields fieldSet = 1<<externalID | 1<<sku | 1<<name
	priceFields    fieldSet = 1<<price | 1<<compareAtPrice | 1<<salePrice | 1<<listPrice
	numberFields            = priceFields | 1<<stock
	stockFields    fieldSet = 1<<stock | 1<<locationStock | 1<<available | 1<<soldOut
	statusFields   fieldSet = 1<<status | 1<<published | 1<<visibility | 1<<hidden
	flagFields              = statusFields | 1<<available | 1<<soldOut | 1<<backorder
)

// String returns the name of f in a report.
func (f field) String() string {
	return [...]string{
		"external_id", "sku", "name", "description", "price", "stock", "category", "tags", "status", "attributes",
		"image_urls", "brand", "compare_at_price", "sale_ends_at", "backorder", "other_categories", "group_id",
		"group_name", "options", "translations", "image_alts", "created_at",
		"sale price", "list price", "sale start", "sale period", "price text", "price text enabled",
		"short description", "subcategory", "categories", "published", "visibility", "hidden", "availability",
		"sold out", "location stock", "location", "stock tracking", "type", "parent", "option names", "option values",
		"option list", "variant image", "image position", "extra images",
		"", "aftersave_row", "", "", "",
	}[f]
}

// getIdentifier returns the name of f in --map-column and in synonyms.json.
func (f field) getIdentifier() string { return strings.ReplaceAll(f.String(), " ", "_") }

// UnmarshalText parses the result of getIdentifier.
func (f *field) UnmarshalText(identifier []byte) error {
	for candidate := range fieldCount {
		if len(identifier) > 0 && candidate.getIdentifier() == string(identifier) {
			*f = candidate
			return nil
		}
	}
	return fmt.Errorf("%q is not an import field", identifier)
}

// ListMappableFields returns the names, as a report has them, of the fields that a column can be mapped to.
func ListMappableFields() []string {
	var names []string
	for f := range wholeRow {
		names = append(names, f.String())
	}
	return names
}

// positionSeparator separates the items of optionNames and of optionValues.
const positionSeparator = "\x1f"

// getSeparator returns the text that joins the cells of f, or the empty string if f can have only one column.
func (f field) getSeparator() string {
	switch f {
	case images, extraImages, summary, locationStock, published, otherCategories:
		return "\n"
	case subcategory:
		return " > "
	case optionNames, optionValues:
		return positionSeparator
	}
	return ""
}

// fieldSet is a bit set in which bit f represents field f.
type fieldSet uint64

func (s fieldSet) has(f field) bool { return s&(1<<f) != 0 }

func (s fieldSet) hasAny(other fieldSet) bool { return s&other != 0 }

// iterateFields yields the fields of s in ascending order.
func (s fieldSet) iterateFields() iter.Seq[field] {
	return func(yield func(field) bool) {
		for remaining := uint64(s); remaining != 0; remaining &= remaining - 1 {
			if !yield(field(bits.TrailingZeros64(remaining))) {
				return
			}
		}
	}
}
