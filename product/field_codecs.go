package product

import (
	"bytes"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/validation"
)

// fieldCodec holds the operations on the values of one FieldType. The text of an empty value is "".
type fieldCodec[T any] struct {
	fieldType FieldType
	parse     func(text string) (T, error)
	format    func(value T) string
	isEqual   func(a, b T) bool
	// normalize is nil if parse returns only valid values in their stored form.
	normalize normalizeFunc[T]
}

// normalizeFunc returns value in its stored form, and adds its errors to v under the name field.
type normalizeFunc[T any] func(v *validator, field string, value T) T

func isSameValue[T comparable](a, b T) bool { return a == b }

func newTextCodec[T ~string](normalize normalizeFunc[T]) fieldCodec[T] {
	return fieldCodec[T]{
		fieldType: TypeText,
		parse:     func(text string) (T, error) { return T(text), nil },
		format:    func(value T) string { return string(value) },
		isEqual:   isSameValue[T],
		normalize: normalize,
	}
}

func newPriceCodec() fieldCodec[Price] {
	isEqual := func(a, b Price) bool { return a.GetSortKey() == b.GetSortKey() }
	return fieldCodec[Price]{fieldType: TypePrice, parse: ParsePrice, format: Price.String, isEqual: isEqual}
}

func newStockCodec() fieldCodec[*int64] {
	return fieldCodec[*int64]{fieldType: TypeInteger, parse: ParseStock, format: formatStock, isEqual: isSameStock}
}

func newBooleanCodec() fieldCodec[bool] {
	format := func(value bool) string {
		if value {
			return "true"
		}
		return ""
	}
	return fieldCodec[bool]{fieldType: TypeBoolean, parse: parseBoolean, format: format, isEqual: isSameValue[bool]}
}

// parseBoolean also accepts "on", which a browser sends for a checkbox without a value.
func parseBoolean(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "1", "on":
		return true, nil
	case "false", "0", "":
		return false, nil
	}
	return false, validation.New(validation.CodeBooleanRequired, nil)
}

func newTimeCodec() fieldCodec[database.Time] {
	return fieldCodec[database.Time]{
		fieldType: TypeTime, parse: parseTime, format: formatTime, isEqual: isSameValue[database.Time],
	}
}

func parseTime(text string) (database.Time, error) {
	if text == "" {
		return 0, nil
	}
	const maxYear = 9999
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil || parsed.UnixMicro() <= 0 || parsed.UTC().Year() > maxYear {
		return 0, validation.New(validation.CodeInvalidTime, validation.Args{"Value": fmt.Sprintf("%.40q", text)})
	}
	return database.Time(parsed.UnixMicro()), nil
}

func formatTime(value database.Time) string {
	if value == 0 {
		return ""
	}
	return value.UTC().Format(time.RFC3339Nano)
}

func newListCodec(normalize normalizeFunc[[]string]) fieldCodec[[]string] {
	return fieldCodec[[]string]{
		fieldType: TypeList,
		parse:     parseJSONList,
		format:    func(items []string) string { return formatJSON(items, len(items)) },
		isEqual:   slices.Equal[[]string],
		normalize: normalize,
	}
}

// newObjectCodec returns the codec of a JSON object whose values parseMember parses.
func newObjectCodec[T comparable](
	parseMember func(json.RawMessage) (T, error), normalize normalizeFunc[map[string]T],
) fieldCodec[map[string]T] {
	return fieldCodec[map[string]T]{
		fieldType: TypeObject,
		parse:     func(text string) (map[string]T, error) { return parseJSONMap(text, parseMember) },
		format:    func(members map[string]T) string { return formatJSON(members, len(members)) },
		isEqual:   maps.Equal[map[string]T, map[string]T],
		normalize: normalize,
	}
}

// formatJSON returns "" if length, which is that of value, is 0.
func formatJSON[T any](value T, length int) string {
	if length == 0 {
		return ""
	}
	// Marshal fails only for invalid UTF-8, which Save rejects.
	encoded, _ := jsonv2.Marshal(value, jsonv2.Deterministic(true))
	return string(encoded)
}

func newAttributesCodec() fieldCodec[json.RawMessage] {
	return fieldCodec[json.RawMessage]{
		fieldType: TypeObject,
		parse:     func(text string) (json.RawMessage, error) { return json.RawMessage(text), nil },
		format:    func(value json.RawMessage) string { return string(value) },
		isEqual:   func(a, b json.RawMessage) bool { return bytes.Equal(a, b) },
		normalize: (*validator).normalizeAttributes,
	}
}
