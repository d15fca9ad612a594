package catalogio

import (
	"strconv"

	"aftersave/internal/validation"
)

// duplicateDetector rejects a row that would overwrite the product of an earlier row in the same file.
type duplicateDetector struct {
	allowsDuplicateSKUs bool
	rowNumbersByID      hashIndex[int32]
	occurrencesBySKU    hashIndex[occurrences]
}

type occurrences struct{ firstRow, count int32 }

func newDuplicateDetector(allowsDuplicateSKUs bool) duplicateDetector {
	return duplicateDetector{
		allowsDuplicateSKUs: allowsDuplicateSKUs,
		rowNumbersByID:      newHashIndex[int32](),
		occurrencesBySKU:    newHashIndex[occurrences](),
	}
}

// checkRow rejects r if it is a duplicate. Otherwise it records the keys of r and sets r.earlierSKUCount.
// Rows with different external ids may have the same SKU.
func (d duplicateDetector) checkRow(r *row) {
	id := r.cells[externalID]
	if firstRow, exists := d.rowNumbersByID.getValue(id); exists {
		r.rejectAsDuplicate(externalID, validation.CodeRowDuplicateID, int(firstRow))
	}
	if r.isRejected() {
		return
	}
	if id != "" {
		d.rowNumbersByID.setValue(id, int32(r.number))
	}
	if r.cells[sku] == "" || d.allowsDuplicateSKUs {
		return
	}
	earlier, exists := d.occurrencesBySKU.getValue(r.cells[sku])
	if !exists {
		earlier.firstRow = int32(r.number)
	} else if id == "" {
		r.rejectAsDuplicate(sku, validation.CodeRowDuplicateSKU, int(earlier.firstRow))
		return
	}
	r.earlierSKUCount = int(earlier.count)
	earlier.count++
	d.occurrencesBySKU.setValue(r.cells[sku], earlier)
}

func (r *row) rejectAsDuplicate(key field, code validation.Code, firstRow int) {
	r.rejectWithCode(key, code, validation.Args{"Value": strconv.Quote(r.cells[key]), "Row": firstRow})
}
