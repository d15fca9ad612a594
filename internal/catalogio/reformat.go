package catalogio

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/shopspring/decimal"

	"aftersave/internal/catalogio/numeral"
)

// maxLiteralBytes is the length of the longest cell that is parsed as a number or a date.
const maxLiteralBytes = 40

// mayBeReformatted reports whether a spreadsheet that opens a text file may read cell as a number,
// a date, a time or a boolean, and so write it back in another form.
func mayBeReformatted(cell string) bool {
	if cell == "" || len(cell) > maxLiteralBytes {
		return false
	}
	if isBoolean(cell) {
		return true
	}
	return parseDateParts(cell) != nil || parseAmounts(cell) != nil
}

// isReformatted reports whether cell, of a text field, is how a spreadsheet may write exported.
// currentYear is the latest year that it can have added to a date without one.
func isReformatted(cell, exported string, currentYear int) bool {
	if isBoolean(exported) {
		return cell == strings.ToUpper(exported)
	}
	return isReformattedNumber(cell, exported) || isReformattedDate(cell, exported, currentYear)
}

func isBoolean(cell string) bool {
	return strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
}

// parseAmounts returns the values that text has with a decimal point and with a decimal comma.
func parseAmounts(text string) []decimal.Decimal {
	n, err := numeral.Parse(strings.TrimSuffix(text, "%"))
	if err != nil {
		return nil
	}
	var amounts []decimal.Decimal
	for _, mark := range [...]numeral.Separator{numeral.Point, numeral.Comma} {
		plain, isValid := n.FormatDecimal(mark)
		if amount, err := decimal.NewFromString(plain); isValid && err == nil {
			amounts = append(amounts, amount)
		}
	}
	return amounts
}

func isReformattedNumber(cell, exported string) bool {
	if len(cell) > 1 && cell[0] == '0' && unicode.IsDigit(rune(cell[1])) {
		return false // A spreadsheet removes leading zeros, so this cell was edited.
	}
	// A spreadsheet keeps 15 digits, and shows fewer in scientific notation.
	digitCount := 15
	isRounded := len(exported) > digitCount && strings.HasSuffix(cell, "0")
	if mantissa, _, isScientific := strings.Cut(cell, "E+"); isScientific {
		digitCount = max(1, len(mantissa)-1)
		isRounded = true
		cell = strings.Replace(cell, "E+0", "E+", 1) // LibreOffice pads the exponent to three digits.
	}
	for _, before := range parseAmounts(exported) {
		if strings.HasSuffix(exported, "%") && !strings.HasSuffix(cell, "%") {
			before = before.Shift(-2) // A workbook stores 50% as 0.5.
		}
		lastDigit := decimal.New(1, int32(before.NumDigits()-digitCount)+before.Exponent())
		for _, after := range parseAmounts(cell) {
			if after.Equal(before) || isRounded && after.Sub(before).Abs().LessThan(lastDigit) {
				return true
			}
		}
	}
	return false
}

// isReformattedDate reports whether cell has the numbers of exported in another layout, with no
// additions but the year, the first day of the month, or zero seconds.
func isReformattedDate(cell, exported string, currentYear int) bool {
	const firstYear = 20 // No export is older than 2020.
	before := parseDateParts(exported)
	added := parseDateParts(expandDateSerial(cell))
	if before == nil || added == nil || maskDigits(cell) == maskDigits(exported) {
		return false
	}
	for _, part := range before {
		index := slices.Index(added, part)
		if index < 0 {
			return false
		}
		added = slices.Delete(added, index, index+1)
	}
	hasYear := slices.Max(before) > 12
	return !slices.ContainsFunc(added, func(part int) bool {
		isYear := part >= firstYear && part <= currentYear%100 && len(before) == 2
		return part != 0 && !isYear && (part != 1 || !hasYear)
	})
}

// expandDateSerial returns the date that a spreadsheet stores as the five-digit number cell, or else cell.
func expandDateSerial(cell string) string {
	dayCount, err := strconv.Atoi(cell)
	if err != nil || len(cell) != 5 {
		return cell
	}
	return time.Date(1899, time.December, 30+dayCount, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

func maskDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return '0'
		}
		return r
	}, text)
}

// parseDateParts returns the numbers in a text that may be a date or a time, or else nil.
// A month's name gives its number, and a year its last two digits.
func parseDateParts(text string) []int {
	var parts []int
	for text != "" {
		startsWithDigit := unicode.IsDigit(rune(text[0]))
		end := strings.IndexFunc(text, func(r rune) bool { return unicode.IsDigit(r) != startsWithDigit })
		if end <= 0 {
			end = len(text)
		}
		word := strings.ToLower(strings.Trim(text[:end], "-/.:, "))
		text = text[end:]
		number, err := strconv.Atoi(word)
		switch {
		case err == nil && (len(word) <= 2 || len(word) == 4 && number >= 1900):
			parts = append(parts, number%100)
		case slices.Contains([]string{"", "am", "pm", "년", "월", "일"}, word):
		case parseMonth(word) > 0:
			parts = append(parts, parseMonth(word))
		default:
			return nil
		}
	}
	if len(parts) < 2 {
		return nil
	}
	return parts
}

// parseMonth returns the number of an English or German month name or its abbreviation, or 0.
func parseMonth(word string) int {
	if len(word) < 3 {
		return 0
	}
	months := [...]string{
		"january", "february", "march märz mrz", "april", "may mai", "june juni", "july juli", "august",
		"september", "october oktober", "november", "december dezember",
	}
	for index, names := range months {
		for month := range strings.FieldsSeq(names) {
			if strings.HasPrefix(month, word) {
				return index + 1
			}
		}
	}
	return 0
}
