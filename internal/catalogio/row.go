package catalogio

import (
	"slices"
	"strings"

	"aftersave/internal/validation"
)

// row is the common representation of all formats. After parsing it holds the cells of one file row by field.
// After normalization it holds one product, with values in the format that the API accepts.
type row struct {
	number int
	cells  [fieldCount]string
	// given holds the fields that the row sets. The product's other fields remain unchanged.
	given fieldSet
	// typed holds the fields that the file stores as a number, a list or null, whose meaning is unambiguous.
	typed fieldSet

	// earlierSKUCount is the number of earlier rows in the file with the same SKU.
	earlierSKUCount int
	// unedited holds the fields that have the values that this installation exported. It is not stored.
	unedited fieldSet

	// errors has the reasons why the row is rejected, at most one for each field.
	errors []cellError
}

// cellError is an English message about one field of a row, or about wholeRow.
type cellError struct {
	field   field
	message string
}

// appendCell adds cell to the field of b. If several columns map to it, their cells are joined with its separator.
func (r *row) appendCell(b *binding, cell string, isTyped bool) {
	f := b.field
	if f != description || strings.TrimSpace(cell) == "" {
		cell = strings.TrimSpace(cell)
	}
	switch separator := f.getSeparator(); {
	case cell == "":
	case separator == positionSeparator:
		missingCount := b.position - strings.Count(r.cells[f], separator)
		cell = strings.Repeat(separator, max(missingCount, 0)) + cell
	case r.cells[f] != "":
		cell = separator + cell
	}
	r.setCell(f, r.cells[f]+cell)
	if isTyped {
		r.typed |= 1 << f
	}
}

// splitPositions returns the items of optionNames or optionValues. An empty cell before the last gives an empty item.
func splitPositions(cell string) []string {
	if cell == "" {
		return nil
	}
	return strings.Split(cell, positionSeparator)
}

func (r *row) setCell(f field, value string) {
	r.cells[f] = value
	r.given |= 1 << f
}

func (r *row) dropField(f field) {
	r.cells[f] = ""
	r.given &^= 1 << f
}

func (r *row) dropFields(fields fieldSet) {
	for f := range (fields & r.given).iterateFields() {
		r.dropField(f)
	}
}

func (r *row) isEmpty() bool {
	for f := range r.given.iterateFields() {
		if r.cells[f] != "" {
			return false
		}
	}
	return !r.isRejected()
}

// copyCell copies field f from source, including its typed flag.
func (r *row) copyCell(source *row, f field) {
	r.setCell(f, source.cells[f])
	r.typed &^= 1 << f
	if source.typed.has(f) {
		r.typed |= 1 << f
	}
}

// inheritCells copies from source each of fields that is empty in r, together with its error.
func (r *row) inheritCells(source *row, fields ...field) {
	for _, f := range fields {
		if r.cells[f] != "" || !source.given.has(f) {
			continue
		}
		r.copyCell(source, f)
		if index := source.findError(f); index >= 0 {
			r.rejectWithMessage(f, source.errors[index].message)
		}
	}
}

func (r *row) isRejected() bool { return len(r.errors) > 0 }

// isMalformed reports whether the row has an error that makes its cells unreliable.
func (r *row) isMalformed() bool { return r.findError(wholeRow) >= 0 }

// findError returns the index in r.errors of the error about f, or -1.
func (r *row) findError(f field) int {
	return slices.IndexFunc(r.errors, func(err cellError) bool { return err.field == f })
}

// rejectWithCode records an error about field f, unless f or the whole row already has one.
func (r *row) rejectWithCode(f field, code validation.Code, args validation.Args) {
	r.rejectWithMessage(f, validation.New(code, args).Error())
}

// rejectCell is rejectWithCode for a code whose only argument is Value, which is the cell of field f.
func (r *row) rejectCell(f field, code validation.Code) {
	r.rejectWithCode(f, code, validation.Args{"Value": quoteValue(r.cells[f], maxQuotedRunes)})
}

// maxQuotedRunes limits the length of an invalid cell in an error message.
const maxQuotedRunes = 40

// rejectWithMessage is rejectWithCode for an error that is already rendered in English.
func (r *row) rejectWithMessage(f field, message string) {
	if r.findError(f) < 0 && !r.isMalformed() {
		// Copies of a row share the slice.
		r.errors = append(slices.Clip(r.errors), cellError{field: f, message: message})
	}
}
