package product

import (
	"encoding/json"

	"aftersave/internal/database"
)

// These are the limits of one product.
const (
	MaxImages        = 20
	MaxTags          = 250
	MaxCategories    = 50
	MaxCategoryDepth = 8
	MaxOptions       = 20
	MaxTranslations  = 50
	MaxAltLength     = 512
	// MaxLineLength limits the characters of each single-line text, such as a name, a tag or a category level.
	MaxLineLength = 255
	// MaxTextBytes limits the size of each of the description, the attributes and all translations together.
	MaxTextBytes = 1 << 20
	maxURLLength = 2048
)

// Field is an optional value. Given is false if the caller omitted it.
type Field[T any] struct {
	Given bool
	Value T
}

// NewField returns a field that is present and has value.
func NewField[T any](value T) Field[T] { return Field[T]{Given: true, Value: value} }

func (f Field[T]) copyIfGiven(target *T) {
	if f.Given {
		*target = f.Value
	}
}

// Input holds the fields that a caller sent. Its JSON encoding is part of the stored idempotency fingerprints,
// so the names and order of its fields, and of those of Field, must not change, and a new field needs the tag omitzero.
type Input struct {
	ExternalID  Field[string]
	SKU         Field[string]
	Name        Field[string]
	Description Field[string]
	Price       Field[Price]
	Stock       Field[*int64]
	Category    Field[string]
	Tags        Field[[]string]
	Status      Field[Status]
	Attributes  Field[json.RawMessage]
	ImageURLs   Field[[]string]

	Brand          Field[string]                 `json:",omitzero"`
	CompareAtPrice Field[Price]                  `json:",omitzero"`
	SaleEndsAt     Field[database.Time]          `json:",omitzero"`
	Backorder      Field[bool]                   `json:",omitzero"`
	Categories     Field[[]string]               `json:",omitzero"`
	GroupID        Field[string]                 `json:",omitzero"`
	GroupName      Field[string]                 `json:",omitzero"`
	Options        Field[map[string]string]      `json:",omitzero"`
	Translations   Field[map[string]Translation] `json:",omitzero"`
	// CreatedAt is ignored if it is 0, and unless Change.Source is SourceImport or SourceView.
	CreatedAt Field[database.Time] `json:",omitzero"`

	// Images names images that the product has, which become its first ones.
	Images []ImageEdit `json:",omitzero"`
	// AltsByURL has the alt text of those ImageURLs for which the caller sent one.
	AltsByURL map[string]string `json:",omitzero"`
	// FilesByURL has a file of the image directory for each of ImageURLs that only stands for that file.
	FilesByURL map[string]Upload `json:",omitzero"`
}

// SetText parses text into the field of ListFields whose name is name. It returns an error for any other name.
// An empty text clears the field; see FieldType for the text of other types.
func (in *Input) SetText(name, text string) error {
	field, isKnown := FindField(name)
	if !isKnown {
		return errUnknownField
	}
	return field.setInput(in, field.trimText(text))
}

// OmitField makes the field of ListFields whose name is name not given.
func (in *Input) OmitField(name string) {
	if field, isKnown := FindField(name); isKnown {
		field.omitInput(in)
	}
}
