package catalogio

import (
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf16"

	"aftersave/internal/catalogio/numeral"
	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/validation"
)

// exportAnalysis holds the data that the first pass over a file collects from its aftersave_row cells.
type exportAnalysis struct {
	codec rowKeyCodec
	// originals holds, for each product, the least edited of the rows that carry its key. The others are copies.
	originals map[productIdentity]originalRow
	// These hold the exported and the current digests of rows in which an identity field and another field changed.
	replacedRows  map[cellDigests]bool
	replacingRows []cellDigests
}

type originalRow struct{ number, editWeight int32 }

func newExportAnalysis() exportAnalysis {
	return exportAnalysis{
		codec:        newRowKeyCodec(),
		originals:    map[productIdentity]originalRow{},
		replacedRows: map[cellDigests]bool{},
	}
}

// analyzeExportedRow decodes the row's aftersave_row cell, if it has one, and restores reformatted cells.
func (f *importFile) analyzeExportedRow(r *row) {
	if r.cells[rowKey] == "" {
		return
	}
	var err error
	r.cells[rowKey], err = f.exports.codec.parseKey(r.cells[rowKey])
	if err != nil {
		r.rejectWithMessage(rowKey, err.Error())
		return
	}
	exported, err := decodeBaseline(r.cells[rowKey])
	if err != nil {
		r.dropField(rowKey)
		r.rejectWithMessage(rowKey, err.Error())
		return
	}
	if !f.isJSON {
		f.restoreCells(r, exported)
	}
	digests := r.digestCells()
	edited := findEditedFields(r, digests, exported)
	if !edited.has(images) {
		r.typed |= 1 << images // An exported cell has one link per line, so no other character separates links.
	}
	f.exports.addRow(r, edited, exported)
	if edited&identityFields != 0 && bits.OnesCount64(uint64(edited)) > 1 {
		f.exports.addReplacedRow(exported.digests.selectFields(r.given), digests)
	}
}

func findEditedFields(r *row, digests cellDigests, exported *baseline) fieldSet {
	var edited fieldSet
	for f := range productFieldCount {
		if r.given.has(f) && digests[f] != exported.digests[f] {
			edited |= 1 << f
		}
	}
	return edited
}

func (s *exportAnalysis) addRow(r *row, edited fieldSet, exported *baseline) {
	// An edit of the external id outweighs one of the SKU, then of the name, then of all other cells.
	weight := int32(0)
	for f := range name + 1 {
		weight *= 2
		if edited.has(f) {
			weight++
		}
	}
	weight = weight*int32(productFieldCount) + int32(bits.OnesCount64(uint64(edited&^identityFields)))
	other, exists := s.originals[exported.productIdentity]
	if !exists || weight < other.editWeight {
		s.originals[exported.productIdentity] = originalRow{number: int32(r.number), editWeight: weight}
	}
}

func (s *exportAnalysis) addReplacedRow(exported, present cellDigests) {
	const maxSampleSize = 100_000
	if len(s.replacingRows) < maxSampleSize {
		s.replacedRows[exported] = true
		s.replacingRows = append(s.replacingRows, present)
	}
}

// checkAlignment fails if several rows have exactly the cells that other rows were exported with, which means
// that the rows were reordered without their aftersave_row cells.
func (s *exportAnalysis) checkAlignment() error {
	movedCount := 0
	for _, cells := range s.replacingRows {
		if s.replacedRows[cells] {
			movedCount++
		}
	}
	if movedCount > 1 {
		return validation.New(validation.CodeImportMisalignedRowKeys, nil)
	}
	return nil
}

// restoreCells replaces each cell of r that a spreadsheet has reformatted with its exported text.
func (f *importFile) restoreCells(r *row, exported *baseline) {
	for column := range productFieldCount {
		cell := r.cells[column]
		literal := exported.literals[column]
		switch {
		case literal == "" || cell == "":
		case numberFields.has(column):
			f.restoreNumber(r, column, literal)
		case cell != literal && isReformatted(cell, literal, f.now.Year()):
			r.cells[column] = literal
			f.warnings.addRowWarning(r, validation.CodeWarningReformattedCell, nil)
		}
	}
	const excelCellLength = 32767
	for _, column := range [...]field{description, attributes, translations} {
		cell := r.cells[column]
		if len(cell) < excelCellLength || digestCell(column, cell) == exported.digests[column] {
			continue
		}
		if len(utf16.Encode([]rune(cell))) == excelCellLength {
			r.rejectWithCode(column, validation.CodeRowCellTruncated, validation.Args{"Limit": excelCellLength})
		}
	}
}

