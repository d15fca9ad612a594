package spreadsheet

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"strings"

	"aftersave/internal/validation"
)

// MaxRowBytes limits the size of one row, and therefore the memory that an unclosed quote can consume.
const MaxRowBytes = 4 << 20

// openDelimited opens a text file with the separator that yields the most recognized column names.
func openDelimited(file io.ReaderAt, size int64, options Options) (*Reader, error) {
	var (
		best      headerCandidate
		separator rune
		firstErr  error
	)
	for _, candidate := range ",;\t|" {
		rows, err := newDelimitedSource(io.NewSectionReader(file, 0, size), options.Encoding, candidate)
		if err != nil {
			return nil, err
		}
		found, err := findHeader(rows, options.IsColumnName)
		firstErr = cmp.Or(firstErr, err)
		if found.knownColumnCount > best.knownColumnCount {
			best = found
			separator = candidate
		}
	}
	if best.knownColumnCount == 0 {
		return nil, cmp.Or[error](firstErr, ErrNoHeader)
	}
	rows, err := newDelimitedSource(io.NewSectionReader(file, 0, size), options.Encoding, separator)
	if err != nil {
		return nil, err
	}
	kind := CSV
	if separator == '\t' {
		kind = TSV
	}
	reader, err := newReader(rows, kind, best)
	if err != nil {
		return nil, err
	}
	if strings.Contains(strings.Join(reader.Header, ""), "\x00") {
		return nil, validation.New(validation.CodeUndeclaredUTF16, nil)
	}
	rows.columnCount = len(reader.Header)
	return reader, nil
}

// delimitedSource reads CSV or TSV. It buffers the raw text of the current row, which csv.Reader does not expose.
type delimitedSource struct {
	text      io.Reader
	parser    *csv.Reader
	separator rune
	unparsed  bytes.Buffer
	rowNumber int
	// columnCount is 0 until the header has been read.
	columnCount int
	// literalRows holds the rows from splitLiteralLines that have not been returned yet.
	literalRows [][]string
}

func newDelimitedSource(file io.Reader, charset string, separator rune) (*delimitedSource, error) {
	text, err := NewTextReader(file, charset)
	if err != nil {
		return nil, err
	}
	d := &delimitedSource{text: text, separator: separator}
	d.parser = d.newParser(d)
	return d, nil
}

func (d *delimitedSource) newParser(text io.Reader) *csv.Reader {
	parser := csv.NewReader(text)
	parser.Comma = d.separator
	parser.FieldsPerRecord = -1
	parser.ReuseRecord = true
	// In TSV, trimming would also remove the tabs that delimit empty cells.
	parser.TrimLeadingSpace = d.separator != '\t'
	return parser
}

func (d *delimitedSource) Read(p []byte) (int, error) {
	if d.unparsed.Len() > MaxRowBytes {
		args := validation.Args{"Row": d.rowNumber + 1, "Limit": MaxRowBytes >> 20}
		return 0, validation.New(validation.CodeDelimitedRowTooLong, args)
	}
	n, err := d.text.Read(p)
	d.unparsed.Write(p[:n])
	return n, err
}

func (d *delimitedSource) readNextRow() (Row, error) {
	if len(d.literalRows) > 0 {
		d.rowNumber++
		return d.takeLiteralRow(), nil
	}
	start := d.parser.InputOffset()
	cells, err := d.parser.Read()
	raw := d.unparsed.Next(int(d.parser.InputOffset() - start))
	line := bytes.TrimLeft(raw, "\r\n")
	// The parser skips empty lines, but a spreadsheet numbers them.
	d.rowNumber += 1 + bytes.Count(raw[:len(raw)-len(line)], []byte("\n"))
	row := Row{Number: d.rowNumber, Cells: cells}

	parseErr, ok := errors.AsType[*csv.ParseError](err)
	// A literal quote at the start of a cell either causes an error, or makes one cell of several lines.
	if d.separator == '\t' && d.columnCount > 1 && (ok || bytes.Count(line, []byte("\t")) >= d.columnCount) {
		d.literalRows = splitLiteralLines(string(line), d.columnCount)
	}
	switch {
	case len(d.literalRows) > 0:
		return d.takeLiteralRow(), nil
	case !ok:
		return row, err
	case parseErr.Line > parseErr.StartLine:
		// The start of the next row is unknown, so the rest of the file cannot be parsed.
		return Row{}, validation.New(validation.CodeUnclosedQuote, validation.Args{"Row": d.rowNumber})
	case errors.Is(err, csv.ErrBareQuote):
		// A quote inside an unquoted cell, as in 24" monitor, is literal text.
		lenient := d.newParser(bytes.NewReader(line))
		lenient.LazyQuotes = true
		row.Cells, err = lenient.Read()
		return row, err
	}
	row.Err = validation.New(validation.CodeMalformedQuote, nil)
	return row, nil
}

func (d *delimitedSource) takeLiteralRow() Row {
	row := Row{Number: d.rowNumber, Cells: d.literalRows[0]}
	d.literalRows = d.literalRows[1:]
	return row
}

func (d *delimitedSource) close() error { return nil }
