package catalogio

import (
	"strconv"

	"aftersave/internal/catalogio/numeral"
	"aftersave/internal/validation"
)

// decimalMarkDetector infers the decimal mark of the price and stock columns from all their cells.
type decimalMarkDetector struct {
	priceCounts markCounts
	stockCounts markCounts
	// requestedMark is the value of Request.Decimal, which overrides the detection.
	requestedMark numeral.Separator
	// defaultMark is implied by the format or the language. It applies if all cells are ambiguous.
	defaultMark numeral.Separator
	// hasUngroupedPrices is set for a platform that writes no thousands separator, so that 12.500 is 12.5.
	hasUngroupedPrices bool
}

// markCounts counts the cells of a column that have an unambiguous decimal mark.
type markCounts struct {
	pointCount int
	commaCount int
	// hasPlainInteger is set if a cell has neither a point nor a comma.
	hasPlainInteger bool
}

func (c markCounts) getMajorityMark() numeral.Separator {
	switch {
	case c.pointCount > c.commaCount:
		return numeral.Point
	case c.commaCount > c.pointCount:
		return numeral.Comma
	}
	return numeral.Unknown
}

func (d *decimalMarkDetector) getCounts(f field) *markCounts {
	if f == stock {
		return &d.stockCounts
	}
	return &d.priceCounts
}

func (d *decimalMarkDetector) observeRow(r *row) {
	for f := range (numberFields & r.given).iterateFields() {
		if r.cells[f] == "" || r.typed.has(f) || r.isMalformed() {
			continue
		}
		number, err := numeral.Parse(r.cells[f])
		if err != nil {
			continue
		}
		mark, isAmbiguous := number.InferDecimalSeparator(f == stock)
		switch {
		case mark == numeral.Point:
			d.getCounts(f).pointCount++
		case mark == numeral.Comma:
			d.getCounts(f).commaCount++
		case !isAmbiguous:
			d.getCounts(f).hasPlainInteger = true
		}
	}
}

// parseCell returns cell, which belongs to field f, as a plain decimal such as 1299.50.
func (d *decimalMarkDetector) parseCell(cell string, f field, isTyped bool) (string, error) {
	number, err := numeral.Parse(cell)
	if err != nil {
		return "", newNumberError(validation.CodeInvalidNumeral, cell)
	}
	mark := numeral.Point
	if !isTyped {
		mark, err = d.selectMark(cell, number, f)
		if err != nil {
			return "", err
		}
	}
	value, isValid := number.FormatDecimal(mark)
	if isValid {
		return value, nil
	}
	if number.GetLastSeparator() == numeral.Unknown {
		return "", newNumberError(validation.CodeInvalidNumeral, cell)
	}
	args := validation.Args{"Value": quoteValue(cell, maxQuotedRunes), "Mark": strconv.Quote(string(rune(mark)))}
	return "", validation.New(validation.CodeRowWrongDecimalMark, args)
}

// selectMark returns the decimal mark for number, which is the parsed form of cell in field f.
func (d *decimalMarkDetector) selectMark(cell string, number numeral.Numeral, f field) (numeral.Separator, error) {
	columnCounts := *d.getCounts(f)
	fileCounts := markCounts{
		pointCount: d.priceCounts.pointCount + d.stockCounts.pointCount,
		commaCount: d.priceCounts.commaCount + d.stockCounts.commaCount,
	}
	mark, isAmbiguous := number.InferDecimalSeparator(f == stock)
	isMixed := columnCounts.pointCount > 0 && columnCounts.commaCount > 0
	switch {
	case d.requestedMark != numeral.Unknown:
		return d.requestedMark, nil
	case mark == numeral.Unknown && !isAmbiguous:
		return numeral.Point, nil
	case isMixed && (isAmbiguous || mark != columnCounts.getMajorityMark()):
		return numeral.Unknown, newNumberError(validation.CodeRowMixedDecimalMarks, cell)
	case columnCounts.getMajorityMark() != numeral.Unknown:
		return columnCounts.getMajorityMark(), nil
	case f == stock && columnCounts.hasPlainInteger:
		// If the column formats five as 5, then 1.000 is one thousand and not one.
		return number.GetLastSeparator().GetOpposite(), nil
	case fileCounts.getMajorityMark() != numeral.Unknown:
		return fileCounts.getMajorityMark(), nil
	case d.defaultMark != numeral.Unknown:
		return d.defaultMark, nil
	// 12,500 stays ambiguous, because a spreadsheet may have added the comma.
	case d.hasUngroupedPrices && f != stock && number.GetLastSeparator() == numeral.Point:
		return numeral.Point, nil
	}
	return numeral.Unknown, newNumberError(validation.CodeRowAmbiguousNumber, cell)
}

func newNumberError(code validation.Code, cell string) error {
	return validation.New(code, validation.Args{"Value": quoteValue(cell, maxQuotedRunes)})
}
