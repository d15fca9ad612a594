package catalogio

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/database"
	"aftersave/internal/testenv"
	"aftersave/product"
)

const twoMugsAndABowl = `sku,name,price,stock,images
,Mug,5,7,https://shop.test/a.jpg
,Mug,6,7,https://shop.test/b.jpg
007,Bowl,39.90,7,`

func TestExportAppliesOnlyEditedCells(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend, twoMugsAndABowl+"\nJ,Jug,1,1,")
		file := f.exportRecords()
		f.patchProduct(1, `{"stock": 2, "image_urls": ["https://shop.test/a.jpg", "https://shop.test/new.jpg"]}`)
		f.patchProduct(2, `{"stock": 3}`)
		f.deleteProduct(4)

		file[1][price] = "5.50"
		file[2][name] = "Tall mug"
		file[2][stock] = "10"
		file[3][sku] = "7"
		file[3][price] = "39.9"
		file.deleteColumns(externalID, attributes)
		slices.Reverse(file[1:])
		for _, cells := range file {
			slices.Reverse(cells)
		}
		preview := f.runPreview(file.String())
		report := f.confirmPreview(preview.ID)
		require.Equal(t, Counts{Updated: 2, Unchanged: 1, Refused: 1, Conflicts: 1}, report.Counts)
		require.Equal(t, preview.Counts, report.Counts)
		require.Equal(t, preview.Errors, report.Errors)
		require.Equal(t, []string{
			"2  belongs to a product that has been deleted; to create it again, empty its aftersave_row cell",
			`4 stock was also changed in the catalogue, which keeps "3"`,
		}, formatErrors(report))
		expected := []string{"|Mug|5.50|2|a.jpg|new.jpg", "|Tall mug|6|3|b.jpg", "007|Bowl|39.90|7"}
		require.Equal(t, expected, f.listProducts(sku, name, price, stock, images))

		require.Equal(t, Counts{Unchanged: 2, Refused: 2, Conflicts: 1}, f.runImport(file.String()).Counts)
		require.Equal(t, expected, f.listProducts(sku, name, price, stock, images))
	})
}

func TestWorkbookAndJSONLinesApplyOnlyEditedCells(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewSQLiteBackend(t), twoMugsAndABowl)
	lines := f.exportFile(JSONLines)
	book, err := excelize.OpenReader(strings.NewReader(f.exportFile(spreadsheet.XLSX)))
	require.NoError(t, err)
	f.patchProduct(3, `{"stock": 2}`)

	require.NoError(t, book.SetSheetRow("Sheet1", "B4", &[]any{7, "Deep bowl"}))
	workbook, err := book.WriteToBuffer()
	require.NoError(t, err)
	require.Equal(t, Counts{Updated: 1, Unchanged: 2}, f.runImport(workbook.String()).Counts)
	require.Equal(t, "007|Deep bowl|2", f.listProducts(sku, name, stock)[2])

	require.Equal(t, Counts{Updated: 1, Unchanged: 2}, f.runImport(strings.Replace(lines, `"007"`, `"7"`, 1)).Counts)
	require.Equal(t, "7|Deep bowl|2", f.listProducts(sku, name, stock)[2])
}

func TestConcurrentSaveIsNotOverwritten(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend, twoMugsAndABowl)
		file := f.exportRecords()
		file[1][stock] = "10"
		file[1][images] = "https://shop.test/mine.jpg"
		record := startImport(t, f.Importer, file.String(), Request{})
		rows, err := f.readNextChunk(t.Context(), record)
		require.NoError(t, err)
		changes, edits, err := f.buildChanges(t.Context(), record, rows)
		require.NoError(t, err)

		f.patchProduct(1, `{"stock": 2, "image_urls": ["https://shop.test/theirs.jpg"]}`)
		results, err := f.catalog.SaveAll(t.Context(), changes, nil)
		require.NoError(t, err)
		require.Equal(t, Counts{Unchanged: 2, Refused: 1, Conflicts: 2},
			buildChunkResult(record, rows, edits, results).counts)
		require.Equal(t, "2|theirs.jpg", f.listProducts(stock, images)[0])
	})
}

