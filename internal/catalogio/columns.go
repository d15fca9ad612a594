package catalogio

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/validation"
)

// maxColumns limits the number of columns that a report lists. Further columns are still imported and checked.
const maxColumns = 500

// columnsError stops an import whose columns the user has to map. Its report lists the columns.
type columnsError struct {
	cause   error
	columns []Column
}

func (e *columnsError) Error() string { return e.cause.Error() }

func (e *columnsError) Unwrap() error { return e.cause }

func newColumnProfile(header []string, b binding) *columnProfile {
	selector := spreadsheet.FormatSelector(header, b.index)
	return &columnProfile{binding: b, selector: selector, wordCounts: map[wordClass]int{}}
}

// checkColumns sets f.columns once all rows have been read. It returns a *columnsError if headerErr is not nil, or if
// a column that is not understood may decide a product's price, stock or visibility.
func (f *importFile) checkColumns(headerErr error) error {
	var unresolved []*columnProfile
	var firstSuggestion field
	for _, profile := range f.profiles {
		suggestion, isUnresolved := f.findUndecidedField(profile)
		if isUnresolved {
			if len(unresolved) == 0 {
				firstSuggestion = suggestion
			}
			unresolved = append(unresolved, profile)
		}
		isListed := profile.header != "" || profile.cellCount > 0
		if isListed && (len(f.columns) < maxColumns || isUnresolved && len(unresolved) < maxColumns) {
			f.columns = append(f.columns, profile.buildColumn(isUnresolved))
		}
	}
	if headerErr == nil && unresolved != nil {
		headerErr = newUnresolvedColumnsError(unresolved, firstSuggestion)
	}
	if headerErr != nil {
		return &columnsError{cause: headerErr, columns: f.columns}
	}
	return nil
}

func (p *columnProfile) buildColumn(isUnresolved bool) Column {
	column := Column{
		Header:     truncateText(p.header, maxHeaderRunes),
		Selector:   p.selector,
		Samples:    p.samples,
		Mapped:     p.isMapped,
		Unresolved: isUnresolved,
	}
	if p.state == columnBound {
		column.Field = p.field.String()
	}
	return column
}

func newUnresolvedColumnsError(profiles []*columnProfile, suggestion field) error {
	const maxNamedColumns = 8
	var names []string
	for _, profile := range profiles[:min(len(profiles), maxNamedColumns)] {
		names = append(names, strconv.Quote(truncateText(cmp.Or(profile.header, profile.selector), maxQuotedRunes)))
	}
	if len(profiles) > maxNamedColumns {
		names = append(names, fmt.Sprintf("+%d", len(profiles)-maxNamedColumns))
	}
	selector := profiles[0].selector
	return validation.New(validation.CodeImportUnresolvedColumns, validation.Args{
		"Columns":    strings.Join(names, ", "),
		"FieldFlag":  spreadsheet.Mapping{Selector: selector, Field: suggestion.getIdentifier()}.FormatFlag(),
		"IgnoreFlag": spreadsheet.Mapping{Selector: selector, Field: spreadsheet.IgnoreField}.FormatFlag(),
	})
}

// findUndecidedField reports whether the column is not understood and may decide price, stock or visibility,
// and returns the field that it most probably is.
func (f *importFile) findUndecidedField(p *columnProfile) (field, bool) {
	if p.cellCount == 0 || p.state == columnIgnored {
		return wholeRow, false
	}
	if p.state == columnBound {
		// A column named "Available" beside the stock may be a flag, or the quantity that should be imported.
		if p.field == available && p.integerCount == p.cellCount && p.wordCounts[wordUnknown] > 0 {
			return stock, !p.isMapped
		}
		// A single invalid cell is an error of its row.
		return p.field, !p.isMapped && p.cellCount > 1 && p.wordCounts[wordUnknown] == p.cellCount
	}
	key := normalizeHeader(p.header)
	hasPrice := f.fields.hasAny(1<<price | 1<<salePrice)
	isQualified := f.synonyms.Qualifiers.hasPartOf(key)
	keywords := f.synonyms.Keywords
	switch {
	// "Cost" is the purchase price beside a price column, and may be the selling price without one.
	case keywords["price"].hasPartOf(key) && (!isQualified || !hasPrice && f.format.Name == plainFormat):
		return f.suggestPriceField(), true
	case isQualified:
		return wholeRow, false
	case keywords["stock"].hasPartOf(key):
		return stock, true
	case keywords["visibility"].hasPartOf(key):
		return published, true
	case f.synonyms.Unrelated.hasPartOf(key), slices.Contains(f.synonyms.RowNumberHeaders, key):
		return wholeRow, false
	case key == "" && p.index == 0 && hasPrice:
		return wholeRow, false // A first column that has no header, or only #, numbers the rows.
	}
	// The other platforms' headers do not depend on the shop's language, so their keywords are enough.
	hasFixedHeaders := f.format.Name != plainFormat && f.format.Name != wooCommerceFormat
	if hasFixedHeaders && f.fields.hasAny(priceFields|stockFields) {
		return wholeRow, false
	}
	return f.judgeValues(p, hasPrice)
}

// judgeValues is findUndecidedField for a header that gives no hint, as one in an unlisted language.
func (f *importFile) judgeValues(p *columnProfile, hasPrice bool) (field, bool) {
	hasStock := f.fields.hasAny(stockFields)
	switch {
	case p.countWords(wordVariantType) > 0:
		return productType, true
	case p.isMajority(p.countWords(wordPublished, wordHidden)):
		return published, true
	case p.isMajority(p.countWords(wordInStock, wordSoldOut, wordBackorder)):
		return available, true
	case p.countWords(wordYes, wordNo) == p.cellCount && !f.fields.hasAny(statusFields):
		return published, true
	case p.isMajority(p.numberCount) && !hasPrice, p.isMajority(p.amountCount):
		return f.suggestPriceField(), true
	case p.isMajority(p.integerCount) && !f.fields.hasAny(1<<stock|1<<locationStock):
		return stock, true
	case p.countWords(wordYes, wordNo) == p.cellCount && !hasStock:
		return available, true
	case p.isMajority(p.dateCount) && f.fields.has(salePrice) && !f.fields.hasAny(1<<saleEndsAt|1<<salePeriod):
		return saleEndsAt, true
	}
	return wholeRow, false
}

func (f *importFile) suggestPriceField() field {
	if f.fields.has(price) {
		return salePrice
	}
	return price
}
