// Package spreadsheet reads and writes CSV, TSV and xlsx files row by row, in bounded memory.
// It does not interpret the cells.
package spreadsheet

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"aftersave/internal/validation"
)

// maxHeaderSearchRows is the number of non-blank rows searched for the header, which titles and notes may precede.
const maxHeaderSearchRows = 30

// ErrNoHeader means that none of the first maxHeaderSearchRows rows contains a recognized column name.
var ErrNoHeader = validation.New(validation.CodeNoHeaderRow, nil)

// Options configures Open.
type Options struct {
	// Encoding names the character set of a text file that has no byte-order mark. The default is UTF-8.
	Encoding string
	// Sheet names the worksheet. The default is the visible one with the most recognized column names.
	Sheet string
	// IsColumnName reports whether name is a column name. The row with the most column names is the header.
	IsColumnName func(name string) bool
}

// Row is one non-blank row. Its slices are valid until the next call of Next.
type Row struct {
	// Number is the 1-based row number that a spreadsheet program displays.
	Number int
	// Cells has one cell for each column of the header.
	Cells []string
	// Err is non-nil if the row is malformed, in which case Cells is unreliable. It is a *validation.Error.
	Err error
	// MissingCellCount counts the empty cells added at the end because a line of text was shorter than the header.
	MissingCellCount int

	numeric []bool
}

// IsNumeric reports whether a workbook stores the cell at column as a number, whose "." is always a decimal point.
func (r Row) IsNumeric(column int) bool { return column < len(r.numeric) && r.numeric[column] }

// setCell extends the row as needed.
func (r *Row) setCell(index int, text string, isNumeric bool) {
	for len(r.Cells) <= index {
		r.Cells = append(r.Cells, "")
		r.numeric = append(r.numeric, false)
	}
	r.Cells[index] = text
	r.numeric[index] = isNumeric
}

func (r Row) isBlank() bool { return r.Err == nil && !hasNonBlankCell(r.Cells) }

func hasNonBlankCell(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// rowSource returns the rows of a text file or a worksheet, and then io.EOF.
type rowSource interface {
	readNextRow() (Row, error)
	close() error
}

// Reader reads the rows that follow the header.
type Reader struct {
	// Format is CSV, TSV or XLSX.
	Format Format
	// Header holds the column names, without surrounding space.
	Header []string
	// OtherSheets names the worksheets that also have a header but are not read.
	OtherSheets []string

	rows rowSource
}

// Open detects the format and separator of file from its content, and reads up to its header row.
// Except for I/O errors, the errors of Open and Next are validation errors.
func Open(file io.ReaderAt, size int64, options Options) (*Reader, error) {
	magic := make([]byte, 4)
	if _, err := file.ReadAt(magic, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch string(magic) {
	case "PK\x03\x04":
		return openWorkbook(file, size, options)
	case "\xd0\xcf\x11\xe0":
		return nil, validation.New(validation.CodeLegacyWorkbook, nil)
	}
	return openDelimited(file, size, options)
}

// ReadRow returns the next row that is not blank, or io.EOF.
func (r *Reader) ReadRow() (Row, error) {
	row, err := readNonBlankRow(r.rows)
	if err != nil {
		return Row{}, err
	}
	width := len(r.Header)
	if r.Format != XLSX && row.Err == nil {
		row.MissingCellCount = max(0, width-len(row.Cells))
		row.Err = validateCellCount(row.Cells, width)
	}
	for len(row.Cells) < width {
		row.Cells = append(row.Cells, "")
	}
	row.Cells = row.Cells[:width]
	for i, cell := range row.Cells {
		row.Cells[i] = unescapeFormula(cell)
	}
	return row, nil
}

// validateCellCount returns an error if the cells of a text row cannot belong to a header of columnCount columns.
func validateCellCount(cells []string, columnCount int) error {
	switch {
	case len(cells) > columnCount && hasNonBlankCell(cells[columnCount:]):
		args := validation.Args{"Count": len(cells), "ColumnCount": columnCount}
		return validation.New(validation.CodeExtraCells, args)
	case len(cells) == 1 && columnCount > 2:
		return validation.New(validation.CodeSingleCellRow, validation.Args{"ColumnCount": columnCount})
	}
	return nil
}

// UseStoredNumbers makes the following rows of a workbook have each number with all its decimals, instead of those
// that its cell shows.
func (r *Reader) UseStoredNumbers() {
	if sheet, isWorksheet := r.rows.(*worksheet); isWorksheet {
		sheet.book.usesStoredNumbers = true
	}
}

// Close removes the reader's temporary files.
func (r *Reader) Close() error { return r.rows.close() }

// NormalizeKey returns the comparison key of name: its letters and digits, in NFKC form and lower case.
func NormalizeKey(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(name))
}

func readNonBlankRow(rows rowSource) (Row, error) {
	for {
		row, err := rows.readNextRow()
		if err != nil || !row.isBlank() {
			return row, err
		}
	}
}

// headerCandidate is a row that may be the header.
type headerCandidate struct {
	rowNumber int
	// knownColumnCount is the number of distinct recognized column names in the row.
	knownColumnCount int
}

// findHeader returns the row with the most recognized column names, and any error that ended the search early.
func findHeader(rows rowSource, known func(string) bool) (best headerCandidate, err error) {
	for range maxHeaderSearchRows {
		row, err := readNonBlankRow(rows)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return best, err
		}
		names := map[string]bool{}
		for _, cell := range row.Cells {
			if len(cell) < 200 && known(cell) {
				names[cell] = true
			}
		}
		if len(names) > best.knownColumnCount {
			best = headerCandidate{rowNumber: row.Number, knownColumnCount: len(names)}
		}
	}
	return best, nil
}

// newReader advances rows past header, and returns a Reader of the remaining rows.
func newReader(rows rowSource, kind Format, header headerCandidate) (*Reader, error) {
	for {
		row, err := rows.readNextRow()
		if err != nil {
			return nil, errors.Join(err, rows.close())
		}
		if row.Number == header.rowNumber {
			names := make([]string, len(row.Cells))
			for i, cell := range row.Cells {
				names[i] = strings.TrimSpace(cell)
			}
			return &Reader{Format: kind, Header: names, rows: rows}, nil
		}
	}
}
