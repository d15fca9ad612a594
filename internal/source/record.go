package source

import (
	"errors"

	"aftersave/internal/source/shopview"
	"aftersave/internal/validation"
)

// record is one key, with what the view and the catalogue have for it.
type record struct {
	key string
	// row is nil if the view has no row for key, or if err prevented its read.
	row shopview.Row
	// err is the reason to reject the record, or nil.
	err error
	// isRequested is false for a key that the view returned in place of another spelling.
	isRequested bool

	origin       origin
	hasProduct   bool
	storedDigest int64
}

func (r *record) isMissing() bool { return r.row == nil && r.err == nil }

// buildRecords converts the result of a read of keys. If readErr is about the values of a row, keys must have one
// element, whose record it rejects. Any other readErr is returned.
func buildRecords(keys []string, rows []shopview.Row, readErr error) ([]record, error) {
	if !shopview.IsRowError(readErr) {
		return groupRecords(keys, rows), readErr
	}
	cause := validation.New(validation.CodeSourceRowUnreadable, validation.Args{"Cause": errors.Unwrap(readErr)})
	return []record{{key: keys[0], err: cause, isRequested: true}}, nil
}

// groupRecords returns a record for each of keys, followed by one for each other key of rows. Rows are matched by
// the key that the view returns, because the server's comparison ignores case, accents or trailing spaces.
func groupRecords(keys []string, rows []shopview.Row) []record {
	records := make([]record, len(keys))
	indexByKey := make(map[string]int, len(keys))
	for i, key := range keys {
		records[i] = record{key: key, isRequested: true}
		indexByKey[key] = i
	}
	for _, row := range rows {
		key := row[keyIndex]
		index, isKnown := indexByKey[key]
		switch {
		case !isKnown:
			indexByKey[key] = len(records)
			records = append(records, record{key: key, row: row})
		case records[index].row == nil:
			records[index].row = row
		default:
			records[index].err = validation.NewFieldError(keyColumnName, validation.CodeSourceKeyDuplicate, nil)
		}
	}
	return records
}
