package catalogio

import (
	"context"
	"path"
	"strings"

	"aftersave/product"
)

const (
	// reportedChangeCount is the number of changes in a report, and changePageSize that in each further page.
	reportedChangeCount = 50
	changePageSize      = 1000
	// maxChangedValueRunes limits the values of a FieldChange.
	maxChangedValueRunes = 200
)

// ProductChange is what one row did to its product or, in a dry run, would do.
type ProductChange struct {
	Row       int           `json:"row"`
	ProductID int64         `json:"product_id" doc:"0 for a product that a dry run would create."`
	Version   int64         `json:"version" doc:"The version that the row gave the product."`
	Created   bool          `json:"created"`
	Name      string        `json:"name"`
	Fields    []FieldChange `json:"fields" nullable:"false" doc:"For a new product, only its price, stock and status."`
}

// FieldChange holds a field's old and new value as text, truncated to 200 characters. An empty value is "".
type FieldChange struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

// appendProductChange appends the binary form of the change from before to after. It does not build a ProductChange,
// because it runs for every row inside the transaction.
func appendProductChange(data []byte, rowNumber int, before, after *product.Product) []byte {
	isCreated := before.Version == 0
	fields := fieldSet(1<<price | 1<<stock | 1<<status)
	if isCreated {
		before = &product.Product{}
	} else {
		fields = findChangedFields(before, after)
	}
	data = appendNumber(data, rowNumber)
	data = appendNumber(data, after.ID)
	data = appendNumber(data, after.Version)
	data = appendNumber(data, before.Version)
	data = appendString(data, after.Name)
	data = appendNumber(data, fields)
	for f := range fields.iterateFields() {
		data = appendString(data, describeValue(before, f))
		data = appendString(data, describeValue(after, f))
	}
	return data
}

func findChangedFields(before, after *product.Product) (fields fieldSet) {
	for _, fieldName := range product.ListChangedFields(before, after) {
		fields |= 1 << findProductField(fieldName)
	}
	// These two have the same name in the API as category and images.
	fields &^= 1<<otherCategories | 1<<images
	for _, f := range [...]field{otherCategories, imageAlts} {
		if formatCell(before, f) != formatCell(after, f) {
			fields |= 1 << f
		}
	}
	if digestImageIDs(before.GetListedImages()) != digestImageIDs(after.GetListedImages()) {
		fields |= 1 << images
	}
	return fields
}

// describeValue returns the cell of field f, with file names for the images.
func describeValue(p *product.Product, f field) string {
	if f != images {
		return truncateText(formatCell(p, f), maxChangedValueRunes)
	}
	var filenames []string
	for _, image := range p.GetListedImages() {
		filename := image.ID
		if source := image.SourceURL + image.SourcePath; source != "" {
			filename = path.Base(source)
		}
		filenames = append(filenames, filename)
	}
	return truncateText(strings.Join(filenames, ", "), maxChangedValueRunes)
}

func decodeProductChanges(content []byte) ([]ProductChange, error) {
	reader := binaryReader{data: content}
	var changes []ProductChange
	for reader.hasMore() {
		change := ProductChange{
			Row:       int(reader.readNumber()),
			ProductID: int64(reader.readNumber()),
			Version:   int64(reader.readNumber()),
			Created:   reader.readNumber() == 0,
			Name:      reader.readString(),
			Fields:    []FieldChange{},
		}
		for f := range (fieldSet(reader.readNumber()) & productFields).iterateFields() {
			values := FieldChange{Field: f.String(), From: reader.readString(), To: reader.readString()}
			if values.From != "" || values.To != "" {
				change.Fields = append(change.Fields, values)
			}
		}
		changes = append(changes, change)
	}
	if reader.isCorrupt {
		return nil, errCorruptRows
	}
	return changes, nil
}

// ListChanges returns one page of the products that the import with that id created or updated, in the order in which
// it saved them. The cursor is 0 or a previous nextCursor, which is 0 after the last page.
func (im *Importer) ListChanges(
	ctx context.Context, id int64, cursor int,
) (_ []ProductChange, nextCursor int, _ error) {
	if _, err := im.readRecord(ctx, id); err != nil {
		return nil, 0, err
	}
	return im.readChangePage(ctx, id, cursor, changePageSize)
}

// readChangePage takes and returns cursors that are a chunk's index times maxChunkRows, plus an index in its changes.
func (im *Importer) readChangePage(
	ctx context.Context, id int64, cursor, limit int,
) (_ []ProductChange, nextCursor int, _ error) {
	page := []ProductChange{}
	for chunks, err := range im.readStoredChunks(ctx, changesTable, id, cursor/maxChunkRows) {
		if err != nil {
			return nil, 0, err
		}
		changes, err := decodeProductChanges(chunks[0].Content)
		if err != nil {
			return nil, 0, err
		}
		for index, change := range changes {
			position := chunks[0].Chunk*maxChunkRows + index
			if len(page) == limit {
				return page, position, nil
			}
			if position >= cursor {
				page = append(page, change)
			}
		}
	}
	return page, 0, nil
}
