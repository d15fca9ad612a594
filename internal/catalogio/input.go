package catalogio

import (
	"errors"
	"slices"
	"strings"

	"aftersave/internal/validation"
	"aftersave/product"
)

// buildInput converts a normalized row, and rejects it for each cell that is not valid for its field.
// The result has only the other categories in Categories, to which rowEdit.adjustInput prepends the first.
func (r *row) buildInput() product.Input {
	var input product.Input
	for f := range (r.given & productFields).iterateFields() {
		cell := r.cells[f]
		switch f {
		case tags:
			input.Tags = product.NewField(splitList(cell))
		case otherCategories:
			input.Categories = product.NewField(strings.FieldsFunc(cell, isLineBreak))
		case images:
			setImageLinks(&input, strings.Split(cell, "\n"))
		case imageAlts:
			input.AltsByURL = r.mapAltsByLink()
		default:
			if err := input.SetText(f.String(), cell); err != nil {
				r.rejectWithMessage(f, err.Error())
			}
		}
	}
	return input
}

func isLineBreak(r rune) bool { return r == '\n' || r == '\r' }

func setImageLinks(input *product.Input, links []string) {
	input.ImageURLs = product.NewField(links)
	input.FilesByURL = nil
	for _, link := range links {
		upload, isLocal := parseLocalLink(link)
		if !isLocal {
			continue
		}
		if input.FilesByURL == nil {
			input.FilesByURL = map[string]product.Upload{}
		}
		input.FilesByURL[link] = upload
	}
}

func (r *row) mapAltsByLink() map[string]string {
	alts := splitAlts(r.cells[imageAlts])
	altsByLink := map[string]string{}
	for index, link := range strings.FieldsFunc(r.cells[images], isLineBreak) {
		altsByLink[link] = getItem(alts, index)
	}
	return altsByLink
}

// rejectWithSaveError rejects the row with each error that the catalogue returned for it.
func (r *row) rejectWithSaveError(err error) {
	if errors.Is(err, product.ErrNotFound) {
		r.rejectAsDeleted()
		return
	}
	fieldErrors := validation.Collect(err)
	if len(fieldErrors) == 0 || fieldErrors[0].Field == "" {
		r.rejectWithMessage(wholeRow, err.Error())
		return
	}
	for _, fieldError := range fieldErrors {
		invalidField := findProductField(fieldError.Field)
		if invalidField == name && !r.given.has(name) && r.hasKey() {
			r.rejectWithCode(name, validation.CodeRowNameRequired, nil)
		} else {
			r.rejectWithMessage(invalidField, fieldError.Localize(validation.English))
		}
	}
}

// findProductField returns the field whose column sets what the API calls fieldName.
func findProductField(fieldName string) field {
	switch fieldName {
	case "categories":
		return otherCategories
	case "images.alt":
		return imageAlts
	}
	baseName, _, _ := strings.Cut(fieldName, ".")
	fields := slices.Collect(productFields.iterateFields())
	if index := slices.IndexFunc(fields, func(f field) bool { return f.String() == baseName }); index >= 0 {
		return fields[index]
	}
	return images
}

func (r *row) rejectAsDeleted() {
	if r.cells[rowKey] == "" {
		r.rejectWithCode(wholeRow, validation.CodeRowProductDeleted, nil)
		return
	}
	r.rejectWithCode(wholeRow, validation.CodeRowExportedProductDeleted, nil)
}
