package spreadsheet

import (
	"encoding/xml"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/shopspring/decimal"
	"github.com/xuri/excelize/v2"
)

// workbookDigits is the number of significant digits in a spreadsheet. Further digits are floating-point
// rounding error, as in 19.989999999999998.
const workbookDigits = 15

// numberFormat holds the properties of a cell format that change the meaning of the stored number.
type numberFormat struct {
	isDate bool
	// width is the length of a zero-padded code, such as 5 for 00123, or 0 if the format does not pad.
	width int
	// A format that isRounded shows from minDecimals to maxDecimals digits after the point.
	isRounded                bool
	minDecimals, maxDecimals int
}

// readNumberFormats returns the format of each cell style in the styles part.
func readNumberFormats(tokens *tokenizer) ([]numberFormat, error) {
	byID := map[int]numberFormat{}
	for _, builtInDates := range [][2]int{{14, 22}, {27, 36}, {50, 58}} {
		for id := builtInDates[0]; id <= builtInDates[1]; id++ {
			byID[id] = numberFormat{isDate: true}
		}
	}
	// These built-in formats are plain numbers, currencies and accounting formats.
	for _, id := range []int{1, 3, 5, 6, 37, 38, 41, 42} {
		byID[id] = numberFormat{isRounded: true}
	}
	for _, id := range []int{2, 4, 7, 8, 39, 40, 43, 44} {
		byID[id] = numberFormat{isRounded: true, minDecimals: 2, maxDecimals: 2}
	}
	literal := regexp.MustCompile(`"[^"]*"|\[[^]]*]|[\\_*].`)
	var formatIDs []int
	err := tokens.visitElements(func(path string, element xml.StartElement) error {
		id, _ := strconv.Atoi(getAttribute(element, "numFmtId")) // If absent, it is 0: the general format.
		switch path {
		case "numFmts/numFmt":
			byID[id] = parseNumberFormat(getAttribute(element, "formatCode"), literal)
		case "cellXfs/xf":
			formatIDs = append(formatIDs, id)
		}
		if len(byID)+len(formatIDs) > maxStyles {
			return newLimitError("it has more than %d styles", maxStyles)
		}
		return nil
	})
	formats := make([]numberFormat, len(formatIDs))
	for i, id := range formatIDs {
		formats[i] = byID[id]
	}
	return formats, err
}

// parseNumberFormat ignores the parts of formatCode that literal matches.
func parseNumberFormat(formatCode string, literal *regexp.Regexp) numberFormat {
	const maxCodeBytes = 1024 // Excel allows 255 characters.
	if len(formatCode) > maxCodeBytes {
		return numberFormat{}
	}
	code := strings.ToLower(literal.ReplaceAllString(formatCode, ""))
	format := numberFormat{isDate: strings.ContainsAny(code, "yd") && !strings.ContainsAny(code, "0#")}
	if strings.Trim(formatCode, "0") == "" && len(code) <= 2*workbookDigits {
		format.width = len(code)
	}
	positive, _, _ := strings.Cut(code, ";")
	positive = strings.TrimFunc(positive, func(r rune) bool { return r == ' ' || unicode.Is(unicode.Sc, r) })
	integer, fraction, _ := strings.Cut(positive, ".")
	// Any other character, such as % or a comma that divides by 1000, makes the shown number a different one.
	isPlain := integer != "" && strings.Trim(integer, "0#, ") == "" && !strings.HasSuffix(integer, ",")
	if isPlain && strings.Trim(fraction, "0#") == "" && len(fraction) <= workbookDigits {
		format.isRounded = true
		format.minDecimals = strings.Count(fraction, "0")
		format.maxDecimals = len(fraction)
	}
	return format
}

// formatNumber returns a numeric cell as an ISO date, or as a plain decimal with the decimals that the cell shows.
func (w *workbook) formatNumber(stored, style string) (text string, numeric bool) {
	value, err := strconv.ParseFloat(stored, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return stored, false
	}
	var format numberFormat
	index, err := strconv.Atoi(style)
	if err == nil && index >= 0 && index < len(w.formats) {
		format = w.formats[index]
	}
	if format.isDate {
		date, err := excelize.ExcelDateToTime(value, w.date1904)
		if err == nil {
			return strings.TrimSuffix(date.Format(time.DateTime), " 00:00:00"), false
		}
	}
	text = stored
	if !hasOnlyDigits(stored) {
		if len(stored) > workbookDigits {
			value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', workbookDigits-1, 64), 64)
		}
		text = strconv.FormatFloat(value, 'f', -1, 64)
	}
	if format.isRounded && !w.usesStoredNumbers {
		text = format.roundNumber(text)
	}
	if hasOnlyDigits(text) {
		text = strings.Repeat("0", max(0, format.width-len(text))) + text
	}
	return text, true
}

// roundNumber rounds a plain decimal half away from zero, as a spreadsheet does.
func (f numberFormat) roundNumber(text string) string {
	integer, fraction, _ := strings.Cut(text, ".")
	if len(fraction) > f.maxDecimals {
		// The text has a point, so it is a finite number from strconv.FormatFloat.
		rounded := decimal.RequireFromString(text).Round(int32(f.maxDecimals))
		integer, fraction, _ = strings.Cut(rounded.String(), ".")
	}
	fraction += strings.Repeat("0", max(0, f.minDecimals-len(fraction)))
	return strings.TrimSuffix(integer+"."+fraction, ".")
}
