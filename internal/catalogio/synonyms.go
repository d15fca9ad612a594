package catalogio

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"aftersave/internal/catalogio/spreadsheet"
)

//go:embed synonyms.json
var synonymsJSON []byte

// synonyms is the content of synonyms.json: the headers and cell values that an import understands.
type synonyms struct {
	// Formats is in order of detection. The last is the plain format, whose columns every format also accepts.
	Formats []format `json:"formats"`
	// DependentColumns take precedence over the plain format's columns. The first that ignores a column is final.
	DependentColumns []dependentColumns `json:"dependent_columns"`
	// Keywords has the parts of a header that show that its column may decide "price", "stock" or "visibility".
	Keywords map[string]keyList `json:"keywords"`
	// Qualifiers are the parts of a header that cancel a keyword, as "shipping" does in "shipping price".
	Qualifiers keyList `json:"qualifiers"`
	// Unrelated has the parts of a header whose numbers and flags are known to decide nothing.
	Unrelated keyList `json:"unrelated"`
	// RowNumberHeaders are like Unrelated, but match only a whole header.
	RowNumberHeaders keyList               `json:"row_number_headers"`
	Values           map[wordClass]keyList `json:"values"`

	classesByWord map[string]wordClass
}

// dependentColumns are headers whose meaning changes if another column has the field Requires.
type dependentColumns struct {
	Requires field `json:"requires"`
	// Field is an identifier, or spreadsheet.IgnoreField.
	Field   string  `json:"field"`
	Headers keyList `json:"headers"`
}

// wordClass is the meaning of a cell's value.
type wordClass string

const (
	wordYes       wordClass = "yes"
	wordNo        wordClass = "no"
	wordPublished wordClass = "published"
	wordHidden    wordClass = "hidden"
	wordInStock   wordClass = "in_stock"
	wordSoldOut   wordClass = "sold_out"
	wordBackorder wordClass = "backorder"
	// wordCondition is "new" or "used", which some platforms call the product's status.
	wordCondition   wordClass = "condition"
	wordVariantType wordClass = "variant_type"
	wordTotal       wordClass = "total"
	wordUnknown     wordClass = ""
)

func (c wordClass) isPositive() bool {
	return c == wordYes || c == wordPublished || c == wordInStock || c == wordBackorder
}

func (c wordClass) isNegative() bool { return c == wordNo || c == wordHidden || c == wordSoldOut }

// keyList holds results of normalizeHeader.
type keyList []string

// UnmarshalJSON normalizes a list of texts.
func (l *keyList) UnmarshalJSON(data []byte) error {
	var texts []string
	err := json.Unmarshal(data, &texts)
	for _, text := range texts {
		*l = append(*l, normalizeHeader(text))
	}
	return err
}

func (l keyList) hasPartOf(key string) bool {
	return slices.ContainsFunc(l, func(part string) bool { return strings.Contains(key, part) })
}

func (l keyList) hasPrefixOf(key string) bool {
	return slices.ContainsFunc(l, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// normalizeHeader is spreadsheet.NormalizeKey with # for the first number, so that "Image 1" also matches "Image 2".
func normalizeHeader(header string) string {
	const digits = "0123456789"
	key := spreadsheet.NormalizeKey(header)
	index := strings.IndexAny(key, digits)
	if index < 0 {
		return key
	}
	return key[:index] + "#" + strings.TrimLeft(key[index:], digits)
}

func loadSynonyms() (*synonyms, error) {
	loaded := &synonyms{classesByWord: map[string]wordClass{}}
	if err := json.Unmarshal(synonymsJSON, loaded); err != nil {
		return nil, fmt.Errorf("parse synonyms.json: %w", err)
	}
	for class, words := range loaded.Values {
		for _, word := range words {
			loaded.classesByWord[word] = class
		}
	}
	return loaded, nil
}

func (s *synonyms) getPlainFormat() *format { return &s.Formats[len(s.Formats)-1] }

// classifyWord returns wordUnknown for a value that is not listed.
func (s *synonyms) classifyWord(cell string) wordClass {
	const maxWordBytes = 60
	if class, isListed := s.classesByWord[cell]; isListed || cell == "" || len(cell) > maxWordBytes {
		return class
	}
	if !startsWithNumber(cell) {
		return s.classesByWord[spreadsheet.NormalizeKey(cell)]
	}
	number, err := strconv.ParseFloat(cell, 64)
	switch {
	case err == nil && number == 1:
		return wordYes
	case err == nil && number == 0:
		return wordNo
	}
	return wordUnknown
}

// classifyCell is classifyWord for a cell of column.
func (s *synonyms) classifyCell(cell string, column field) wordClass {
	// WooCommerce writes -1 for a draft and 2 for pending review, and Magento 2 for a disabled product.
	if statusFields.has(column) && slices.Contains([]string{"-1", "2"}, strings.TrimSuffix(cell, ".0")) {
		return wordNo
	}
	return s.classifyWord(cell)
}

func startsWithNumber(cell string) bool {
	return cell != "" && strings.Contains("-0123456789", cell[:1])
}
