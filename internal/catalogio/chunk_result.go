package catalogio

import (
	"slices"

	"aftersave/internal/validation"
	"aftersave/product"
)

// chunkResult holds the counts and records that saving one chunk adds to its import.
type chunkResult struct {
	counts    Counts
	errors    []RowError
	imageRows []imageRow
	origins   []origin
	// changes holds the results of appendProductChange.
	changes []byte
	// keptStockRows has the number of each row whose comparison has keepsSoldOut.
	keptStockRows []int
}

// imageRow is a row whose product had pending or failed image downloads when it was saved.
type imageRow struct {
	Row       int   `json:"row"`
	ProductID int64 `json:"product_id"`
}

// buildChunkResult does not modify rows, because a retried transaction can have different results.
// results[i] belongs to edits[i].
func buildChunkResult(record *importRecord, rows []row, edits []*rowEdit, results []product.Result) *chunkResult {
	chunk := &chunkResult{}
	for i := range rows {
		r := &rows[i]
		if len(edits) == 0 || edits[0].row != r {
			chunk.addRejectedRow(record, r)
			continue
		}
		if err := results[0].Err; err != nil {
			rejected := *r
			rejected.rejectWithSaveError(err)
			chunk.addRejectedRow(record, &rejected)
		} else {
			chunk.addSavedRow(record, edits[0], &results[0])
		}
		edits = edits[1:]
		results = results[1:]
	}
	return chunk
}

func (t *chunkResult) addRejectedRow(record *importRecord, r *row) {
	t.counts.Refused++
	for _, err := range r.errors {
		column := findHeader(record.Columns, err.field.String())
		t.errors = append(t.errors, RowError{Row: r.number, Column: column, Message: err.message})
	}
}

func (t *chunkResult) addSavedRow(record *importRecord, edit *rowEdit, result *product.Result) {
	r := edit.row
	saved := &result.Product
	conflicts := edit.comparison.conflicts | r.listPreviewConflicts()
	switch {
	case result.Outcome == product.Created:
		t.counts.Created++
	case result.Outcome == product.Updated:
		t.counts.Updated++
	case conflicts != 0:
		t.counts.Refused++
	default:
		t.counts.Unchanged++
	}
	if result.Outcome == product.Created || result.Outcome == product.Updated {
		t.changes = appendProductChange(t.changes, r.number, &edit.comparison.before, saved)
	}
	if edit.comparison.keepsSoldOut {
		t.keptStockRows = append(t.keptStockRows, r.number)
	}
	for f := range productFieldCount {
		if conflicts.has(f) {
			t.counts.Conflicts++
			t.errors = append(t.errors, RowError{
				Row: r.number, Column: findHeader(record.Columns, f.String()),
				Message: describeConflict(saved, f), Conflict: true,
			})
		}
	}
	isUnready := func(image product.Image) bool { return image.SourceURL != "" && image.State != product.ImageReady }
	if r.given.has(images) && saved.ID != 0 && slices.ContainsFunc(saved.Images, isUnready) {
		t.imageRows = append(t.imageRows, imageRow{Row: r.number, ProductID: saved.ID})
	}
	if source := edit.origin; source != nil && !record.DryRun {
		t.origins = append(t.origins, origin{
			CatalogID: source.catalogID, SourceID: source.productID, SourceCreatedAt: int64(source.createdAt),
			SourceVersion: source.version, ProductID: saved.ID,
		})
	}
}

func describeConflict(p *product.Product, f field) string {
	if f == images {
		return validation.New(validation.CodeRowImagesConflict, nil).Error()
	}
	args := validation.Args{"Value": quoteValue(formatCell(p, f), 60)}
	return validation.New(validation.CodeRowCellConflict, args).Error()
}
