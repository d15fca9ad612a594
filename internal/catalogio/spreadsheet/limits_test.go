package spreadsheet

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	workbookPart      = "xl/workbook.xml"
	relationshipsPart = "xl/_rels/workbook.xml.rels"
	stylesPart        = "xl/styles.xml"
	textsPart         = "xl/sharedStrings.xml"
	sheetPart         = "xl/sheet.xml"
	sheetStart        = `<worksheet><sheetData><row><c t="s"><v>0</v></c></row>`
	sheetEnd          = `</sheetData></worksheet>`
)

// buildWorkbook returns a workbook with one product, whose parts are replaced by overrides.
func buildWorkbook(t testing.TB, overrides map[string]string) []byte {
	parts := map[string]string{
		"_rels/.rels": `<Relationships><Relationship Type="officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		workbookPart:  `<workbook><sheets><sheet name="A" id="1"/></sheets></workbook>`,
		relationshipsPart: `<Relationships><Relationship Id="1" Type="worksheet" Target="sheet.xml"/>` +
			`<Relationship Id="2" Type="styles" Target="styles.xml"/>` +
			`<Relationship Id="3" Type="sharedStrings" Target="sharedStrings.xml"/></Relationships>`,
		stylesPart: `<styleSheet/>`,
		textsPart:  `<sst><si><t>name</t></si></sst>`,
		sheetPart:  sheetStart + `<row><c><v>7</v></c></row>` + sheetEnd,
	}
	maps.Copy(parts, overrides)
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range parts {
		part, err := archive.Create(name)
		require.NoError(t, err)
		_, err = io.WriteString(part, content)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return file.Bytes()
}

func TestWorkbookExceedingALimitIsRejected(t *testing.T) {
	t.Parallel()
	rows, err := readAllRows(buildWorkbook(t, nil), Options{})
	require.NoError(t, err)
	require.Len(t, rows, 1)

	var relationships strings.Builder
	for id := range maxRelationships + 2 {
		fmt.Fprintf(&relationships, `<Relationship Id="%d"/>`, id)
	}
	longNames := map[string]string{}
	for i := range 80 {
		longNames[fmt.Sprint(i, strings.Repeat("n", 60_000))] = ""
	}
	repeat := strings.Repeat
	nested := repeat("<a>", 10_000)
	for _, test := range []struct {
		parts    map[string]string
		expected string
	}{
		{map[string]string{stylesPart: nested}, "nested more than 64"},
		{map[string]string{workbookPart: nested}, "nested more than 64"},
		{map[string]string{relationshipsPart: nested}, "nested more than 64"},
		{map[string]string{textsPart: "<sst><si>" + nested}, "nested more than 64"},
		{map[string]string{sheetPart: sheetStart + "<row><c>" + nested}, "nested more than 64"},
		{map[string]string{stylesPart: `<a b="` + repeat("c", maxTokenBytes+10_000)}, "longer than 2 MB"},
		{map[string]string{stylesPart: "<a><cellXfs>" + repeat("<xf/>", maxStyles)}, "131072 styles"},
		{map[string]string{workbookPart: "<a><sheets>" + repeat("<sheet/>", maxSheets+1)}, "1000 sheets"},
		{map[string]string{relationshipsPart: "<a>" + relationships.String()}, "10000 relationships"},
		{map[string]string{sheetPart: sheetStart + "<row>" + repeat("<c/>", 20_000)}, "16384 cells"},
		{longNames, "list of parts"},
		{map[string]string{
			sheetPart: sheetStart + `<row><c r="XFD2"><v>1</v></c></row>` + repeat("<row/>", 10_000) + sheetEnd,
		}, "unpacks to far more"},
		{map[string]string{
			textsPart: "<sst><si><t>name</t></si><si><t>" + repeat("x", 1<<20) + "</t></si></sst>",
			sheetPart: sheetStart + repeat(`<row><c t="s"><v>1</v></c></row>`, 1000) + sheetEnd,
		}, "unpacks to far more"},
	} {
		file := buildWorkbook(t, test.parts)
		reader, err := Open(bytes.NewReader(file), int64(len(file)), Options{IsColumnName: isKnownColumn})
		if err == nil {
			for err == nil {
				_, err = reader.ReadRow()
			}
			require.NoError(t, reader.Close())
		}
		require.ErrorContains(t, err, "past a limit")
		require.ErrorContains(t, err, test.expected)
	}
}

func TestTruncatedWorksheetIsRejected(t *testing.T) {
	t.Parallel()
	_, err := readAllRows(buildWorkbook(t, map[string]string{sheetPart: sheetStart}), Options{})
	require.ErrorContains(t, err, "not a complete xlsx")
}