// restoreNumber marks a restored cell as typed, so that only edited cells decide the column's number style.
func (f *importFile) restoreNumber(r *row, column field, literal string) {
	cell := r.cells[column]
	switch {
	case cell == strings.Replace(literal, ".", "", 1) && isGroupedWithPoint(literal, cell):
		// A spreadsheet with a decimal comma has read 12.500 as 12500.
		f.warnings.addRowWarning(r, validation.CodeWarningReformattedCell, nil)
	case r.typed.has(column):
		return
	case cell == literal:
	case isGroupedWithPoint(cell, literal):
		f.warnings.addRowWarning(r, validation.CodeWarningReformattedCell, nil)
		f.numbers.getCounts(column).commaCount++
	case parseAmounts(cell) != nil || !isReformattedDate(cell, literal, f.now.Year()):
		return
	}
	r.cells[column] = literal
	r.typed |= 1 << column
}

// isGroupedWithPoint reports whether cell is literal with a thousands separator, as 1.299 is for 1299.
func isGroupedWithPoint(cell, literal string) bool {
	n, err := numeral.Parse(cell)
	if err != nil {
		return false
	}
	_, isAmbiguous := n.InferDecimalSeparator(false)
	value, _ := n.FormatDecimal(numeral.Comma)
	return isAmbiguous && n.GetLastSeparator() == numeral.Point &&
		digestCell(price, value) == digestCell(price, literal)
}

// normalizeExportedRow is normalizeRow for a row that has a baseline. It sets r.unedited or, if r is a copy
// of another row, removes the baseline.
func (f *importFile) normalizeExportedRow(r *row) error {
	exported, err := decodeBaseline(r.cells[rowKey])
	if err != nil {
		return err
	}
	original := int(f.exports.originals[exported.productIdentity].number)
	if original == r.number {
		f.warnAboutEmptiedCells(r, exported)
	}
	f.normalizeRow(r)
	edited := findEditedFields(r, r.digestCells(), exported)
	for _, key := range [...]field{externalID, sku} {
		if edited.has(key) {
			rejectRoundedCode(r, key)
		}
	}
	for column := range edited.iterateFields() {
		if spreadsheet.IsErrorValue(r.cells[column]) {
			r.rejectErrorValue(column, fmt.Sprint(column, " ", r.number), r.cells[column])
		}
	}
	if original != r.number {
		r.dropField(rowKey)
		r.dropFields(1 << createdAt &^ edited)
		if r.cells[externalID] != "" && !edited.has(externalID) {
			r.rejectAsDuplicate(externalID, validation.CodeRowCopiedID, original)
		} else if edited&identityFields == 0 {
			r.rejectWithCode(wholeRow, validation.CodeRowCopied, validation.Args{"Row": original})
		}
		return nil
	}
	for _, column := range [...]field{price, compareAtPrice} {
		if exported.literals[column] != "" && r.given.has(column) && !edited.has(column) {
			// Restore the trailing zeros, which an import into another installation must preserve.
			r.setCell(column, exported.literals[column])
		}
	}
	if exported.catalogID == f.catalogID {
		r.unedited = productFields &^ edited
	}
	return nil
}

func (f *importFile) warnAboutEmptiedCells(r *row, exported *baseline) {
	for _, column := range [...]field{externalID, name, status, attributes, images} {
		wasEmpty := exported.digests[column] == digestText("") || exported.digests[column] == digestText("{}")
		if r.given.has(column) && strings.TrimSpace(r.cells[column]) == "" && !wasEmpty {
			f.warnings.addRowWarning(r, validation.CodeWarningEmptiedCell, nil)
			return
		}
	}
}
