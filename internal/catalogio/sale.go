package catalogio

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"aftersave/internal/validation"
)

// normalizePrices sets price, compareAtPrice and saleEndsAt from all of the row's price cells.
func (f *importFile) normalizePrices(r *row) {
	f.applyPriceText(r)
	for column := range (priceFields & r.given).iterateFields() {
		if r.cells[column] != "" {
			r.cells[column] = f.parsePriceCell(r, column)
		}
	}
	if r.given.has(listPrice) {
		r.setCell(compareAtPrice, "")
		if isLowerDecimal(cmp.Or(r.cells[price], "0"), r.cells[listPrice]) {
			r.cells[compareAtPrice] = r.cells[listPrice]
		}
	}
	if r.given.has(salePeriod) {
		start, end, _ := strings.Cut(r.cells[salePeriod], "/")
		r.setCell(saleStart, strings.TrimSpace(start))
		r.setCell(saleEndsAt, strings.TrimSpace(end))
	}
	switch {
	case r.given.has(salePrice):
		f.applySalePrice(r)
	case r.given.has(compareAtPrice) && r.cells[compareAtPrice] == "" && f.format.Name != exportFormat:
		r.setCell(saleEndsAt, "")
	default:
		f.normalizeSaleEnd(r)
	}
}

// applyPriceText removes the price of a row whose shop shows a text such as "Call us" instead.
func (f *importFile) applyPriceText(r *row) {
	isEnabled := f.classifyFlag(r, priceTextEnabled)
	isPlaceholder := strings.Trim(r.cells[price], "0.,") == ""
	if isEnabled.isPositive() || r.cells[priceText] != "" && (!isEnabled.isNegative() || isPlaceholder) {
		for column := range (priceFields & r.given).iterateFields() {
			r.cells[column] = ""
		}
		f.warnings.addRowWarning(r, validation.CodeWarningPriceText, nil)
	}
}

// parsePriceCell returns the cell of column as a plain decimal, or rejects r and returns the empty string.
func (f *importFile) parsePriceCell(r *row, column field) string {
	value, err := f.numbers.parseCell(r.cells[column], column, r.typed.has(column))
	if err != nil {
		r.rejectWithMessage(column, err.Error())
	}
	return value
}

// isLowerDecimal reports whether a and b are both plain decimals, and a is lower.
func isLowerDecimal(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	first, firstErr := decimal.NewFromString(a)
	second, secondErr := decimal.NewFromString(b)
	return firstErr == nil && secondErr == nil && first.LessThan(second)
}

// applySalePrice makes the sale price the price if it applies at f.now. Otherwise it ends any stored sale.
func (f *importFile) applySalePrice(r *row) {
	regular := r.cells[price]
	if f.isOnSale(r) {
		if regular != "" {
			r.setCell(compareAtPrice, regular)
		}
		r.setCell(price, r.cells[salePrice])
		r.setCell(saleEndsAt, r.cells[saleEndsAt])
		f.normalizeSaleEnd(r)
		return
	}
	r.dropField(saleEndsAt)
	if r.given.has(price) {
		r.setCell(compareAtPrice, r.cells[compareAtPrice])
		r.setCell(saleEndsAt, "")
	}
}

func (f *importFile) isOnSale(r *row) bool {
	sale := r.cells[salePrice]
	regular := r.cells[price]
	// Outside WooCommerce, a sale price of 0 means that there is no sale.
	isZero := strings.Trim(sale, "0.") == "" && f.format.Name != wooCommerceFormat && regular != ""
	if sale == "" || isZero {
		return false
	}
	if regular != "" && !isLowerDecimal(sale, regular) {
		if isLowerDecimal(regular, sale) {
			f.warnings.addRowWarning(r, validation.CodeWarningSaleAboveRegular, nil)
		}
		return false
	}
	isBeforeEnd := f.testTimeCell(r, saleEndsAt, func(end parsedTime) bool { return f.now.Before(end.getEnd()) })
	hasStarted := f.testTimeCell(r, saleStart, func(start parsedTime) bool { return !f.now.Before(start.Time) })
	if isBeforeEnd && !hasStarted && !r.isRejected() {
		f.warnings.addRowWarning(r, validation.CodeWarningFutureSale, nil)
	}
	return hasStarted && isBeforeEnd
}

// testTimeCell applies predicate to the time in column, and returns true for an empty cell. It rejects r if the cell
// is not a time, or if it is ambiguous, as 02/03/2027 is, and predicate differs between its interpretations.
func (f *importFile) testTimeCell(r *row, column field, predicate func(parsedTime) bool) bool {
	if r.cells[column] == "" {
		return true
	}
	times := parseTimes(r.cells[column], f.now.Location())
	isTrue := slices.ContainsFunc(times, predicate)
	isFalse := slices.ContainsFunc(times, func(candidate parsedTime) bool { return !predicate(candidate) })
	if isTrue == isFalse {
		r.rejectCell(column, validation.CodeRowAmbiguousDate)
	}
	return isTrue
}

func (f *importFile) normalizeSaleEnd(r *row) {
	if r.cells[saleEndsAt] == "" {
		return
	}
	times := parseTimes(r.cells[saleEndsAt], f.now.Location())
	if len(times) != 1 {
		r.rejectCell(saleEndsAt, validation.CodeRowAmbiguousDate)
		return
	}
	r.cells[saleEndsAt] = formatTime(times[0].getEnd())
}
