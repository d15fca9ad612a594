package admin

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"aftersave/internal/web/form"
	"aftersave/product"
)

// submittedForm holds the text fields of a submitted product form.
type submittedForm struct {
	values fieldValues
	// controls has the fields that are not product data: _key, _version, _fingerprints, _silent, _remove,
	// and those that parseImageEdits reads.
	controls url.Values
}

func newSubmittedForm(fields []form.ProductField) submittedForm {
	submitted := submittedForm{values: fieldValues{}, controls: url.Values{}}
	for _, field := range fields {
		if slices.Contains(listProductFields(), field.Name) {
			submitted.values[field.Name] = normalizeLineBreaks(field.Name, field.Value)
		} else {
			submitted.controls.Add(field.Name, field.Value)
		}
	}
	return submitted
}

func (s *Site) saveProduct(page *pageContext) error {
	startedAt := time.Now()
	submission, err := form.ReadProductSubmission(page.request, s.services.Store)
	submitted := newSubmittedForm(submission.Fields)
	if err != nil {
		return s.renderRejectedForm(page, submitted, err)
	}
	result, err := s.saveEditedFields(page, submitted, submission.Uploads)
	submission.DiscardUnusedUploads(page.ctx, s.services.Store, result)
	if err != nil {
		return s.renderRejectedForm(page, submitted, err)
	}
	s.services.Recorder.RecordSave(time.Since(startedAt))
	return page.redirectTo(fmt.Sprintf("%s?saved=%d&notice=saved", HomePath, result.Product.ID))
}

// saveEditedFields creates a product or, if the path has an id, patches the fields that the user edited.
func (s *Site) saveEditedFields(
	page *pageContext, submitted submittedForm, uploads []product.Upload,
) (product.Result, error) {
	editedFields := submitted.values.listChangedFields(submitted.controls.Get("_fingerprints"))
	input, err := submitted.values.parseInput(editedFields)
	if err != nil {
		return product.Result{Err: err}, err
	}
	input.Images = parseImageEdits(submitted.controls)
	change := product.Change{
		Op:             product.Create,
		Input:          input,
		Uploads:        uploads,
		AddImages:      true,
		RemoveImages:   submitted.controls["_remove"],
		IdempotencyKey: submitted.controls.Get("_key"),
		Silent:         submitted.controls.Has("_silent"),
		RequestID:      page.getRequestID(),
		Actor:          page.Caller.Name,
		Source:         product.SourceAdmin,
	}
	if page.request.PathValue("id") != "" {
		// A malformed version gives 0, which matches no product and so causes a version conflict.
		version, _ := strconv.ParseUint(submitted.controls.Get("_version"), 10, 63)
		change.Op = product.Patch
		change.Target.ID = page.parsePathID("id")
		change.IfVersion = []int64{int64(version)}
	}
	return s.services.Catalog.Save(page.ctx, change)
}

// renderRejectedForm renders the form again, with the submitted values and the messages of saveErr.
func (s *Site) renderRejectedForm(page *pageContext, submitted submittedForm, saveErr error) error {
	page.drainBody()
	stored, err := s.loadProductForm(page)
	if err != nil {
		return err
	}
	data := stored
	data.Values = submitted.values
	data.IsSilent = submitted.controls.Has("_silent")
	data.IdempotencyKey = submitted.controls.Get("_key")
	data.Version = submitted.controls.Get("_version")
	data.Fingerprints = submitted.controls.Get("_fingerprints")

	status := page.showError(saveErr, append(listProductFields(), "images")...)
	switch {
	case errors.Is(saveErr, product.ErrVersionConflict):
		page.Alert = page.Translate("This product was changed while you were editing it, so nothing was saved.") +
			" " + page.Translate("Save again to apply only the fields that you edited.")
		data.Version = stored.Version
		for _, name := range stored.Values.listChangedFields(data.Fingerprints) {
			data.Conflicts = append(data.Conflicts, fieldConflict{Field: name, Value: stored.Values[name]})
		}
	case errors.Is(saveErr, product.ErrIdempotencyKeyReused), errors.Is(saveErr, product.ErrIdempotentProductDeleted):
		page.Alert = page.Translate("This form was already saved once, before your last edits.") +
			" " + page.Translate("Check the list, then save again if you need to.")
		data.IdempotencyKey = stored.IdempotencyKey
	}
	return page.renderTemplate(status, "product", data)
}

// deleteProduct also succeeds for a product that is already deleted.
func (s *Site) deleteProduct(page *pageContext) error {
	_, err := s.services.Catalog.Save(page.ctx, product.Change{
		Op:        product.Delete,
		Target:    product.Target{ID: page.parsePathID("id")},
		RequestID: page.getRequestID(),
		Actor:     page.Caller.Name,
		Source:    product.SourceAdmin,
	})
	if err != nil && !errors.Is(err, product.ErrNotFound) {
		return err
	}
	return page.redirectTo(HomePath + "?notice=deleted")
}
