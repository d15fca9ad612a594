package source

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"aftersave/internal/source/shopview"
	"aftersave/internal/validation"
	"aftersave/product"
)

// buildChange returns the change that gives a product the values of current's row. The parameters uploads and
// imagesErr are the results of resolveImages. Catalog.SaveAll validates the values further.
func (l *layout) buildChange(current *record, uploads []product.Upload, imagesErr error) (product.Change, error) {
	if current.err != nil {
		return product.Change{}, current.err
	}
	change := product.Change{Op: product.Upsert, Uploads: uploads}
	// An empty image_files removes the product's images.
	change.Input.ImageURLs.Given = l.filesIndex >= 0
	var fieldErrors validation.Errors
	for i, value := range current.row {
		if err := l.setField(&change.Input, i, value); err != nil {
			fieldErrors.AddCause(l.columns[i].Name, err)
		}
	}
	if imagesErr != nil {
		fieldErrors.AddCause(filesColumnName, imagesErr)
	}
	// A product that was imported without an external id is taken over, not duplicated.
	change.Target.SKU = change.Input.SKU.Value
	return change, fieldErrors.Err()
}

// setField sets the field of the column at index.
func (l *layout) setField(input *product.Input, index int, value string) error {
	field := l.fields[index]
	switch {
	case !utf8.ValidString(value):
		return validation.New(validation.CodeInvalidUTF8, nil)
	case index == keyIndex:
		return validateKey(value)
	case index == l.filesIndex:
		return nil
	case field.Name == urlsColumnName:
		return setImageURLs(input, value)
	case field.Name == "status":
		return input.SetText(field.Name, convertFlag(value, string(product.Published), string(product.Draft)))
	}
	text, err := convertValue(field.Type, l.columns[index], value)
	if err != nil {
		return err
	}
	return input.SetText(field.Name, text)
}

// validateKey rejects what a save would trim, because a lookup by the trimmed key would not find the row.
func validateKey(key string) error {
	switch strings.TrimSpace(key) {
	case "":
		return validation.New(validation.CodeRequired, nil)
	case key:
		return nil
	}
	return validation.New(validation.CodeSourceKeyPadded, nil)
}

// convertValue returns value as Input.SetText takes it for a field of fieldType.
func convertValue(fieldType product.FieldType, column shopview.Column, value string) (string, error) {
	if value == "" {
		return "", nil
	}
	switch fieldType {
	case product.TypeBoolean:
		return convertFlag(value, "true", "false"), nil
	case product.TypeTime:
		return convertUnixTime(column, value), nil
	case product.TypeObject:
		return value, checkJSON(value)
	case product.TypeList:
		items, err := splitList(value)
		if err != nil {
			return "", err
		}
		encoded, err := json.Marshal(items)
		return string(encoded), err
	}
	return value, nil
}

// convertFlag maps the usual spellings of a flag to ifTrue or ifFalse, and returns any other value unchanged.
func convertFlag(value, ifTrue, ifFalse string) string {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "1", "y", "yes", "t", "true":
		return ifTrue
	case "0", "n", "no", "f", "false":
		return ifFalse
	}
	return value
}

// convertUnixTime takes the value of an integer column as seconds since the Unix epoch, with 0 for no time.
func convertUnixTime(column shopview.Column, value string) string {
	seconds, err := strconv.ParseInt(value, 10, 64)
	switch {
	case err != nil || column.GetClass() != shopview.ClassInteger:
		return value
	case seconds == 0:
		return ""
	}
	return time.Unix(seconds, 0).UTC().Format(time.RFC3339)
}

// splitList returns the items of a JSON array, or value as the only item. It omits the nulls that an aggregate over
// an outer join has. Text such as "[Sale] Hoodies" is one item, but a damaged array of strings or objects is an error.
func splitList(value string) ([]jsontext.Value, error) {
	trimmed := strings.TrimSpace(value)
	if trimmed == "" || trimmed == "null" {
		return nil, nil
	}
	if elements, isBracketed := strings.CutPrefix(trimmed, "["); isBracketed {
		var items []jsontext.Value
		if json.Unmarshal([]byte(trimmed), &items) == nil {
			return slices.DeleteFunc(items, func(item jsontext.Value) bool { return item.Kind() == 'n' }), nil
		}
		if strings.IndexAny(strings.TrimSpace(elements), `"{`) == 0 {
			return nil, checkJSON(trimmed)
		}
	}
	item, err := jsontext.AppendQuote(nil, trimmed)
	return []jsontext.Value{item}, err
}

// checkJSON returns an error unless text is one JSON value.
func checkJSON(text string) error {
	err := json.Unmarshal([]byte(text), new(jsontext.Value))
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return validation.New(validation.CodeSourceJSONTruncated, validation.Args{"Length": len(text)})
	case err != nil:
		return validation.New(validation.CodeSourceJSONMalformed, validation.Args{"Cause": err})
	}
	return nil
}
