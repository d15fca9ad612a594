package catalogio

import (
	"slices"
	"strconv"
	"strings"

	"aftersave/product"
)

// A dry run replaces each stored row with its computed changes, and Confirm saves those rows. A confirmed import
// therefore changes only what the preview reported, and detects a conflict if a field was saved in between.

// isPreviewedAsNew reports whether the dry run determined that the row creates a product.
func (r *row) isPreviewedAsNew() bool {
	return r.given.has(previewBaseline) && r.cells[previewBaseline] == ""
}

// listPreviewConflicts returns the fields that the preview reported as conflicts, and so removed from the row.
func (r *row) listPreviewConflicts() fieldSet {
	if r.cells[previewConflicts] == "" {
		return 0
	}
	conflicts, _ := strconv.ParseUint(r.cells[previewConflicts], 10, 64) // buildPreviewedRow wrote a valid number.
	return fieldSet(conflicts)
}

// encodePreviewedRows returns the chunk that replaces rows after a dry run. results[i] belongs to edits[i].
func (im *Importer) encodePreviewedRows(rows []row, edits []*rowEdit, results []product.Result) []byte {
	content := []byte{}
	for i := range rows {
		previewed := rows[i]
		if len(edits) > 0 && edits[0].row == &rows[i] {
			previewed = edits[0].buildPreviewedRow(im.catalogID, &results[0])
			edits = edits[1:]
			results = results[1:]
		}
		content = previewed.appendEncoded(content)
	}
	return content
}

func (e *rowEdit) buildPreviewedRow(catalogID uint32, result *product.Result) row {
	r := *e.row
	if result.Err != nil {
		r.rejectWithSaveError(result.Err)
		return r
	}
	before := &e.comparison.before
	after := &result.Product
	if before.ID == 0 {
		r.setCell(previewBaseline, "")
		return r
	}
	r.dropField(available)
	for f := range textFields.iterateFields() {
		cell := formatCell(after, f)
		if cell != formatCell(before, f) {
			r.setCell(f, cell)
		} else {
			r.dropField(f)
		}
	}
	r.dropField(images)
	if !slices.Equal(before.Images, after.Images) {
		r.setCell(images, strings.Join(e.comparison.imageURLs, "\n"))
		r.setCell(imageAlts, formatCell(after, imageAlts))
	}
	previewed := newBaseline(catalogID, before, "")
	previewed.digests[images] = digestSourceURLs(before.GetListedImages())
	r.setCell(previewBaseline, string(previewed.encode()))
	if e.comparison.conflicts != 0 {
		r.setCell(previewConflicts, strconv.FormatUint(uint64(e.comparison.conflicts), 10))
	}
	return r
}
