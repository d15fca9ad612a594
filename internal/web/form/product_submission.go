package form

import (
	"bytes"
	"context"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"aftersave/internal/images/storage"
	"aftersave/internal/validation"
	"aftersave/product"
)

// ProductSubmission is the parsed body of a request that saves a product.
type ProductSubmission struct {
	Input product.Input
	// Uploads lists the uploaded images, whose files are already stored.
	Uploads []product.Upload
	// Fields holds the unparsed fields of a form, also after an error, so that a page can show them again.
	Fields []ProductField
}

// ReadProductSubmission reads a body of JSON, a URL-encoded form or a multipart form. It streams uploaded images
// to store, and removes them again if it returns an error.
func ReadProductSubmission(r *http.Request, store *storage.Store) (ProductSubmission, error) {
	var submission ProductSubmission
	// A malformed Content-Type gives an empty media type, which readTextBody handles.
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		err := submission.readTextBody(r, mediaType)
		return submission, err
	}
	err := submission.readMultipartBody(r, store)
	if err == nil {
		submission.Input, err = ParseProductFields(submission.Fields)
	}
	if err != nil {
		submission.DiscardUnusedUploads(r.Context(), store, product.Result{Err: err})
		submission.Uploads = nil
	}
	return submission, err
}

// DiscardUnusedUploads removes the file of each upload that result.Product does not have. An empty result means
// that the save may have committed. The files then remain, and the clean-up job removes them if they are unused.
func (s *ProductSubmission) DiscardUnusedUploads(ctx context.Context, store *storage.Store, result product.Result) {
	if result.Outcome == product.Rejected && result.Err == nil {
		return
	}
	for _, upload := range s.Uploads {
		isUpload := func(image product.Image) bool { return image.ID == upload.ID }
		if !slices.ContainsFunc(result.Product.Images, isUpload) {
			// If this fails, the clean-up job removes the file later.
			_ = store.RemoveOriginal(context.WithoutCancel(ctx), upload.ID)
		}
	}
}

func (s *ProductSubmission) readTextBody(r *http.Request, mediaType string) error {
	text, err := ReadText(r)
	if err != nil {
		return err
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	hasJSONType := mediaType == "application/json" || strings.HasSuffix(mediaType, "+json")
	// By default, curl -d and PHP's curl send any body, JSON included, with the media type of a form.
	if hasJSONType || bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		s.Input, err = product.ParseJSON(text)
		return err
	}
	if mediaType != "application/x-www-form-urlencoded" && len(text) > 0 {
		return validation.New(validation.CodeUnsupportedProductContentType, nil)
	}
	s.Fields, err = decodeProductFields(string(text))
	if err != nil {
		return err
	}
	s.Input, err = ParseProductFields(s.Fields)
	return err
}

// decodeProductFields decodes a URL-encoded body. Unlike url.ParseQuery it keeps the order of the fields,
// on which lists such as tags[0], tags[1] depend.
func decodeProductFields(body string) ([]ProductField, error) {
	var fields []ProductField
	for pair := range strings.SplitSeq(body, "&") {
		if pair == "" {
			continue
		}
		encodedName, encodedValue, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(encodedName)
		value, valueErr := url.QueryUnescape(encodedValue)
		if nameErr != nil || valueErr != nil {
			field := strings.ToValidUTF8(encodedName, "?")
			return nil, validation.Errors{validation.NewFieldError(field, validation.CodeNotURLEncoded, nil)}
		}
		fields = append(fields, ProductField{Name: name, Value: value})
	}
	return fields, nil
}
