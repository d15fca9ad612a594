package spreadsheet

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"aftersave/internal/validation"
)

// Format is a file format, named as its usual extension.
type Format string

// These formats are supported for both reading and writing.
const (
	CSV  Format = "csv"
	TSV  Format = "tsv"
	XLSX Format = "xlsx"
)

// GetContentType returns the format's media type.
func (k Format) GetContentType() string {
	switch k {
	case TSV:
		return "text/tab-separated-values; charset=utf-8"
	case XLSX:
		return "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	}
	return "text/csv; charset=utf-8"
}

// Column describes one column to write.
type Column struct {
	Name string
	// IsNumeric columns hold plain decimals, which a spreadsheet should treat as numbers.
	IsNumeric bool
	// IsCode columns have the text format in a workbook, so that 007 typed into one stays 007.
	IsCode bool
}

// Write writes the header, then each row that produce passes to emit. A spreadsheet evaluates no
// cell as a formula, and a Reader returns each cell unchanged, except that CRLF in CSV and TSV becomes LF.
// CSV and TSV are streamed to out; a workbook is buffered in a temporary file first.
func Write(out io.Writer, kind Format, columns []Column, produce func(emit func(cells []string) error) error) error {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	withHeader := func(emit func([]string) error) error {
		if err := emit(names); err != nil {
			return err
		}
		return produce(emit)
	}
	if kind == XLSX {
		return writeWorkbook(out, columns, withHeader)
	}
	return writeDelimited(out, kind, columns, withHeader)
}

func writeDelimited(out io.Writer, kind Format, columns []Column, produce func(func([]string) error) error) error {
	buffered := bufio.NewWriterSize(out, 64<<10)
	// Without the byte-order mark Excel reads UTF-8 as the local code page.
	if _, err := buffered.WriteString("\uFEFF"); err != nil {
		return err
	}
	writer := csv.NewWriter(buffered)
	if kind == TSV {
		writer.Comma = '\t'
	}
	record := make([]string, len(columns))
	err := produce(func(cells []string) error {
		for i, cell := range cells {
			record[i] = cell
			if _, isNumber := parseNumericCell(columns[i], cell); !isNumber {
				record[i] = escapeFormula(cell)
			}
		}
		return writer.Write(record)
	})
	if err != nil {
		return err
	}
	writer.Flush()
	return errors.Join(writer.Error(), buffered.Flush())
}

func writeWorkbook(out io.Writer, columns []Column, produce func(func([]string) error) error) error {
	// excelize spills a large sheet to a named file, which outlives a killed process.
	RemoveStaleTempFiles(os.TempDir())
	directory, err := os.MkdirTemp("", tempPrefix)
	if err != nil {
		return fmt.Errorf("create the workbook's temporary directory: %w", err)
	}
	defer os.RemoveAll(directory)
	book := excelize.NewFile(excelize.Options{TmpDir: directory})
	defer book.Close()
	sheet, err := book.NewStreamWriter(book.GetSheetName(0))
	if err != nil {
		return err
	}
	if err := formatCodeColumns(book, sheet, columns); err != nil {
		return err
	}
	values := make([]any, len(columns))
	row := 0
	err = produce(func(cells []string) error {
		row++
		if row > excelize.TotalRows {
			return fmt.Errorf("%w: more than %d rows", ErrUnsupportedByXLSX, excelize.TotalRows)
		}
		for i, cell := range cells {
			if err := validateWorkbookCell(cell, columns[i].Name, row); err != nil {
				return err
			}
			values[i] = convertWorkbookCell(columns[i], cell)
		}
		return sheet.SetRow("A"+strconv.Itoa(row), values)
	})
	if err != nil {
		return err
	}
	if err := sheet.Flush(); err != nil {
		return err
	}
	return book.Write(out)
}

// validateWorkbookCell returns ErrUnsupportedByXLSX if xlsx cannot store cell unchanged.
func validateWorkbookCell(cell, columnName string, rowNumber int) error {
	const maxLength = excelize.TotalCellChars
	if len(cell) > maxLength && len(utf16.Encode([]rune(cell))) > maxLength {
		return fmt.Errorf("%w: %s in row %d is longer than %d characters",
			ErrUnsupportedByXLSX, columnName, rowNumber, maxLength)
	}
	if strings.ContainsFunc(cell, isForbiddenControl) {
		return fmt.Errorf("%w: %s in row %d has a control character", ErrUnsupportedByXLSX, columnName, rowNumber)
	}
	return nil
}

func isForbiddenControl(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }

func formatCodeColumns(book *excelize.File, sheet *excelize.StreamWriter, columns []Column) error {
	const textFormatID = 49
	style, err := book.NewStyle(&excelize.Style{NumFmt: textFormatID})
	if err != nil {
		return fmt.Errorf("create the text style: %w", err)
	}
	for i, column := range columns {
		if !column.IsCode {
			continue
		}
		if err := sheet.SetColStyle(i+1, i+1, style); err != nil {
			return fmt.Errorf("format column %s: %w", column.Name, err)
		}
	}
	return nil
}

// ErrUnsupportedByXLSX means that the data exceeds a limit of xlsx. Write returns it before any output.
var ErrUnsupportedByXLSX = validation.New(validation.CodeWorkbookUnrepresentable, nil)

// convertWorkbookCell returns the value to store for cell. A text cell is never evaluated, so only a cell that
// Reader would unescape is escaped.
func convertWorkbookCell(column Column, cell string) any {
	value, isNumber := parseNumericCell(column, cell)
	switch {
	case cell == "":
		return nil
	case isNumber && len(cell) <= workbookDigits:
		return value
	case isEscapedFormula(cell):
		return escapeFormula(cell)
	}
	return cell
}

func parseNumericCell(column Column, cell string) (float64, bool) {
	if !column.IsNumeric || cell == "" {
		return 0, false
	}
	value, err := strconv.ParseFloat(cell, 64)
	return value, err == nil
}
