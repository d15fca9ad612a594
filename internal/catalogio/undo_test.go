package catalogio

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/testenv"
)

func TestUndoRevertsAllButLaterEdits(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend, "sku,name,price,stock,categories,images\n"+
			"A,Mug,5,1,\"X, Y\",https://shop.test/a.jpg\nB,Bowl,5,1,,\nC,Jug,5,1,,")
		const content = "sku,name,price,sale price,stock,categories,images\n" +
			"A,Cup,9,7,2,Z,https://shop.test/b.jpg\nB,Bowl,6,,2,,\nC,Jug,6,,1,,\nD,Pot,1,,1,,\nE,Pan,1,,1,,"
		preview := f.runPreview(content)
		_, err := f.UndoImport(t.Context(), preview.ID)
		require.ErrorIs(t, err, ErrNotUndoable)
		report := f.confirmPreview(preview.ID)
		require.Len(t, report.Changes, 5)
		assert.Equal(t, preview.Changes[:3], report.Changes[:3])
		assert.Equal(t, []FieldChange{
			{"name", "Mug", "Cup"}, {"price", "5", "7"}, {"stock", "1", "2"}, {"category", "X", "Z"},
			{"image_urls", "a.jpg", "b.jpg"}, {"compare_at_price", "", "9"}, {"other_categories", "Y", ""},
		}, report.Changes[0].Fields)

		f.patchProduct(2, `{"stock": 8, "brand": "Acme"}`)
		f.deleteProduct(3)
		f.patchProduct(5, `{"stock": 0}`)
		undone := f.undoImport(report.ID)
		assert.Equal(t, StateUndone, undone.State)
		assert.Equal(t, &UndoCounts{Reverted: 3, Kept: 2}, undone.Undo)
		assert.Equal(t, []string{"Mug|5||1|X|Y|a.jpg", "Bowl|5||8||", "Pan|1||0||"},
			f.listProducts(name, price, compareAtPrice, stock, category, otherCategories, images))
		assert.Regexp(t, `^3  the undo left "Bowl" .*: stock\n6  the undo left "Pan" `,
			strings.Join(formatErrors(undone), "\n"))
		_, err = f.UndoImport(t.Context(), report.ID)
		require.ErrorIs(t, err, ErrNotUndoable)
	})
}

func TestCancelStopsOneImportAndKeepsItsRows(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := fixture{Importer: openImporter(t, backend), t: t}
		var content strings.Builder
		content.WriteString("sku,name")
		for i := range maxChunkRows + 5 {
			fmt.Fprintf(&content, "\nS%d,Mug", i)
		}
		first := startImport(t, f.Importer, content.String(), Request{})
		second := startImport(t, f.Importer, "sku,name\nB,Bowl", Request{})
		_, err := f.saveNextChunk(t.Context(), first)
		require.NoError(t, err)

		// The worker has read the import before it is cancelled.
		cancelled, err := f.CancelImport(t.Context(), first.ID)
		require.NoError(t, err)
		require.ErrorIs(t, f.saveChunk(t.Context(), first), errStaleAttempt)
		assert.Equal(t, StateCancelled, cancelled.State)
		assert.Equal(t, Counts{Created: maxChunkRows}, cancelled.Counts)
		remaining, nextCursor, err := f.ListChanges(t.Context(), first.ID, cancelled.ChangesCursor)
		require.NoError(t, err)
		assert.Zero(t, nextCursor)
		assert.Len(t, remaining, maxChunkRows-reportedChangeCount)

		assert.Equal(t, StateDone, f.finishImport(second.ID).State)
		_, err = f.CancelImport(t.Context(), second.ID)
		require.ErrorIs(t, err, ErrNotCancellable)
		assert.Equal(t, &UndoCounts{Reverted: maxChunkRows}, f.undoImport(first.ID).Undo)
		assert.Equal(t, []string{"Bowl"}, f.listProducts(name))
	})
}

