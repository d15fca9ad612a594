package spreadsheet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"aftersave/internal/validation"
)

// IgnoreField is the value of --map-column that excludes a column.
const IgnoreField = "ignore"

// Mapping is one --map-column value.
type Mapping struct {
	// Selector is a header, or # and a column's position from 1.
	Selector string
	// Field is IgnoreField, or one of the fieldNames of ParseMappings.
	Field string
}

// ParseMappings parses values of the form COLUMN=field. Its error is a validation.Errors.
func ParseMappings(values, fieldNames []string) ([]Mapping, error) {
	var mappings []Mapping
	acceptedNames := append([]string{IgnoreField}, fieldNames...)
	for _, value := range values {
		selector, name, hasSeparator := strings.CutLast(value, "=")
		selector = strings.TrimSpace(selector)
		isName := func(accepted string) bool { return NormalizeKey(accepted) == NormalizeKey(name) }
		index := slices.IndexFunc(acceptedNames, isName)
		if !hasSeparator || selector == "" || index < 0 {
			args := validation.Args{"Value": strconv.Quote(value), "Fields": strings.Join(fieldNames, ", ")}
			return nil, newMappingError(validation.CodeColumnMappingSyntax, args)
		}
		mappings = append(mappings, Mapping{Selector: selector, Field: acceptedNames[index]})
	}
	return mappings, nil
}

func newMappingError(code validation.Code, args validation.Args) error {
	return validation.Errors{validation.NewFieldError("map_column", code, args)}
}

// MatchesHeader reports whether the selector equals header, or has the same non-empty NormalizeKey.
func (m Mapping) MatchesHeader(header string) bool {
	if digits, hasPrefix := strings.CutPrefix(m.Selector, "#"); hasPrefix && digits != "" && hasOnlyDigits(digits) {
		return false
	}
	key := NormalizeKey(m.Selector)
	return m.Selector == header || key != "" && key == NormalizeKey(header)
}

func hasOnlyDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// SelectColumns returns the indexes of the headers that the selector names. An exact match excludes inexact ones.
func (m Mapping) SelectColumns(headers []string) []int {
	var exact, inexact []int
	for index, header := range headers {
		switch {
		case m.Selector == FormatPosition(index):
			return []int{index}
		case m.Selector == header:
			exact = append(exact, index)
		case m.MatchesHeader(header):
			inexact = append(inexact, index)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return inexact
}

// ResolveMappings returns the field of each mapped column, by its index in headers.
func ResolveMappings(mappings []Mapping, headers []string) (map[int]string, error) {
	fieldsByIndex := map[int]string{}
	for _, mapping := range mappings {
		indexes := mapping.SelectColumns(headers)
		if len(indexes) == 0 {
			args := validation.Args{"Column": strconv.Quote(mapping.Selector), "Columns": fmt.Sprintf("%q", headers)}
			return nil, newMappingError(validation.CodeMappedColumnNotFound, args)
		}
		for _, index := range indexes {
			if _, isMapped := fieldsByIndex[index]; isMapped {
				args := validation.Args{"Column": strconv.Quote(headers[index])}
				return nil, newMappingError(validation.CodeColumnMappedTwice, args)
			}
			fieldsByIndex[index] = mapping.Field
		}
	}
	return fieldsByIndex, nil
}

// FormatPosition returns the selector of the column at index, such as #1 for the first.
func FormatPosition(index int) string { return fmt.Sprintf("#%d", index+1) }

// FormatSelector returns a selector that names only the column at index, and that is safe in a shell's single quotes.
func FormatSelector(headers []string, index int) string {
	const maxSelectorBytes = 200
	// A selector matches by letters and digits, so a space can replace a character that would end the quotes.
	selector := strings.Map(func(r rune) rune {
		if r == '\'' || !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, headers[index])
	mapping := Mapping{Selector: strings.TrimSpace(selector)}
	isUsable := mapping.Selector != "" && len(mapping.Selector) <= maxSelectorBytes
	if !isUsable || !slices.Equal(mapping.SelectColumns(headers), []int{index}) {
		return FormatPosition(index)
	}
	return mapping.Selector
}

// FormatFlag returns the mapping as an argument for a shell. The selector must come from FormatSelector.
func (m Mapping) FormatFlag() string { return fmt.Sprintf("--map-column '%s=%s'", m.Selector, m.Field) }
