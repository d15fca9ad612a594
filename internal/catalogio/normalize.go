package catalogio

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"aftersave/internal/validation"
	"aftersave/product"
)

// normalizeRow converts the cells of r to the format that the API accepts, and removes the auxiliary fields.
func (f *importFile) normalizeRow(r *row) {
	for _, identity := range [...]field{externalID, name, attributes} {
		if r.cells[identity] == "" {
			r.dropField(identity)
		}
	}
	if r.cells[description] == "" && r.given.has(summary) {
		r.setCell(description, r.cells[summary])
	}
	if f.format.Name == plainFormat && !r.typed.has(tags) && !strings.Contains(r.cells[tags], ",") {
		r.cells[tags] = strings.Map(replaceSeparatorWithComma, r.cells[tags])
	}
	f.dropSKUList(r)
	f.normalizeCategories(r)
	f.normalizeOptions(r)
	f.normalizePrices(r)
	f.normalizeCreatedAt(r)
	f.normalizeStatus(r)
	f.normalizeStock(r)
	f.normalizeImages(r)

	r.dropFields(^(productFields | 1<<available | 1<<rowKey))
}

func replaceSeparatorWithComma(r rune) rune {
	if r == '|' || r == ';' || r == '\n' {
		return ','
	}
	return r
}

// dropSKUList omits a cell that lists the SKUs of a product's variants and is too long to be one SKU.
func (f *importFile) dropSKUList(r *row) {
	if strings.ContainsAny(r.cells[sku], ",;|\n") && utf8.RuneCountInString(r.cells[sku]) > product.MaxLineLength {
		r.dropField(sku)
		f.warnings.addRowWarning(r, validation.CodeWarningSKUList, nil)
	}
}

func rejectRoundedCode(r *row, key field) {
	if isScientificNotation(r.cells[key]) {
		r.rejectWithCode(key, validation.CodeRowRoundedKey, validation.Args{"Value": strconv.Quote(r.cells[key])})
	}
}

// isScientificNotation reports whether code has the form 8.80123E+12, to which a spreadsheet rounds a barcode.
func isScientificNotation(code string) bool {
	return len(code) > 5 && (code[1] == '.' || code[1] == ',') && strings.Contains(code, "E+") &&
		strings.Trim(code, "0123456789.,E+") == ""
}

// normalizeCategories makes the deepest path of a list the category, unless the row has a column for that.
func (f *importFile) normalizeCategories(r *row) {
	if r.given.has(subcategory) {
		r.setCell(category, strings.Trim(r.cells[category]+" > "+r.cells[subcategory], " >"))
	}
	if !r.given.has(categoryList) {
		return
	}
	cell := r.cells[categoryList]
	if f.format.Name != wooCommerceFormat && !r.typed.has(categoryList) {
		cell = strings.Map(replaceSeparatorWithComma, cell)
	}
	paths := splitList(cell)
	first := r.cells[category]
	if first == "" && len(paths) > 0 {
		first = slices.MaxFunc(paths, func(a, b string) int { return strings.Count(a, ">") - strings.Count(b, ">") })
	}
	r.setCell(category, first)
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == first })
	r.setCell(otherCategories, strings.Join(paths, "\n"))
}

// normalizeOptions pairs the names and values of options. A value without a name gets the header of its column
// if --map-column named that, as in 'Size=option_values'.
func (f *importFile) normalizeOptions(r *row) {
	if !r.given.has(optionValues) {
		f.dropOptionText(r)
		return
	}
	names := splitPositions(r.cells[optionNames])
	valuesByName := map[string]string{}
	for position, value := range splitPositions(r.cells[optionValues]) {
		if value != "" {
			valuesByName[cmp.Or(getItem(names, position), f.getDefaultOptionName(position))] = value
		}
	}
	r.setCell(options, formatProductField(options, &product.Product{Options: valuesByName}))
}

// dropOptionText omits an options cell that is not JSON, in which other programs describe a product's variants.
func (f *importFile) dropOptionText(r *row) {
	if r.cells[options] != "" && !strings.HasPrefix(r.cells[options], "{") && f.format.Name != exportFormat {
		r.dropField(options)
		f.warnings.addRowWarning(r, validation.CodeWarningOptionText, nil)
	}
}

func (f *importFile) getDefaultOptionName(position int) string {
	var headers []string
	for _, profile := range f.profiles {
		if profile.isMapped && profile.state == columnBound && profile.field == optionValues {
			headers = append(headers, profile.header)
		}
	}
	return cmp.Or(getItem(headers, position), fmt.Sprint("Option ", position+1))
}

// getItem returns "" if index is past the end of items.
func getItem(items []string, index int) string {
	if index < len(items) {
		return items[index]
	}
	return ""
}

// joinOptionValues returns the values of the row's options as a part of its name or its key, such as "Red, L".
func (r *row) joinOptionValues() string {
	values := slices.DeleteFunc(splitPositions(r.cells[optionValues]), func(value string) bool { return value == "" })
	return strings.Join(values, ", ")
}

func appendOptions(name, options string) string {
	if name == "" || options == "" {
		return name
	}
	return name + " - " + options
}

// normalizeCreatedAt omits a date that is not clear, since it does not affect what is sold.
func (f *importFile) normalizeCreatedAt(r *row) {
	cell := r.cells[createdAt]
	r.dropField(createdAt)
	if cell == "" {
		return
	}
	if times := parseTimes(cell, f.now.Location()); len(times) == 1 && times[0].Unix() > 0 {
		r.setCell(createdAt, formatTime(times[0].Time))
	} else {
		f.warnings.addRowWarning(r, validation.CodeWarningUnclearCreatedAt, nil)
	}
}

// normalizeStatus sets the status to published only if all of the row's status cells agree on that.
func (f *importFile) normalizeStatus(r *row) {
	hasStatus := false
	isPublished := true
	for column := range (statusFields & r.given).iterateFields() {
		for cell := range strings.Lines(r.cells[column]) {
			switch class := f.synonyms.classifyCell(strings.TrimSpace(cell), column); {
			case class == wordCondition:
			case class == wordSoldOut && column == status:
				r.setCell(soldOut, string(wordYes))
			case !class.isPositive() && !class.isNegative():
				r.rejectCell(column, validation.CodeRowInvalidFlag)
			default:
				hasStatus = true
				// The column hidden says yes for a draft.
				isInverted := column == hidden && (class == wordYes || class == wordNo)
				isPublished = isPublished && class.isPositive() != isInverted
			}
		}
	}
	switch {
	case !hasStatus:
		r.dropField(status)
	case isPublished:
		r.setCell(status, string(product.Published))
	default:
		r.setCell(status, string(product.Draft))
	}
}

// classifyFlag returns the class of the cell of column, which is wordUnknown if it is empty. It rejects r unless
// the cell is empty or says yes or no.
func (f *importFile) classifyFlag(r *row, column field) wordClass {
	class := f.synonyms.classifyWord(r.cells[column])
	if r.cells[column] != "" && !class.isPositive() && !class.isNegative() {
		r.rejectCell(column, validation.CodeRowInvalidFlag)
		return wordUnknown
	}
	return class
}
