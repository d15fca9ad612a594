package spreadsheet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/validation"
)

func readLines(t *testing.T, file []byte) []string {
	rows, err := readAllRows(file, Options{})
	require.NoError(t, err)
	var lines []string
	for _, row := range rows {
		require.NoError(t, row.Err)
		lines = append(lines, fmt.Sprint(row.Number, ":", strings.Join(row.Cells, "|")))
	}
	return lines
}

const unquotedTSV = "note\tname\tprice\n1\t\"Big\" lamp\t3\n2\t27\" screen\t4\n3\t\"Open shelf\t5\n4\tDesk 30\"\t6\n" +
	"5\t\"Two\nlines\"\t7\n6\t\"Unclosed\t8\n\n7\t\"Quoted\"\t9\n"

func TestTSVQuotesAreLiteralWhereEachLineIsARow(t *testing.T) {
	assert.Equal(t, []string{
		`2:1|"Big" lamp|3`, `3:2|27" screen|4`, `4:3|"Open shelf|5`, `5:4|Desk 30"|6`, "6:5|Two\nlines|7",
		`7:6|"Unclosed|8`, `9:7|Quoted|9`,
	}, readLines(t, []byte(unquotedTSV)))
}

func TestTextFormulasAreEvaluated(t *testing.T) {
	const file = "sep=;\nname;price;note\n=\"007\";\"=\"\"01\"\"\";'=\"kept\"\n"
	assert.Equal(t, []string{`3:007|01|="kept"`}, readLines(t, []byte(file)))
}

const mergedSheet = `<worksheet><sheetData><row><c t="s"><v>0</v></c><c t="str"><v>price</v></c></row>` +
	`<row><c t="str"><v>Small</v></c><c><v>6</v></c></row><row><c t="str"><v>Large</v></c></row><row/>` +
	`<row><c t="str"><v>Heading</v></c></row><row><c t="str"><v>Sum</v></c><c><f>B2*2</f><v/></c></row></sheetData>` +
	`<mergeCells><x:mergeCell ref="B2:B4"/><mergeCell ref="A5:B5"/></mergeCells></worksheet>`

func TestMergedCellsApplyToEachRow(t *testing.T) {
	assert.Equal(t, []string{"2:Small|6", "3:Large|6", "5:Heading|", "6:Sum|" + uncalculatedValue},
		readLines(t, buildWorkbook(t, map[string]string{sheetPart: mergedSheet})))
}

func buildStyles(formatCode string) string {
	return `<styleSheet><numFmts><numFmt numFmtId="164" formatCode='` + formatCode + `'/></numFmts>` +
		`<cellXfs><xf numFmtId="164"/></cellXfs></styleSheet>`
}

func TestNumbersAreReadAsTheirCellsShowThem(t *testing.T) {
	for _, testCase := range []struct{ formatCode, stored, expected string }{
		{"0.000", "90.75", "90.750"},
		{"0.00", "18.181818181818183", "18.18"},
		{"0.00", "1.005", "1.01"},
		{`#,##0.00\ [$€-407];-0`, "1299", "1299.00"},
		{`#,##0"원"`, "12345.6", "12346"},
		{"0.0#", "-2.499", "-2.5"},
		{"0%", "0.125", "0.125"},
		{"#,##0,", "1500.5", "1500.5"},
		{"General", "1.23456", "1.23456"},
	} {
		file := buildWorkbook(t, map[string]string{
			stylesPart: buildStyles(testCase.formatCode),
			sheetPart:  sheetStart + `<row><c s="0"><v>` + testCase.stored + `</v></c></row>` + sheetEnd,
		})
		assert.Equal(t, []string{"2:" + testCase.expected}, readLines(t, file), testCase.formatCode)
	}
}

func TestErrorValuesAreRecognizedInAnyLanguage(t *testing.T) {
	for _, cell := range []string{"#REF!", "#DIV/0!", "#NAME?", "#N/A", "#NV", "#¡VALOR!", "#ССЫЛКА!", "Err:502"} {
		assert.True(t, IsErrorValue(cell), cell)
	}
	for _, cell := range []string{"#1", "#1!", "#FF0000", "#sale!", "#1 BEST SELLER!", "Err: none", "REF!"} {
		assert.False(t, IsErrorValue(cell), cell)
	}
}

// requireRowsOrCodedError checks the properties that hold for any file.
func requireRowsOrCodedError(t *testing.T, file []byte) {
	rows, err := readAllRows(file, Options{})
	if err != nil {
		_, hasCode := errors.AsType[*validation.Error](err)
		require.True(t, hasCode, err)
	}
	require.True(t, slices.IsSortedFunc(rows, func(a, b Row) int { return a.Number - b.Number }))
	for _, row := range rows {
		require.Len(t, row.Cells, len(rows[0].Cells))
	}
}

func FuzzReadText(f *testing.F) {
	for _, seed := range []string{
		unquotedTSV, "sep=;\r\nname;price\r\n=\"1\";\"a\"\"b\"", "name\r\"\r", "\xff\xfen\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(requireRowsOrCodedError)
}

// FuzzReadWorkbook mutates the parts, because a mutated archive would only fail its checksums.
func FuzzReadWorkbook(f *testing.F) {
	f.Add(mergedSheet, buildStyles("0.00"))
	f.Add(sheetStart+`<row r="9"><c r="C9" s="0"><v>1e308</v></c><c s="0"><v>NaN</v></c></row>`+sheetEnd,
		buildStyles("yyyy-mm-dd"))
	f.Add(sheetStart+`<row><c s="0"><v>-0.0000001</v></c></row>`+sheetEnd, buildStyles("#,##0.0#"))
	f.Fuzz(func(t *testing.T, sheet, styles string) {
		requireRowsOrCodedError(t, buildWorkbook(t, map[string]string{sheetPart: sheet, stylesPart: styles}))
	})
}
