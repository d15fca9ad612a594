package catalogio

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

func parseColumn(t testing.TB, f field, decimalMark string, cells ...string) []string {
	content := "name\t" + f.String()
	for i, cell := range cells {
		content += fmt.Sprintf("\nItem %d\t%s", i, cell)
	}
	return formatRows(t, content, Request{Decimal: decimalMark}, f)
}

func TestDecimalMarkIsDetectedPerColumn(t *testing.T) {
	for _, test := range []struct {
		field                    field
		decimal, cells, expected string
	}{
		{price, "", "12,900원|₩1,000|900 KRW", "12900|1000|900"},
		{price, "", "$1,299.00|US$ 5|1.299", "1299.00|5|1.299"},
		{price, "", "1.299|1.299,00 €|12,-", "1299|1299.00|12"},
		{price, "", "1,299|4.50|.5", "1299|4.50|0.5"},
		{price, "", "1,299|1,234,567|1,29,900", "1299|1234567|129900"},
		{price, "", "1\u00a0299,5|1'299,50|0,125", "1299.5|1299.50|0.125"},
		{price, "", "1.2995E+03|１２．５", "1299.5|12.5"},
		{price, "point", "1,299|1.299", "1299|1.299"},
		{price, "comma", "1,299|1.299", "1.299|1299"},
		{stock, "", "1,200|3,000|12.0|−3|(4)|5-|7 pcs", "1200|3000|12|-3|-4|-5|7"},
		{stock, "", "1.000|5", "1000|5"},
	} {
		actual := parseColumn(t, test.field, test.decimal, strings.Split(test.cells, "|")...)
		require.Equal(t, test.expected, strings.Join(actual, "|"), test.cells)
	}
}

func TestAmbiguousAndInvalidNumbersAreRejected(t *testing.T) {
	for cells, expected := range map[string]string{
		"1,299|5":          "could be thousands or a fraction",
		"1.299":            "--decimal",
		"4,50|1.25|2.75":   "mixes",
		"1,299|4,50|1.25":  "mixes",
		"12,34,5.00":       "not a number",
		"1.2만원":            "not a number",
		"5k":               "not a number",
		"about 5":          "not a number",
		"10-20":            "not a number",
		"5 10":             "not a number",
		"#N/A":             "the cell B2 holds the spreadsheet error #N/A",
		"NaN":              "not a number",
		"20%":              "not a number",
		"1e999999999":      "not a number",
		"2024-01-31":       "not a number",
		"3.5.2024|1.25|.5": "mixes",
	} {
		require.Contains(t, parseColumn(t, price, "", strings.Split(cells, "|")...)[0], expected, cells)
	}
	require.Contains(t, parseColumn(t, price, "point", "4,50")[0], "--decimal")
}

func TestPricesRoundTripInEachNumberFormat(t *testing.T) {
	testenv.CheckProperty(t, 100, func(rt *rapid.T) {
		// Each pair holds a thousands separator and a decimal mark.
		separatorPairs := [][2]string{{",", "."}, {".", ","}, {" ", ","}, {"'", "."}, {"", "."}, {"", ","}}
		separators := rapid.SampledFrom(separatorPairs).Draw(rt, "separators")
		unit := rapid.SampledFrom([]string{"%s", "€%s", "%s €", "CHF %s", "%s zł"}).Draw(rt, "unit")
		var cells, expected []string
		for i, amount := range rapid.SliceOfN(rapid.IntRange(0, 99_999_999), 1, 6).Draw(rt, "amounts") {
			plain := strconv.Itoa(amount)
			formatted := plain
			for offset := len(plain) - 3; offset > 0; offset -= 3 {
				formatted = formatted[:offset] + separators[0] + formatted[offset:]
			}
			// One number with a fraction determines the decimal mark of the column.
			if i == 0 {
				plain += ".50"
				formatted += separators[1] + "50"
			}
			cells = append(cells, fmt.Sprintf(unit, formatted))
			expected = append(expected, plain)
		}
		require.Equal(rt, expected, parseColumn(t, price, "", cells...))
	})
}

func TestListsRoundTrip(t *testing.T) {
	testenv.CheckProperty(t, 100, func(t *rapid.T) {
		items := rapid.SliceOfN(rapid.StringMatching(`[a,\\|]([a,\\ ]{0,3}[a,\\])?`), 1, 4).Draw(t, "items")
		require.Equal(t, items, splitList(joinList(items)))
	})
}
