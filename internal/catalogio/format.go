package catalogio

import (
	"slices"
	"strings"

	"aftersave/internal/catalogio/numeral"
	"aftersave/internal/catalogio/spreadsheet"
)

// format describes the column layout of one type of file.
type format struct {
	Name string `json:"name"`
	// A header has this format if it matches one signature: for each of its groups, it has a column of Columns
	// for one of the group's fields.
	Signatures [][][]field `json:"signatures"`
	// Columns has each field's headers, in order of precedence.
	Columns map[field]keyList `json:"columns"`
	// IgnoredPrefixes start the headers of the platform's other columns, which decide nothing that is imported.
	IgnoredPrefixes keyList `json:"ignored_prefixes"`
}

// These are the names of the formats. The rows of exportFormat are distinct products, even if their SKUs repeat.
const (
	plainFormat       = "plain"
	exportFormat      = "aftersave"
	wooCommerceFormat = "woocommerce"
	shopifyFormat     = "shopify"
	cafe24Format      = "cafe24"
)

// combineRows combines the spooled rows as the file's format requires, and calls emit with one row for each product.
func (f *importFile) combineRows(emit func(*row) error) error {
	switch f.format.Name {
	case wooCommerceFormat:
		return emitWooProducts(f, emit)
	case shopifyFormat:
		return emitShopifyProducts(f, emit)
	case cafe24Format:
		return emitCafe24Products(f, emit)
	}
	return emitEachRow(f, emit)
}

func emitEachRow(f *importFile, emit func(*row) error) error {
	return f.rows.forEachRow(func(_ int, r *row) error { return emit(r) })
}

func hasRowKeys(columns []Column) bool {
	return slices.ContainsFunc(columns, func(c Column) bool { return c.Field == rowKey.String() })
}

// listHeaderKeys returns the keys under which header is looked up: its own, and that without a suffix that leaves its
// meaning unchanged. "Price (USD)" is the price, but "Price (cents)" and "Name (old)" are not imported.
func listHeaderKeys(header string) []string {
	keys := []string{normalizeHeader(header)}
	bracketIndex := strings.LastIndexAny(header, "([")
	if bracketIndex <= 0 {
		return keys
	}
	suffix := strings.Trim(header[bracketIndex:], "()[]* ")
	annotations := []string{"required", "optional", "html", "필수", "선택"}
	if numeral.IsUnit(suffix) || slices.Contains(annotations, spreadsheet.NormalizeKey(suffix)) {
		keys = append(keys, normalizeHeader(header[:bracketIndex]))
	}
	return keys
}

// findField returns the field that one of keys names, and the index of that key in the field's headers.
func (f *format) findField(keys []string) (_ field, rank int, isFound bool) {
	for _, key := range keys {
		for candidate, headers := range f.Columns {
			if rank := slices.Index(headers, key); rank >= 0 {
				return candidate, rank, true
			}
		}
	}
	return wholeRow, 0, false
}

func (s *synonyms) isKnownHeader(header string) bool {
	keys := listHeaderKeys(header)
	return slices.ContainsFunc(s.Formats, func(candidate format) bool {
		_, _, isFound := candidate.findField(keys)
		return isFound
	})
}

// detectFormat returns the first format that header matches. The parameter mappedFields holds the fields that
// --map-column names, so that a WooCommerce export in any language is one once its type and parent are mapped.
func (s *synonyms) detectFormat(header []string, mappedFields fieldSet) *format {
	keysByColumn := make([][]string, len(header))
	for i, title := range header {
		keysByColumn[i] = listHeaderKeys(title)
	}
	for i := range s.Formats {
		fields := mappedFields & (1<<productType | 1<<parent)
		for _, keys := range keysByColumn {
			if found, _, isFound := s.Formats[i].findField(keys); isFound {
				fields |= 1 << found
			}
		}
		lacksGroup := func(group []field) bool { return !slices.ContainsFunc(group, fields.has) }
		matchesHeader := func(signature [][]field) bool { return !slices.ContainsFunc(signature, lacksGroup) }
		if slices.ContainsFunc(s.Formats[i].Signatures, matchesHeader) {
			return &s.Formats[i]
		}
	}
	return s.getPlainFormat()
}
