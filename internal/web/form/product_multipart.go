package form

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"

	"aftersave/internal/images/storage"
	"aftersave/internal/validation"
	"aftersave/product"
)

const (
	// maxProductFormBytes is an upper bound on the size of a valid multipart form.
	maxProductFormBytes = product.MaxImages*storage.MaxBytes + 2*MaxTextBytes
	// productPartOverheadBytes counts against MaxTextBytes for each part, which limits the number of empty parts.
	productPartOverheadBytes = 50
)

// readMultipartBody sets s.Fields and s.Uploads.
func (s *ProductSubmission) readMultipartBody(r *http.Request, store *storage.Store) error {
	if r.ContentLength > maxProductFormBytes {
		return validation.New(validation.CodeProductFormTooLarge, validation.Args{"Limit": product.MaxImages})
	}
	reader, err := r.MultipartReader()
	if err != nil {
		return WrapReadError(err)
	}
	defer DrainBody(r.Body)
	for remainingBytes := MaxTextBytes; remainingBytes >= 0; remainingBytes -= productPartOverheadBytes {
		part, err := reader.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped io.EOF means that the form is truncated.
			return nil
		}
		if err != nil {
			return WrapReadError(err)
		}
		baseName, _ := splitFieldName(part.FormName())
		if baseName == "images" {
			if err := s.storeImagePart(r.Context(), part, store); err != nil {
				return err
			}
			continue
		}
		field, err := readProductTextPart(part, remainingBytes+1)
		if err != nil {
			return err
		}
		s.Fields = append(s.Fields, field)
		remainingBytes -= len(field.Name) + len(field.Value)
	}
	return ErrTextTooLong
}

// readProductTextPart reads up to maxBytes of part. It rejects a file, unless that has a text media type.
func readProductTextPart(part *multipart.Part, maxBytes int) (ProductField, error) {
	if part.FileName() != "" && !strings.HasPrefix(part.Header.Get("Content-Type"), "text/") {
		fieldErr := validation.NewFieldError(part.FormName(), validation.CodeUnexpectedFilePart, nil)
		return ProductField{}, validation.Errors{fieldErr}
	}
	value, err := io.ReadAll(io.LimitReader(part, int64(maxBytes)))
	if err != nil {
		return ProductField{}, WrapReadError(err)
	}
	return ProductField{Name: part.FormName(), Value: string(value)}, nil
}

// storeImagePart stores part and appends it to s.Uploads. It ignores an empty part, which a browser sends
// for a file input without a file.
func (s *ProductSubmission) storeImagePart(ctx context.Context, part *multipart.Part, store *storage.Store) error {
	if len(s.Uploads) == product.MaxImages {
		byteCount, _ := io.ReadFull(part, make([]byte, 1))
		if byteCount == 0 {
			return nil
		}
		return validation.Errors{product.ErrTooManyImages.WithField("images")}
	}
	upload, err := store.PutOriginal(ctx, part)
	if errors.Is(err, storage.ErrEmpty) {
		return nil
	}
	if err != nil {
		args := validation.Args{"Filename": fmt.Sprintf("%.100q", part.FileName()), "Cause": err}
		return validation.NewFieldError("images", validation.CodeUploadFailed, args)
	}
	s.Uploads = append(s.Uploads, product.Upload{ID: upload.ID, MIME: upload.MIME, Digest: upload.Digest})
	return nil
}
