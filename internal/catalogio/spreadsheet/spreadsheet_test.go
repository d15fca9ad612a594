package spreadsheet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

func isKnownColumn(name string) bool {
	return slices.Contains([]string{"name", "price", "note"}, NormalizeKey(name))
}

func readAllRows(file []byte, options Options) ([]Row, error) {
	options.IsColumnName = isKnownColumn
	reader, err := Open(bytes.NewReader(file), int64(len(file)), options)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var rows []Row
	for {
		row, err := reader.ReadRow()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		row.Cells = slices.Clone(row.Cells)
		row.numeric = slices.Clone(row.numeric)
		rows = append(rows, row)
	}
}

func encodeText(t *testing.T, charset encoding.Encoding, text string) string {
	encoded, err := charset.NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestOpenDetectsEncodingSeparatorAndHeader(t *testing.T) {
	const clean = "name,price,note\n\"똠양 컵, 흰색\",4,\nPlate,,\"two\nlines\"\n"
	for name, test := range map[string]struct{ file, charset string }{
		"clean":       {file: clean},
		"BOM":         {file: "\uFEFF" + clean},
		"CRLF":        {file: strings.ReplaceAll(clean, "\n", "\r\n")},
		"CR":          {file: strings.ReplaceAll(clean, "\n", "\r")},
		"UTF-16":      {file: encodeText(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean)},
		"cp949":       {file: encodeText(t, korean.EUCKR, clean), charset: "CP949"},
		"title":       {file: "Name,Spring list\n\n" + clean + ",,\n  \n"},
		"semicolons":  {file: "sep=;\n NAME ;Price;note\n똠양 컵, 흰색;4\nPlate;;\"two\nlines\""},
		"tabs":        {file: "name\tprice\tnote\n똠양 컵, 흰색\t4\t\nPlate\t\t\"two\nlines\"\n"},
		"with spaces": {file: "name, price, note\n\"똠양 컵, 흰색\", 4, \nPlate, , \"two\nlines\",\n"},
	} {
		t.Run(name, func(t *testing.T) {
			rows, err := readAllRows([]byte(test.file), Options{Encoding: test.charset})
			require.NoError(t, err)
			require.Len(t, rows, 2)
			require.Equal(t, []string{"똠양 컵, 흰색", "4", ""}, rows[0].Cells)
			require.Equal(t, []string{"Plate", "", "two\nlines"}, rows[1].Cells)
			require.NoError(t, rows[0].Err)
			require.NoError(t, rows[1].Err)
		})
	}
}

func TestMalformedRowDoesNotAffectOtherRows(t *testing.T) {
	const file = "name,price,note\n24\" screen,1,\"a,b\"\n\n\"Big\" mug,2,\nBowl,12,900,x\nfooter\n" +
		"Cup,3,\"x\ny\"\nJug,4,\n"
	rows, err := readAllRows([]byte(file), Options{})
	require.NoError(t, err)
	require.Equal(t, Row{Number: 2, Cells: []string{`24" screen`, "1", "a,b"}}, rows[0])
	for i, expected := range []string{"4 has a quote", "5 has 4 cells", "6 has one cell"} {
		require.Contains(t, fmt.Sprint(rows[i+1].Number, " ", rows[i+1].Err), expected)
	}
	require.Equal(t, Row{Number: 8, Cells: []string{"Jug", "4", ""}}, rows[5])
}

func TestUnreadableFileErrorStatesTheCause(t *testing.T) {
	utf16WithoutBOM := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	longFile := "name,price\n" + strings.Repeat("Mug,1\n", 20000)
	for _, test := range []struct{ file, charset, expected string }{
		{file: "", expected: "no header"},
		{file: "colour,size\nred,1\n", expected: "no header"},
		{file: encodeText(t, korean.EUCKR, "상품명,가격\n컵,1\n"), expected: "--encoding"},
		{file: encodeText(t, korean.EUCKR, longFile+"컵,1\n"), expected: "--encoding"},
		{file: encodeText(t, utf16WithoutBOM, longFile), expected: "--encoding utf-16le"},
		{file: "name\n머그컵\n", charset: "cp949", expected: "not cp949 text"},
		{file: longFile, charset: "klingon", expected: "not a known encoding"},
		{file: "name,price\nCup,1\n\"Mug,1\nJug,2\n", expected: "row 3 opens a quote"},
		{file: "name,price\n\"" + strings.Repeat("Mug,1\n", 1<<20), expected: "row 2 is longer than 4 MB"},
		{file: "\xd0\xcf\x11\xe0", expected: "old .xls"},
		{file: "PK\x03\x04 cut short", expected: "not a complete xlsx"},
	} {
		_, err := readAllRows([]byte(test.file), Options{Encoding: test.charset})
		require.ErrorContains(t, err, test.expected)
	}
}

func TestWorkbookReaderConvertsCellsAndSelectsSheets(t *testing.T) {
	book := excelize.NewFile()
	createStyle := func(code string) int {
		id, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
		require.NoError(t, err)
		return id
	}
	require.NoError(t, book.SetCellStr("Sheet1", "A1", "Read this first"))
	for _, name := range []string{"Spring", "Autumn"} {
		_, err := book.NewSheet(name)
		require.NoError(t, err)
		require.NoError(t, book.SetSheetRow(name, "B2", &[]any{"name", "price", "note"}))
	}
	require.NoError(t, errors.Join(
		book.SetSheetRow("Autumn", "B3", &[]any{"Scarf"}),
		book.SetSheetRow("Spring", "B3", &[]any{123, 1.299, 45322}),
		book.SetCellStyle("Spring", "B3", "B3", createStyle("00000")),
		book.SetCellStyle("Spring", "C3", "C3", createStyle(`#,##0.0## "yd"`)),
		book.SetCellStyle("Spring", "D3", "D3", createStyle("dd/mm/yyyy")),
		book.SetCellRichText("Spring", "B5", []excelize.RichTextRun{{Text: "Salt & "}, {Text: "pepper"}}),
		book.SetSheetRow("Spring", "C5", &[]any{"1.299", true}),
		book.SetCellDefault("Spring", "B6", "8.80123456789E+12"),
		book.SetCellDefault("Spring", "C6", "19.989999999999995"),
	))
	file, err := book.WriteToBuffer()
	require.NoError(t, err)

	rows, err := readAllRows(file.Bytes(), Options{})
	require.NoError(t, err)
	require.Equal(t, []string{"", "00123", "1.299", "2024-01-31"}, rows[0].Cells)
	require.Equal(t, []string{"", "Salt & pepper", "1.299", "TRUE"}, rows[1].Cells)
	require.Equal(t, []string{"", "8801234567890", "19.99", ""}, rows[2].Cells)
	require.Equal(t, 5, rows[1].Number)
	require.True(t, rows[0].IsNumeric(2))
	require.False(t, rows[1].IsNumeric(2))

	reader, err := Open(bytes.NewReader(file.Bytes()), int64(file.Len()), Options{IsColumnName: isKnownColumn})
	require.NoError(t, err)
	require.Equal(t, []string{"Autumn"}, reader.OtherSheets)
	require.NoError(t, reader.Close())

	rows, err = readAllRows(file.Bytes(), Options{Sheet: "Autumn"})
	require.NoError(t, err)
	require.Equal(t, "Scarf", rows[0].Cells[1])
	_, err = readAllRows(file.Bytes(), Options{Sheet: "Winter"})
	require.ErrorContains(t, err, "Sheet1, Spring, Autumn")
}

func TestUncachedSharedStringsAreReadFromDisk(t *testing.T) {
	text := func(i int) string { return fmt.Sprint(i, strings.Repeat("x", maxCachedBytes/3)) }
	var texts sharedStrings
	defer texts.close()
	var part strings.Builder
	for i := range 4 {
		part.WriteString("<si><t>" + text(i) + "</t><rPh><t>guide</t></rPh></si>")
	}
	require.NoError(t, texts.loadTable(newTokenizer(strings.NewReader(part.String()), newReadBudget(0))))
	for i := range 4 {
		actual, err := texts.getString(fmt.Sprint(i))
		require.NoError(t, err)
		require.True(t, actual == text(i), "text %d", i)
	}
}

func writeRows(kind Format, rows ...[]string) ([]byte, error) {
	var file bytes.Buffer
	columns := []Column{{Name: "name"}, {Name: "price", IsNumeric: true}, {Name: "note"}}
	err := Write(&file, kind, columns, func(emit func([]string) error) error {
		for _, row := range rows {
			if err := emit(row); err != nil {
				return err
			}
		}
		return nil
	})
	return file.Bytes(), err
}

func TestWriteEscapesFormulas(t *testing.T) {
	file, err := writeRows(CSV,
		[]string{"=1+1", "-3", "@me"}, []string{"'=x", "=2", " +1"}, []string{"'tis", "", "a=b"})
	require.NoError(t, err)
	require.Equal(t, "\uFEFFname,price,note\n'=1+1,-3,'@me\n''=x,'=2,' +1\n'tis,,a=b\n", string(file))
}

func TestWriteRejectsCellsThatXLSXCannotStore(t *testing.T) {
	for _, cell := range []string{strings.Repeat("x", 40000), "a\vb"} {
		file, err := writeRows(XLSX, []string{cell, "", ""})
		require.ErrorIs(t, err, ErrUnsupportedByXLSX)
		require.Empty(t, file)
	}
}

func TestWrittenCellsRoundTrip(t *testing.T) {
	fragment := rapid.SampledFrom([]string{
		"=", "-", "@", "'", `"`, ",", ";", "\t", "\n", " ", "007", "컵", "<", "&", "_x000D_", "name",
	})
	text := rapid.Map(rapid.SliceOfN(fragment, 0, 5), func(fragments []string) string {
		return strings.Join(fragments, "")
	})
	price := rapid.SampledFrom([]string{"-3", "0", "1.299", "12345678901234.5678"})
	testenv.CheckProperty(t, 60, func(t *rapid.T) {
		kind := rapid.SampledFrom([]Format{CSV, TSV, CSV, TSV, XLSX}).Draw(t, "kind")
		expected := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) []string {
			return []string{text.Draw(t, "name"), price.Draw(t, "price"), text.Draw(t, "note")}
		}), 1, 8).Draw(t, "rows")
		file, err := writeRows(kind, expected...)
		require.NoError(t, err)
		rows, err := readAllRows(file, Options{})
		require.NoError(t, err)
		require.Len(t, rows, len(expected))
		for i, row := range rows {
			require.Equal(t, expected[i], row.Cells)
		}
	})
}
