package form

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"aftersave/internal/catalogio/numeral"
	"aftersave/internal/validation"
	"aftersave/product"
)

// maxProductFieldErrors limits the errors that one form reports, and so the size of the response.
const maxProductFieldErrors = 20

// ProductField is one name and value of a product form.
type ProductField struct {
	Name  string
	Value string
}

// ParseProductFields parses fields, which must be in the order in which they were sent.
// Its error is a validation.Errors.
func ParseProductFields(fields []ProductField) (product.Input, error) {
	parser := productParser{objects: map[string]formObject{}}
	var fieldErrors validation.Errors
	for _, field := range fields {
		err := parser.parseField(field)
		if err != nil && len(fieldErrors) < maxProductFieldErrors {
			fieldErrors.AddCause(strings.ToValidUTF8(field.Name, "?"), err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(parser.objects)) {
		// Marshal cannot fail for nested maps of strings.
		encoded, _ := json.Marshal(parser.objects[name])
		if err := parser.input.SetJSON(name, encoded); err != nil {
			fieldErrors.AddCause(name, err)
		}
	}
	return parser.input, fieldErrors.Err()
}

// splitFieldName splits a name in PHP's array syntax: "tags[0]" gives "tags" and "[0]".
func splitFieldName(name string) (baseName, subscripts string) {
	baseName, _, _ = strings.Cut(name, "[")
	return baseName, name[len(baseName):]
}

// productParser accumulates the fields of one form.
type productParser struct {
	input product.Input
	// objects holds the object fields that were sent with subscripts, by name.
	objects map[string]formObject
	// scalarFields lists the scalar fields that have been set, to detect a second, different value.
	scalarFields []ProductField
}

func (p *productParser) parseField(field ProductField) error {
	baseName, subscripts := splitFieldName(field.Name)
	spec, _ := product.FindField(baseName)
	switch {
	case !utf8.ValidString(field.Name + field.Value):
		return validation.New(validation.CodeInvalidUTF8, nil)
	case strings.HasPrefix(baseName, "_"):
		// The field belongs to a web framework, as _token does.
	case baseName == "images" && field.Value == "":
		// A browser sends an empty file input as an empty value.
	case baseName == "images":
		return validation.New(validation.CodeImagesNotFiles, nil)
	case field.Name == "tags":
		p.addTags(strings.Split(field.Value, ",")...)
	case baseName == "tags":
		p.addTags(field.Value)
	case baseName == "image_urls":
		p.addImageURLs(field.Value)
	case baseName == "categories":
		p.input.Categories = product.NewField(append(p.input.Categories.Value, splitLines(field.Value)...))
	case spec.Type == product.TypeObject && subscripts != "":
		if p.objects[baseName] == nil {
			p.objects[baseName] = formObject{}
		}
		path := strings.Split(strings.Trim(subscripts, "[]"), "][")
		return p.objects[baseName].setValue(path, field.Value)
	default:
		return p.setScalar(field, spec.Type)
	}
	return nil
}

func (p *productParser) addTags(tags ...string) {
	p.input.Tags = product.NewField(append(p.input.Tags.Value, tags...))
}

// addImageURLs adds each line of text. A blank text does not set the field, which would remove all images.
func (p *productParser) addImageURLs(text string) {
	p.input.ImageURLs.Value = append(p.input.ImageURLs.Value, splitLines(text)...)
	if strings.TrimSpace(text) != "" {
		p.input.ImageURLs.Given = true
	}
}

func splitLines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' })
}

func (p *productParser) setScalar(field ProductField, fieldType product.FieldType) error {
	conflicts := func(earlier ProductField) bool { return earlier.Name == field.Name && earlier.Value != field.Value }
	if slices.ContainsFunc(p.scalarFields, conflicts) {
		return validation.New(validation.CodeConflictingFormValues, nil)
	}
	if field.Name == "status" && field.Value == "" {
		return nil
	}
	text, err := normalizeNumericField(field, fieldType)
	if err != nil {
		return err
	}
	if err := p.input.SetText(field.Name, text); err != nil {
		return err
	}
	if !slices.Contains(p.scalarFields, field) {
		p.scalarFields = append(p.scalarFields, field)
	}
	return nil
}

// normalizeNumericField returns the value of field, without currency and digit grouping if it is a price or a stock.
func normalizeNumericField(field ProductField, fieldType product.FieldType) (string, error) {
	isNumeric := fieldType == product.TypePrice || fieldType == product.TypeInteger
	if !isNumeric || strings.TrimSpace(field.Value) == "" {
		return field.Value, nil
	}
	return numeral.NormalizeDecimal(field.Value, fieldType == product.TypeInteger)
}

// formObject is the JSON object that fields such as attributes[size][eu] define.
// Each value is a string or a formObject.
type formObject map[string]any

func (o formObject) setValue(path []string, value string) error {
	if len(path) > product.MaxAttributesDepth {
		return product.ErrAttributesTooDeep
	}
	key := path[0]
	member, exists := o[key]
	if len(path) == 1 && !exists && key != "" {
		o[key] = value
		return nil
	}
	if !exists {
		member = formObject{}
		o[key] = member
	}
	nested, isObject := member.(formObject)
	if !isObject || len(path) == 1 {
		return validation.New(validation.CodeAmbiguousAttributePath, nil)
	}
	return nested.setValue(path[1:], value)
}
