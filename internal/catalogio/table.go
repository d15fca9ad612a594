package catalogio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/xuri/excelize/v2"

	"aftersave/internal/catalogio/numeral"
	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/validation"
)

// readTable spools the rows of a CSV, TSV or xlsx file.
func (f *importFile) readTable(ctx context.Context, source io.ReaderAt, size int64) error {
	reader, err := f.openTable(source, size)
	if err != nil {
		return err
	}
	defer reader.Close()
	if len(reader.OtherSheets) > 0 {
		args := validation.Args{"Sheets": strings.Join(reader.OtherSheets, ", ")}
		f.warnings.addFileWarning(validation.CodeWarningOtherSheets, args)
	}
	tableLayout, headerErr := f.parseHeader(reader.Header)
	if f.format.Name == exportFormat {
		// A changed cell format is not an edit.
		reader.UseStoredNumbers()
	}
	// After an error in the header, rows are read only for the samples of its columns.
	for rowCount := 0; headerErr == nil || rowCount < maxProfiledCells; rowCount++ {
		tableRow, err := reader.ReadRow()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if slices.Equal(tableRow.Cells, reader.Header) && len(reader.Header) > 1 {
			continue // Joined files and printed pages repeat the header.
		}
		r := f.convertTableRow(tableLayout, tableRow)
		if err := f.spoolRow(ctx, &r); err != nil {
			return err
		}
	}
	return f.checkColumns(headerErr)
}

// openTable takes any row of words for the header if none has a known name, so that its columns can be mapped.
func (f *importFile) openTable(source io.ReaderAt, size int64) (*spreadsheet.Reader, error) {
	options := spreadsheet.Options{Encoding: f.request.Encoding, Sheet: f.request.Sheet}
	options.IsColumnName = func(header string) bool {
		isMapped := func(mapping spreadsheet.Mapping) bool { return mapping.MatchesHeader(header) }
		return slices.ContainsFunc(f.mappings, isMapped) || f.synonyms.isKnownHeader(header)
	}
	reader, err := spreadsheet.Open(source, size, options)
	if errors.Is(err, spreadsheet.ErrNoHeader) {
		options.IsColumnName = func(header string) bool { return strings.ContainsFunc(header, unicode.IsLetter) }
		reader, err = spreadsheet.Open(source, size, options)
	}
	if errors.Is(err, spreadsheet.ErrNoHeader) {
		return nil, validation.New(validation.CodeImportNoHeader, validation.Args{"Cause": err})
	}
	return reader, err
}

// parseHeader sets the format, fields and default decimal mark of the file. It returns a layout also with an error.
func (f *importFile) parseHeader(header []string) (*layout, error) {
	mapped, mappingErr := spreadsheet.ResolveMappings(f.mappings, header)
	var mappedFields fieldSet
	for _, identifier := range mapped {
		var mappedField field
		if mappedField.UnmarshalText([]byte(identifier)) == nil {
			mappedFields |= 1 << mappedField
		}
	}
	f.format = f.synonyms.detectFormat(header, mappedFields)
	tableLayout := f.synonyms.buildLayout(header, f.format, mapped)
	f.fields = tableLayout.fields
	for _, b := range tableLayout.bindings {
		f.profiles = append(f.profiles, newColumnProfile(header, b))
	}
	for _, b := range tableLayout.imported {
		f.numbers.applyConvention(f.format.Name, b)
	}
	switch {
	case mappingErr != nil:
		return tableLayout, validation.Collect(mappingErr)[0].WithField("")
	case !f.fields.hasAny(identityFields | 1<<rowKey):
		args := validation.Args{"Header": fmt.Sprintf("%.200q", strings.Join(header, ", "))}
		return tableLayout, validation.New(validation.CodeImportNoIdentityColumn, args)
	}
	return tableLayout, tableLayout.conflictErr
}

// applyConvention sets what the format, or the language of a price column's header, implies about its numbers.
func (d *decimalMarkDetector) applyConvention(formatName string, b binding) {
	// Korean numbers always use the comma as the thousands separator.
	isHangul := func(r rune) bool { return unicode.Is(unicode.Hangul, r) }
	if formatName == exportFormat || b.field == price && strings.ContainsFunc(b.header, isHangul) {
		d.defaultMark = numeral.Point
	}
	d.hasUngroupedPrices = formatName == wooCommerceFormat
}

func (f *importFile) convertTableRow(tableLayout *layout, tableRow spreadsheet.Row) row {
	r := row{number: tableRow.Number}
	text, isSole := findSoleText(tableRow.Cells)
	switch {
	case isSole && (tableRow.Err == nil || isNote(tableRow, text)):
		r.setCell(soleCell, text)
	case tableRow.Err != nil:
		r.rejectWithMessage(wholeRow, tableRow.Err.Error())
	default:
		for index, profile := range f.profiles {
			profile.observeCell(tableRow.Cells[index], f.synonyms)
		}
	}
	presentCount := len(tableRow.Cells) - tableRow.MissingCellCount
	isShort := false
	for i := range tableLayout.imported {
		b := &tableLayout.imported[i]
		if b.index >= presentCount {
			isShort = true
			continue
		}
		r.appendCell(b, tableRow.Cells[b.index], tableRow.IsNumeric(b.index))
	}
	if isShort && !isSole && !r.isRejected() {
		f.warnings.addRowWarning(&r, validation.CodeWarningShortRow, nil)
	}
	// The cells of an exported row are checked later, and only if they were edited.
	if r.cells[rowKey] == "" {
		rejectErrorValues(&r, tableLayout, tableRow.Cells)
	}
	return r
}

// findSoleText returns the only cell that is not blank, if the row has one such cell and several columns.
func findSoleText(cells []string) (text string, isSole bool) {
	for _, cell := range cells {
		cell = strings.TrimSpace(cell)
		if cell != "" && text != "" {
			return "", false
		}
		if cell != "" {
			text = cell
		}
	}
	return text, text != "" && len(cells) > 1
}

// isNote reports whether a line that has no separator is text, as opposed to a row that has another separator.
func isNote(tableRow spreadsheet.Row, text string) bool {
	isSingleCell := errors.Is(tableRow.Err, validation.New(validation.CodeSingleCellRow, nil))
	hasSeparators := func(separator string) bool { return strings.Count(text, separator) >= len(tableRow.Cells)-1 }
	return isSingleCell && !slices.ContainsFunc([]string{",", ";", "\t", "|"}, hasSeparators)
}

func rejectErrorValues(r *row, tableLayout *layout, cells []string) {
	for i := range tableLayout.imported {
		b := &tableLayout.imported[i]
		if cell := strings.TrimSpace(cells[b.index]); spreadsheet.IsErrorValue(cell) {
			// This fails only past the last column that a workbook can have, and the name is then left out.
			columnName, _ := excelize.ColumnNumberToName(b.index + 1)
			r.rejectErrorValue(b.field, fmt.Sprint(columnName, r.number), cell)
		}
	}
}

func (r *row) rejectErrorValue(f field, cellName, value string) {
	r.rejectWithCode(f, validation.CodeRowErrorValue, validation.Args{"Cell": cellName, "Value": value})
}