func TestEmptyStockCellKeepsAProductSoldOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewSQLiteBackend(t), "sku,name,stock\nA,Mug,0\nB,Bowl,4\nC,Jug,0")
	preview := f.runPreview("sku,name,stock\nA,Mug,\nB,Bowl,\nC,Jug,in stock")
	assert.Regexp(t, `stays sold out.*\(row 2\)`, preview.Warnings[0])
	assert.Equal(t, preview.Warnings, f.confirmPreview(preview.ID).Warnings)
	assert.Equal(t, []string{"0", "", ""}, f.listProducts(stock))
}

func TestShopifyRenameKeepsTheProduct(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		const header = "Handle,Title,Option1 Value,Variant SKU,Variant Price\n"
		f := newFixture(t, backend, header+"tote,Tote,Small,T,1\ncap,Cap,S,C,1\nhat,Hat,S,TWIN,1\nhat,Hat,M,TWIN,1")
		// The cap's SKU has moved to a new product, and the hats' does not identify one.
		renamed := header + "bag,Tote,S,T,2\nscarf,Scarf,S,C,2\ncap,Cap,S,C2,2\nbeanie,Hat,S,TWIN,2"
		assert.Equal(t, Counts{Created: 2, Updated: 2}, f.confirmPreview(f.runPreview(renamed).ID).Counts)
		assert.Equal(t, []string{"bag:S|2", "cap:S|2", "hat:S|1", "hat:M|1", "scarf:S|2", "beanie:S|2"},
			f.listProducts(externalID, price))
		assert.Equal(t, Counts{Updated: 1}, f.runImport(header+"sack,Tote,S,T,3").Counts)
	})
}

func TestNewFieldsSurviveAnExportAndItsEdits(t *testing.T) {
	t.Parallel()
	source := newFixture(t, testenv.NewSQLiteBackend(t), `sku,name,price,images,image alt,created at
A,Tee,8,https://shop.test/a.jpg https://shop.test/b.jpg,Front,2020-05-06T07:08:09Z`)
	source.patchProduct(1, `{"brand": "Acme", "compare_at_price": "10.50", "sale_ends_at": "2999-01-01T00:00:00Z",
		"backorder": true, "categories": ["A", "B, C", "D"], "group_id": "007", "group_name": "Tees",
		"options": {"Size": "M"}, "translations": {"ko": {"name": "티"}}}`)
	var fields []field
	for f := range productFieldCount {
		fields = append(fields, f)
	}
	for _, format := range []spreadsheet.Format{spreadsheet.CSV, spreadsheet.XLSX, JSONLines} {
		target := newFixture(t, testenv.NewSQLiteBackend(t), source.exportFile(format))
		assert.Equal(t, source.listProducts(fields...), target.listProducts(fields...), format)
	}

	file := source.exportRecords()
	file[1][imageAlts] = `["", "Back"]`
	file[1][otherCategories] = "E"
	file[1][createdAt] = "2019-01-02T00:00:00Z"
	assert.Equal(t, Counts{Updated: 1}, source.confirmPreview(source.runPreview(file.String()).ID).Counts)
	// The row key still identifies the product, although its created_at has changed.
	file[1][brand] = "Other"
	assert.Equal(t, Counts{Updated: 1}, source.runImport(file.String()).Counts)
	assert.Equal(t, []string{`Other|A|E|["","Back"]|2019-01-02T00:00:00Z|a.jpg|b.jpg`},
		source.listProducts(brand, category, otherCategories, imageAlts, createdAt, images))
}

func TestVariationsReplaceAStoredParent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewSQLiteBackend(t), "id,name\n1,Tea club\n2,Tea club - Monthly")
	report := f.runImport("ID,Type,Name,Regular price,Parent\n" +
		"1,variable-subscription,Tea club,,\n2,subscription_variation,Tea club - Monthly,12,id:1")
	assert.Equal(t, Counts{Updated: 2}, report.Counts)
	assert.Equal(t, []string{"1|draft|", "2|published|1"}, f.listProducts(externalID, status, groupID))
}