func TestCopiedRowsBecomeNewProducts(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewSQLiteBackend(t), "id,sku,name,price\n,007,Mug,5\nb-1,,Bowl,6")
	exported := f.exportRecords()
	copyRow := func(index int, column field, cell string) []string {
		cells := slices.Clone(exported[index])
		cells[column] = cell
		return cells
	}
	file := csvRecords{
		exported[0], copyRow(1, name, "Red mug"), copyRow(2, name, "Red bowl"),
		exported[1], exported[2], copyRow(1, price, "9"), copyRow(2, productFieldCount, "bcd"),
		slices.Concat([]string{"", "", "Total", "", "26"}, make([]string, productFieldCount-price)),
	}
	report := f.runImport(file.String())
	require.Equal(t, Counts{Created: 1, Unchanged: 2, Refused: 3}, report.Counts)
	for i, expected := range []string{"of which this row is a copy", "is a copy of row 4", "aftersave_row was edited"} {
		require.Contains(t, formatErrors(report)[i], expected)
	}
	require.Equal(t, Counts{Unchanged: 3, Refused: 3}, f.runImport(file.String()).Counts)
	require.Equal(t, []string{"007|Mug|5", "|Bowl|6", "007|Red mug|5"}, f.listProducts(sku, name, price))
}

func TestRowsSortedWithoutTheirKeysFail(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewSQLiteBackend(t), twoMugsAndABowl)
	file := f.exportRecords()
	firstKey := file[1][productFieldCount]
	file[1][productFieldCount] = file[3][productFieldCount]
	file[3][productFieldCount] = firstKey
	report := f.runImport(file.String())
	require.Equal(t, StateFailed, report.State)
	require.Contains(t, report.Errors[0].Message, "without their aftersave_row cells")
}

func TestReformattedNumbersAreNotEdits(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewSQLiteBackend(t), "name,price\nMug,12.5\nBowl,1299\nJug,39.90\nPot,3.10\nPan,12.500")
	file := f.exportRecords()
	file[1][price] = "12. Mai"
	file[2][price] = "1.299"
	file[4][price] = "4,50"
	file[5][price] = "12500"
	require.Equal(t, Counts{Updated: 1, Unchanged: 4}, f.runImport(file.String()).Counts)
	require.Equal(t, []string{"12.5", "1299", "39.90", "4.50", "12.500"}, f.listProducts(price))
}

func TestIsReformattedDistinguishesReformattingFromEdits(t *testing.T) {
	t.Parallel()
	for exported, cells := range map[string]struct{ reformatted, edited []string }{
		"007": {reformatted: []string{"7", "7.00"}, edited: []string{"8", "0007", "07", "A7"}},
		"8801234567893": {
			reformatted: []string{"8.80123E+12", "8,80123E+12", "8.8E+12"},
			edited:      []string{"8801234567890", "9.8E+12"},
		},
		"1234567890123456789": {reformatted: []string{"1234567890123450000", "1.23456789012346E+018"},
			edited: []string{"1234567890123456788"}},
		"12E3": {reformatted: []string{"12000", "1.20E+04"}, edited: []string{"12E4"}},
		"1.10": {reformatted: []string{"1.1", "01. Okt"}, edited: []string{"1.11"}},
		"3-4": {
			reformatted: []string{"4-Mar", "03/04/27", "2027-03-04", "3월 4일"},
			edited:      []string{"4-3", "3-5", "3-4-1"},
		},
		"MAR1": {reformatted: []string{"1-Mar"}, edited: []string{"MAR2"}},
		"2024-01-05": {
			reformatted: []string{"1/5/2024", "05.01.24", "45296"},
			edited:      []string{"45297", "2024-05-01", "1/6/2024"},
		},
		"10:30": {reformatted: []string{"10:30:00 AM"}, edited: []string{"10:31"}},
		"50%":   {reformatted: []string{"50.00%", "0.5"}, edited: []string{"50", "60%"}},
		"True":  {reformatted: []string{"TRUE"}, edited: []string{"true", "FALSE"}},
	} {
		require.True(t, mayBeReformatted(exported), exported)
		for _, cell := range cells.reformatted {
			require.True(t, isReformatted(cell, exported, 2027), "%s as %s", exported, cell)
		}
		for _, cell := range cells.edited {
			require.False(t, isReformatted(cell, exported, 2027), "%s as %s", exported, cell)
		}
	}
}

// Previously exported files contain these keys, so neither the encoding nor a digest may change.
func TestRowKeyFormatIsStable(t *testing.T) {
	t.Parallel()
	p := product.Product{
		ID: 17, Version: 3, CreatedAt: database.Time(1 << 50), SKU: "007", Name: "컵", Description: "a\nb",
		Category: "A > B", Tags: []string{"x", "y"}, Status: product.Draft, Attributes: []byte(`{"a":1}`),
	}
	exported := newBaseline(42, &p, "https://shop.test/a.jpg")
	const expected = "bgbbbbcpkfnNnBBCBdbmcbgbBdbbgbMbbBMfbsMcftJBPJMctKbP" +
		"PsBbbbbPRbkQgBbPcGVrCgbQKSRRMGbVNcdFMMbVbFKcnrfNbMfS"
	encoded, err := newRowKeyCodec().parseKey(expected)
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(string(exported.encode()), encoded))
	// That key was exported before the fields after images existed.
	decoded, err := decodeBaseline(encoded)
	require.NoError(t, err)
	require.Equal(t, exported.digests[:createdAt], decoded.digests[:createdAt])
}

func TestUneditedExportChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewSQLiteBackend(t), "name\nMug")
	piece := rapid.SampledFrom([]string{"=", "-", "'", `"`, ",", `\`, "|", ">", "\t", "\n", "\r",
		" ", "007", "컵", "\u1100\u1161", "."})
	text := rapid.Map(rapid.SliceOfN(piece, 0, 4), func(pieces []string) string { return strings.Join(pieces, "") })
	saveFields := func(t *rapid.T) {
		drawField := func(label string) product.Field[string] { return product.NewField(text.Draw(t, label)) }
		_, err := f.catalog.Save(t.Context(), product.Change{Op: product.Patch,
			Target: product.Target{ID: 1}, Input: product.Input{
				ExternalID: drawField("id"), SKU: drawField("sku"), Name: product.NewField(text.Draw(t, "name") + "m"),
				Description: drawField("description"),
				Categories:  product.NewField(rapid.SliceOfN(text, 0, 3).Draw(t, "categories")),
				Tags:        product.NewField(rapid.SliceOfN(text, 0, 3).Draw(t, "tags")),
				Brand:       drawField("brand"), GroupID: drawField("group"),
				Options:   product.NewField(map[string]string{"Size": text.Draw(t, "size")}),
				Backorder: product.NewField(rapid.Bool().Draw(t, "backorder")),
			}})
		require.NoError(t, err)
	}
	testenv.CheckProperty(t, 60, func(t *rapid.T) {
		saveFields(t)
		formats := []spreadsheet.Format{spreadsheet.CSV, spreadsheet.TSV, spreadsheet.XLSX, JSONLines}
		file := f.exportFile(rapid.SampledFrom(formats).Draw(t, "format"))
		saveFields(t)
		report := f.runImport(file)
		require.Equal(t, Counts{Unchanged: 1}, report.Counts, report.Errors)
	})
}

func TestImportIntoAnotherInstallationIsIdempotent(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		source := newFixture(t, testenv.NewSQLiteBackend(t), twoMugsAndABowl)
		target := newFixture(t, backend, "name,price\nLamp,1")
		file := source.exportRecords()
		file[3][sku] = "7"
		require.Equal(t, Counts{Created: 1}, target.runImport(file[:2].String()).Counts)
		preview := target.runPreview(csvRecords{file[0], file[2], file[3]}.String())
		require.Equal(t, Counts{Created: 2}, target.confirmPreview(preview.ID).Counts)

		target.patchProduct(2, `{"name": "Renamed", "stock": 1}`)
		target.deleteProduct(3)
		require.Equal(t, Counts{Unchanged: 2, Refused: 1}, target.runImport(file.String()).Counts)

		source.patchProduct(3, `{"name": "Deep bowl"}`)
		require.Equal(t, Counts{Updated: 1, Unchanged: 1, Refused: 1},
			target.runImport(source.exportFile(JSONLines)).Counts)
		require.Equal(t, []string{"|Lamp|", "|Renamed|1", "007|Deep bowl|7"}, target.listProducts(sku, name, stock))
	})
}

func TestConfirmAppliesOnlyPreviewedChanges(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend, "sku,name,price,stock\nA,Mug,1,7\nB,Bowl,1,7\nC,Jug,1,7\nD,Pot,1,7\nE,Pan,1,7")
		preview := f.runPreview(`sku,name,price,stock
A,Mug,1,7
B,Bowl,2,7
C,Jug,2,7
D,Pot,2,7
F,Lid,2,7
G,,2,7
,Cup,2,7`)
		require.Equal(t, Counts{Created: 2, Updated: 3, Unchanged: 1, Refused: 1}, preview.Counts)
		f.patchProduct(1, `{"stock": 2}`)
		f.patchProduct(2, `{"stock": 2}`)
		f.patchProduct(3, `{"price": 9}`)
		f.deleteProduct(4)
		f.patchProduct(5, `{"sku": "F"}`)
		f.runImport("sku,name,price,stock\nG,Tray,1,1\n,Cup,2,7")

		report := f.confirmPreview(preview.ID)
		require.Equal(t, Counts{Updated: 1, Unchanged: 2, Refused: 4, Conflicts: 1}, report.Counts)
		expected := []string{"Mug|1|2", "Bowl|2|2", "Jug|9|7", "Pan|1|7", "Tray|1|1", "Cup|2|7"}
		require.Equal(t, expected, f.listProducts(name, price, stock))
	})
}
