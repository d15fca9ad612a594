package subscriptionio

import (
	_ "embed"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"aftersave/internal/catalogio/spreadsheet"
)

//go:embed synonyms.json
var synonymsJSON []byte

// synonymFile is the schema of synonyms.json.
type synonymFile struct {
	// Headers maps each field name to its headers on other platforms and in other languages.
	Headers         map[string][]string     `json:"headers"`
	IgnoredHeaders  []ignoredGroup          `json:"ignored_headers"`
	Values          map[valueClass][]string `json:"values"`
	OptOutPhrases   []string                `json:"opt_out_phrases"`
	WaitlistPhrases []string                `json:"waitlist_phrases"`
}

// ignoredGroup lists headers that are known to hold neither consent nor a target.
type ignoredGroup struct {
	Description string   `json:"description"`
	Headers     []string `json:"headers"`
	// RequiresAny, if not empty, limits the group to files that have one of these fields.
	RequiresAny []string `json:"requires_any"`
	// FreeText marks columns whose values can still name an opt-out or a product.
	FreeText bool `json:"free_text"`
}

// synonyms indexes synonyms.json: headers and phrases by spreadsheet.Key, and values by normalizeValue.
type synonyms struct {
	fields          map[string]importField
	ignored         map[string]*ignoredGroup
	values          map[string]valueClass
	optOutPhrases   []string
	waitlistPhrases []string
}

func loadSynonyms() (*synonyms, error) {
	var file synonymFile
	if err := json.Unmarshal(synonymsJSON, &file, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("parse synonyms.json: %w", err)
	}
	s := &synonyms{
		fields:  map[string]importField{},
		ignored: map[string]*ignoredGroup{},
		values:  map[string]valueClass{},
	}
	for field := range fieldCount {
		for _, header := range append(file.Headers[field.String()], field.String()) {
			s.fields[spreadsheet.NormalizeKey(header)] = field
		}
	}
	for _, group := range file.IgnoredHeaders {
		for _, header := range group.Headers {
			s.ignored[spreadsheet.NormalizeKey(header)] = &group
		}
	}
	for class, values := range file.Values {
		for _, value := range values {
			s.values[normalizeValue(value)] = class
		}
	}
	for _, phrase := range file.OptOutPhrases {
		s.optOutPhrases = append(s.optOutPhrases, spreadsheet.NormalizeKey(phrase))
	}
	for _, phrase := range file.WaitlistPhrases {
		s.waitlistPhrases = append(s.waitlistPhrases, spreadsheet.NormalizeKey(phrase))
	}
	return s, nil
}

// findField returns the field that header names. Only the exact name product_id means an id of this installation;
// another spelling, such as "Product ID", comes from another platform.
func (s *synonyms) findField(header string) (field importField, found bool) {
	if header == fieldProductID.String() {
		return fieldProductID, true
	}
	field, found = s.fields[spreadsheet.NormalizeKey(header)]
	return field, found
}

// normalizeValue lowers the case of value and removes its word separators. Unlike spreadsheet.Key it keeps symbols
// and a leading minus sign, so that "✓" is not empty and "-1" is not "1".
func normalizeValue(value string) string {
	words := strings.FieldsFunc(strings.ToLower(norm.NFKC.String(value)), func(r rune) bool {
		return unicode.IsSpace(r) || r == '_' || r == '-'
	})
	if strings.HasPrefix(value, "-") {
		return "-" + strings.Join(words, "")
	}
	return strings.Join(words, "")
}

// containsPhrase reports whether text contains one of phrases, which are results of spreadsheet.Key.
func containsPhrase(text string, phrases []string) bool {
	key := spreadsheet.NormalizeKey(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(key, phrase) })
}
