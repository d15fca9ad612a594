package catalogio

import (
	"errors"
	"math/bits"
)

var errCorruptRows = errors.New("the stored rows of an import are corrupt")

// rowMarker starts an encoded row. A row of the first release starts with its number instead, which is never 0.
const rowMarker = 0

// appendEncoded appends the binary form of r to data: its numbers, its errors, and each given cell.
// Stored chunks use this format, so a change needs a new rowMarker.
func (r *row) appendEncoded(data []byte) []byte {
	data = appendNumber(data, rowMarker)
	data = appendNumber(data, r.number)
	data = appendNumber(data, r.given)
	data = appendNumber(data, r.typed)
	data = appendNumber(data, r.earlierSKUCount)
	data = appendNumber(data, len(r.errors))
	for _, err := range r.errors {
		data = appendString(appendNumber(data, err.field), err.message)
	}
	for f := range r.given.iterateFields() {
		data = appendString(data, r.cells[f])
	}
	return data
}

// decodeNext overwrites r with the first encoded row in data, and returns the remaining bytes.
func (r *row) decodeNext(data []byte) ([]byte, error) {
	reader := binaryReader{data: data}
	*r = row{number: int(reader.readNumber())}
	isFromFirstRelease := r.number != rowMarker
	if !isFromFirstRelease {
		r.number = int(reader.readNumber())
	}
	r.given = fieldSet(reader.readNumber())
	r.typed = fieldSet(reader.readNumber())
	r.earlierSKUCount = int(reader.readNumber())
	if isFromFirstRelease {
		r.upgradeFromFirstRelease(&reader)
	} else {
		for count := reader.readNumber(); count > 0 && !reader.isCorrupt; count-- {
			errorField := field(min(reader.readNumber(), uint64(rowKey)))
			r.errors = append(r.errors, cellError{field: errorField, message: reader.readString()})
		}
	}
	if bits.Len64(uint64(r.given)) > int(fieldCount) {
		return nil, errCorruptRows
	}
	for f := range r.given.iterateFields() {
		r.cells[f] = reader.readString()
	}
	if reader.isCorrupt {
		return nil, errCorruptRows
	}
	return reader.data, nil
}

// upgradeFromFirstRelease reads the single error of a row that the first release stored, and renumbers its fields.
// Those up to images have kept their numbers, and available is the only other one that such a row can have.
func (r *row) upgradeFromFirstRelease(reader *binaryReader) {
	const releasedAvailable field = 18
	errorField := field(reader.readNumber())
	if errorField > images {
		errorField = wholeRow
	}
	if message := reader.readString(); message != "" {
		r.rejectWithMessage(errorField, message)
	}
	if r.given.has(releasedAvailable) {
		r.given = r.given&^(1<<releasedAvailable) | 1<<available
	}
}
