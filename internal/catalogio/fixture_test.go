package catalogio

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/testenv"
	"aftersave/product"
)

// fixture is an installation without workers. Its products' images are never downloaded.
type fixture struct {
	*Importer
	t *testing.T
}

// newFixture imports content, whose rows get the product ids 1, 2 and so on.
func newFixture(t *testing.T, backend testenv.Backend, content string) fixture {
	f := fixture{Importer: openImporter(t, backend), t: t}
	require.Zero(t, f.runImport(content).Refused)
	return f
}

func (f fixture) runImport(content string) Report {
	return f.finishImport(startImport(f.t, f.Importer, content, Request{}).ID)
}

func (f fixture) runPreview(content string) Report {
	return f.finishImport(startImport(f.t, f.Importer, content, Request{DryRun: true}).ID)
}

func (f fixture) confirmPreview(id int64) Report {
	_, err := f.ConfirmDryRun(f.t.Context(), id)
	require.NoError(f.t, err)
	return f.finishImport(id)
}

func (f fixture) undoImport(id int64) Report {
	_, err := f.UndoImport(f.t.Context(), id)
	require.NoError(f.t, err)
	return f.finishImport(id)
}

func (f fixture) finishImport(id int64) Report {
	for {
		record := reloadRecord(f.t, f.Importer, id)
		if !record.State.IsActive() {
			break
		}
		processChunk := f.saveNextChunk
		if record.State == StateUndoing {
			processChunk = f.undoNextChunk
		}
		_, err := processChunk(f.t.Context(), record)
		require.NoError(f.t, err)
	}
	report, err := f.ReadReport(f.t.Context(), id, 0)
	require.NoError(f.t, err)
	return report
}

func (f fixture) patchProduct(id int64, body string) {
	input, err := product.ParseJSON([]byte(body))
	require.NoError(f.t, err)
	_, err = f.catalog.Save(f.t.Context(),
		product.Change{Op: product.Patch, Target: product.Target{ID: id}, Input: input})
	require.NoError(f.t, err)
}

func (f fixture) deleteProduct(id int64) {
	_, err := f.catalog.Save(f.t.Context(), product.Change{Op: product.Delete, Target: product.Target{ID: id}})
	require.NoError(f.t, err)
}

// listProducts returns the given fields of each product, separated by "|", in order of id.
func (f fixture) listProducts(fields ...field) []string {
	products, err := f.catalog.LoadRange(f.t.Context(), 0, 1<<30, 100)
	require.NoError(f.t, err)
	var lines []string
	for _, p := range products {
		var cells []string
		for _, column := range fields {
			if column != images {
				cells = append(cells, formatCell(&p, column))
				continue
			}
			for _, image := range p.GetListedImages() {
				cells = append(cells, strings.TrimPrefix(image.SourceURL, "https://shop.test/"))
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

func (f fixture) exportFile(format spreadsheet.Format) string {
	var file bytes.Buffer
	require.NoError(f.t, NewExporter(f.catalog, nil).WriteCatalog(f.t.Context(), &file, ExportOptions{Format: format}))
	return file.String()
}

// csvRecords is an exported CSV file. Row 0 is the header, so a product's row has its id as index.
type csvRecords [][]string

func (f fixture) exportRecords() csvRecords {
	content := strings.TrimPrefix(f.exportFile(spreadsheet.CSV), "\uFEFF")
	records, err := csv.NewReader(strings.NewReader(content)).ReadAll()
	require.NoError(f.t, err)
	return records
}

func (g csvRecords) deleteColumns(fields ...field) {
	for _, column := range fields {
		index := slices.Index(g[0], column.String())
		for i := range g {
			g[i] = slices.Delete(g[i], index, index+1)
		}
	}
}

func (g csvRecords) String() string {
	var file strings.Builder
	_ = csv.NewWriter(&file).WriteAll(g) // Writing to a Builder cannot fail.
	return file.String()
}

func formatErrors(report Report) []string {
	var lines []string
	for _, rowError := range report.Errors {
		lines = append(lines, fmt.Sprint(rowError.Row, " ", rowError.Column, " ", rowError.Message))
	}
	return lines
}
