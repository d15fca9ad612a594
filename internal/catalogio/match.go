package catalogio

import (
	"context"

	"aftersave/internal/validation"
	"aftersave/product"
)

// rowTarget is the edit of a row, together with the product that its baselines identify.
type rowTarget struct {
	rowEdit
	// productID is 0 if the row must be matched by its external id, SKU or name.
	productID int64
}

// findTargets returns one target for each of rows.
func (im *Importer) findTargets(ctx context.Context, rows []row) ([]rowTarget, error) {
	targets := make([]rowTarget, len(rows))
	var foreignIDs []productIdentity
	for i := range rows {
		target := &targets[i]
		target.row = &rows[i]
		exported, err := rows[i].decodeBaseline(rowKey)
		if err != nil {
			return nil, errCorruptRows
		}
		target.baseline, err = rows[i].decodeBaseline(previewBaseline)
		if err != nil {
			return nil, errCorruptRows
		}
		if exported != nil && exported.catalogID != im.catalogID {
			target.origin = exported
			foreignIDs = append(foreignIDs, exported.productIdentity)
		} else if target.baseline == nil {
			target.baseline = exported
		}
		if target.baseline != nil {
			target.localID = target.baseline.productIdentity
			target.productID = target.localID.productID
		}
	}
	origins, err := im.readOrigins(ctx, foreignIDs)
	if err != nil {
		return nil, err
	}
	for i := range targets {
		if exported := targets[i].origin; exported != nil {
			targets[i].applyOrigin(origins[exported.productIdentity])
		}
	}
	return targets, nil
}

// applyOrigin targets the local product that an earlier import created from the same exported product, if any.
// A version that was imported already applies only its edits. A newer one applies every cell.
func (t *rowTarget) applyOrigin(stored origin) {
	if stored.ProductID == 0 {
		return
	}
	exported := t.origin
	isImported := exported.version <= stored.SourceVersion
	if isImported {
		t.origin = nil
	}
	if t.productID != 0 {
		return // The dry run has already selected the product.
	}
	t.productID = stored.ProductID
	if isImported {
		t.baseline = exported
	}
}

// lacksKey reports whether a row without a baseline can be matched only by matchUnkeyedRows.
// The rows of an export are separate products even if they share a SKU.
func (r *row) lacksKey(format string) bool {
	return r.cells[externalID] == "" && (r.cells[sku] == "" || format == exportFormat)
}

// buildChanges returns a change for each of rows that is not rejected. edits[i] belongs to changes[i].
func (im *Importer) buildChanges(
	ctx context.Context, record *importRecord, rows []row,
) ([]product.Change, []*rowEdit, error) {
	targets, err := im.findTargets(ctx, rows)
	if err != nil {
		return nil, nil, err
	}
	matches, err := im.loadMatches(ctx, record, targets)
	if err != nil {
		return nil, nil, err
	}
	changes := make([]product.Change, 0, len(rows))
	edits := make([]*rowEdit, 0, len(rows))
	lacksBaselines := record.lacksBaselines()
	actor := record.formatActor()
	for i := range targets {
		r := &rows[i]
		edit := &targets[i].rowEdit
		if r.isRejected() {
			continue
		}
		edit.catalog = im.catalog
		edit.checksReformatting = lacksBaselines
		change := product.Change{
			Op:            product.Upsert,
			Input:         edit.buildInput(),
			AdjustInput:   edit.adjustInput,
			Silent:        !record.Notify,
			Bulk:          true,
			Source:        product.SourceImport,
			Actor:         actor,
			RefetchImages: record.request.RefreshImages,
		}
		id := r.cells[externalID]
		switch {
		case targets[i].productID != 0:
			change.Target.ID = targets[i].productID
		case matches[i] > 0:
			change.Target.ID = matches[i]
		case id != "" && (record.Format == exportFormat || r.earlierSKUCount > 0):
			change.Target.ExternalID = id
		case !r.lacksKey(record.Format):
			change.Target = product.Target{ExternalID: id, SKU: r.cells[sku]}
		case matches[i] == ambiguousMatch:
			r.rejectAsAmbiguous()
		}
		if change.Target.ID != 0 {
			change.Op = product.Patch // Unlike Upsert, Patch does not recreate a deleted product.
		}
		if !r.isRejected() {
			changes = append(changes, change)
			edits = append(edits, edit)
		}
	}
	return changes, edits, nil
}

func (r *row) rejectAsAmbiguous() {
	column := name
	if r.cells[sku] != "" {
		column = sku
	}
	r.rejectWithCode(column, validation.CodeRowAmbiguousMatch, nil)
}

// lacksBaselines reports whether the file is an export without the aftersave_row column.
func (record *importRecord) lacksBaselines() bool {
	return record.Format == exportFormat && !hasRowKeys(record.Columns)
}
