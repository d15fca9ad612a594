// Package catalogiotest generates large catalogue files for benchmarks.
package catalogiotest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"aftersave/internal/catalogio/spreadsheet"
)

const variantsPerParent = 4

// rowSource calls emit with the cells of each row, until emit returns an error.
type rowSource = func(emit func(cells []string) error) error

// ListLayouts returns the file names that File accepts. Each consists of a format and an extension.
func ListLayouts() []string {
	return []string{"plain.csv", "plain.jsonl", "plain.xlsx", "woocommerce.csv", "shopify.csv"}
}

// GenerateFile writes a deterministic catalogue of productCount products to a temporary directory, and returns its
// path.
func GenerateFile(t testing.TB, layout string, productCount int) string {
	path := filepath.Join(t.TempDir(), layout)
	file, err := os.Create(path)
	require.NoError(t, err)
	defer file.Close()
	plainHeader := []string{"id", "sku", "name", "description", "price", "stock", "category", "tags"}
	switch layout {
	case "plain.jsonl":
		writeJSONLines(t, file, plainHeader, generatePlainRows(productCount))
	case "plain.xlsx":
		writeWorkbook(t, file, plainHeader, generatePlainRows(productCount))
	case "woocommerce.csv":
		header := []string{
			"ID", "SKU", "Name", "Description", "Regular price", "Stock", "Categories", "Tags", "Type", "Parent",
		}
		writeCSV(t, file, header, generateWooRows(productCount))
	case "shopify.csv":
		header := []string{
			"Handle", "Variant SKU", "Title", "Body (HTML)", "Variant Price", "Variant Inventory Qty", "Type", "Tags",
			"Option1 Value",
		}
		writeCSV(t, file, header, generateShopifyRows(productCount))
	default:
		writeCSV(t, file, plainHeader, generatePlainRows(productCount))
	}
	return path
}

func writeJSONLines(t testing.TB, file io.Writer, header []string, rows rowSource) {
	writer := bufio.NewWriter(file)
	require.NoError(t, rows(func(cells []string) error {
		object := map[string]string{}
		for i, key := range header {
			object[key] = cells[i]
		}
		return json.NewEncoder(writer).Encode(object)
	}))
	require.NoError(t, writer.Flush())
}

// writeWorkbook stores strings in the shared string table, as Excel does. That is the slower form to read.
func writeWorkbook(t testing.TB, file io.Writer, header []string, rows rowSource) {
	workbook := excelize.NewFile()
	rowNumber := 0
	appendRow := func(cells []string) error {
		rowNumber++
		return workbook.SetSheetRow("Sheet1", fmt.Sprint("A", rowNumber), &cells)
	}
	require.NoError(t, appendRow(header))
	require.NoError(t, rows(appendRow))
	require.NoError(t, workbook.Write(file))
}

func writeCSV(t testing.TB, file io.Writer, header []string, rows rowSource) {
	columns := make([]spreadsheet.Column, len(header))
	for i, name := range header {
		columns[i].Name = name
	}
	require.NoError(t, spreadsheet.Write(file, spreadsheet.CSV, columns, rows))
}

func generatePlainRows(rowCount int) rowSource {
	return func(emit func([]string) error) error {
		random := rand.New(rand.NewPCG(1, 2))
		pickWord := func(words ...string) string { return words[random.IntN(len(words))] }
		for i := range rowCount {
			material := pickWord("cotton", "oak", "steel", "linen", "glass", "wool", "clay")
			noun := pickWord("mug", "lamp", "chair", "scarf", "shelf", "bowl", "rug", "bag")
			adjective := pickWord("Blue", "Small", "Classic", "Nordic", "Folding", "Large")
			name := fmt.Sprintf("%s %s %s %d", adjective, material, noun, random.IntN(9000))
			err := emit([]string{
				strconv.Itoa(i + 1),
				fmt.Sprintf("SKU-%07d", i),
				name,
				name + ", made to last and easy to keep clean.",
				fmt.Sprintf("%d.%02d", random.IntN(400), random.IntN(100)),
				strconv.Itoa(random.IntN(90)),
				noun + " > " + material,
				material + ", " + pickWord("new", "sale", "gift"),
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// generateWooRows emits all variations before their parents.
func generateWooRows(productCount int) rowSource {
	parentCount := max(productCount/variantsPerParent, 1)
	return func(emit func([]string) error) error {
		rowIndex := -1
		return generatePlainRows(productCount + parentCount)(func(cells []string) error {
			rowIndex++
			if rowIndex >= productCount {
				return emit(append(cells, "variable", ""))
			}
			clearInheritedCells(cells)
			return emit(append(cells, "variation", fmt.Sprint("id:", productCount+1+rowIndex%parentCount)))
		})
	}
}

// generateShopifyRows interleaves the handles, so that the rows of one handle are not adjacent.
func generateShopifyRows(productCount int) rowSource {
	const idColumn, nameColumn = 0, 2
	handleCount := max(productCount/variantsPerParent, 1)
	return func(emit func([]string) error) error {
		rowIndex := -1
		return generatePlainRows(productCount)(func(cells []string) error {
			rowIndex++
			if rowIndex >= handleCount {
				cells[nameColumn] = ""
				clearInheritedCells(cells)
			}
			cells[idColumn] = fmt.Sprint("item-", rowIndex%handleCount)
			return emit(append(cells, fmt.Sprint("Size ", rowIndex/handleCount)))
		})
	}
}

// clearInheritedCells empties the description, category and tags of a plain row.
func clearInheritedCells(cells []string) {
	for _, column := range []int{3, 6, 7} {
		cells[column] = ""
	}
}
