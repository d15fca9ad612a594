package product

import (
	"encoding/json"
	"slices"

	"aftersave/internal/database"
)

// These are the names of the fields that code outside fieldTable refers to.
const (
	createdAtField = "created_at"
	imagesField    = "images"
	imageURLsField = "image_urls"
)

// firstCreatedAtMember stores Product.firstCreatedAt in the column packed_fields.
const firstCreatedAtMember = "first_created_at"

// fieldTable defines each field of a product except its images. Parsing, validation, comparison, change records and
// the column packed_fields all iterate over it.
//
//nolint:gochecknoglobals // The table is read-only, and Go has no constant slices.
var fieldTable = []FieldSpec{
	defineField("external_id", newTextCodec((*validator).normalizeLine),
		func(in *Input) *Field[string] { return &in.ExternalID },
		func(p *Product) *string { return &p.ExternalID }).keepOnReplace(),
	defineField("sku", newTextCodec((*validator).normalizeLine),
		func(in *Input) *Field[string] { return &in.SKU },
		func(p *Product) *string { return &p.SKU }),
	defineField("name", newTextCodec((*validator).normalizeName),
		func(in *Input) *Field[string] { return &in.Name },
		func(p *Product) *string { return &p.Name }).keepOnReplace(),
	defineField("description", newTextCodec((*validator).normalizeDescription),
		func(in *Input) *Field[string] { return &in.Description },
		func(p *Product) *string { return &p.Description }),
	defineField("brand", newTextCodec((*validator).normalizeLabel),
		func(in *Input) *Field[string] { return &in.Brand },
		func(p *Product) *string { return &p.Brand }).storePacked(),
	defineField("price", newPriceCodec(),
		func(in *Input) *Field[Price] { return &in.Price },
		func(p *Product) *Price { return &p.Price }),
	defineField("compare_at_price", newPriceCodec(),
		func(in *Input) *Field[Price] { return &in.CompareAtPrice },
		func(p *Product) *Price { return &p.CompareAtPrice }).storePacked(),
	defineField("sale_ends_at", newTimeCodec(),
		func(in *Input) *Field[database.Time] { return &in.SaleEndsAt },
		func(p *Product) *database.Time { return &p.SaleEndsAt }),
	defineField("stock", newStockCodec(),
		func(in *Input) *Field[*int64] { return &in.Stock },
		func(p *Product) **int64 { return &p.Stock }),
	defineField("backorder", newBooleanCodec(),
		func(in *Input) *Field[bool] { return &in.Backorder },
		func(p *Product) *bool { return &p.Backorder }).storePacked(),
	defineField("category", newTextCodec((*validator).normalizeCategory),
		func(in *Input) *Field[string] { return &in.Category },
		func(p *Product) *string { return &p.Category }),
	defineField("categories", newListCodec((*validator).normalizeCategories),
		func(in *Input) *Field[[]string] { return &in.Categories },
		func(p *Product) *[]string { return &p.Categories }).storePacked(),
	defineField("tags", newListCodec((*validator).normalizeTags),
		func(in *Input) *Field[[]string] { return &in.Tags },
		func(p *Product) *[]string { return &p.Tags }),
	defineField("status", newTextCodec((*validator).normalizeStatus),
		func(in *Input) *Field[Status] { return &in.Status },
		func(p *Product) *Status { return &p.Status }),
	defineField("group_id", newTextCodec((*validator).normalizeLine),
		func(in *Input) *Field[string] { return &in.GroupID },
		func(p *Product) *string { return &p.GroupID }),
	defineField("group_name", newTextCodec((*validator).normalizeLabel),
		func(in *Input) *Field[string] { return &in.GroupName },
		func(p *Product) *string { return &p.GroupName }).storePacked(),
	defineField("options", newObjectCodec(parseOptionValue, (*validator).normalizeOptions),
		func(in *Input) *Field[map[string]string] { return &in.Options },
		func(p *Product) *map[string]string { return &p.Options }).storePacked(),
	defineField("translations", newObjectCodec(parseTranslation, (*validator).normalizeTranslations),
		func(in *Input) *Field[map[string]Translation] { return &in.Translations },
		func(p *Product) *map[string]Translation { return &p.Translations }),
	defineField("attributes", newAttributesCodec(),
		func(in *Input) *Field[json.RawMessage] { return &in.Attributes },
		func(p *Product) *json.RawMessage { return &p.Attributes }),
	defineField(createdAtField, newTimeCodec(),
		func(in *Input) *Field[database.Time] { return &in.CreatedAt },
		func(p *Product) *database.Time { return &p.CreatedAt }).keepOnReplace(),
}

// ListFields returns the fields that Input.SetText and Input.SetJSON accept, apart from those of the images.
func ListFields() []FieldSpec { return slices.Clone(fieldTable) }

// FindField returns the field whose JSON name is name.
func FindField(name string) (FieldSpec, bool) {
	index := slices.IndexFunc(fieldTable, func(field FieldSpec) bool { return field.Name == name })
	if index < 0 {
		return FieldSpec{}, false
	}
	return fieldTable[index], true
}

// ListChangedFields returns the JSON names of the fields that differ between before and after. It includes "images"
// if their ids, order or alt texts differ, and ignores their processing states.
func ListChangedFields(before, after *Product) []string {
	var names []string
	for _, field := range fieldTable {
		if !field.isEqual(before, after) {
			names = append(names, field.Name)
		}
	}
	isSameImage := func(a, b Image) bool { return a.ID == b.ID && a.Alt == b.Alt }
	if !slices.EqualFunc(before.GetListedImages(), after.GetListedImages(), isSameImage) {
		names = append(names, imagesField)
	}
	return names
}
