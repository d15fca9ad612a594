package problem

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/catalogio"
	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/images/storage"
	"aftersave/internal/images/thumbnail"
	"aftersave/internal/notify"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/validation"
	"aftersave/jobs"
	"aftersave/product"
)

func newUploadError(cause error) error {
	args := validation.Args{"Filename": `"a.jpg"`, "Cause": cause}
	return validation.NewFieldError("images", validation.CodeUploadFailed, args)
}

func TestSentinelErrorsHaveTheirPublishedStatus(t *testing.T) {
	for expectedStatus, sentinels := range map[int][]error{
		http.StatusBadRequest: {storage.ErrRead},
		http.StatusNotFound: {
			product.ErrNotFound, product.ErrImageNotFound, jobs.ErrJobNotFound, storage.ErrNotFound,
			subscription.ErrNotFound, catalogio.ErrNotFound,
		},
		http.StatusConflict: {
			product.ErrExternalIDConflict, product.ErrIdempotentProductDeleted,
			subscription.ErrOptedOut, notify.ErrAlreadyMailed,
			catalogio.ErrNotConfirmable,
		},
		http.StatusPreconditionFailed:    {product.ErrVersionConflict, product.ErrExists},
		http.StatusRequestEntityTooLarge: {storage.ErrTooLarge, thumbnail.ErrTooLarge, catalogio.ErrTooLarge},
		http.StatusUnsupportedMediaType:  {thumbnail.ErrUnsupported},
		http.StatusUnprocessableEntity: {
			product.ErrIdempotencyKeyReused, storage.ErrEmpty, spreadsheet.ErrUnsupportedByXLSX,
		},
		http.StatusServiceUnavailable: {storage.ErrUnavailable, context.Canceled},
	} {
		for _, sentinel := range sentinels {
			document := Build(fmt.Errorf("operation: %w", sentinel), validation.English)
			assert.Equal(t, expectedStatus, document.Status, sentinel)
			assert.NotEmpty(t, document.Code, sentinel)
		}
	}
}

func TestFieldErrorsHaveCodesAndLocations(t *testing.T) {
	var fieldErrors validation.Errors
	fieldErrors.Add("name", validation.CodeRequired, nil)
	fieldErrors.Add("cursor", validation.CodeInvalidCursor, nil)
	fieldErrors.AddCause("product_id", product.ErrNotFound)

	document := Build(fieldErrors, validation.English)
	assert.Equal(t, http.StatusUnprocessableEntity, document.Status)
	assert.Equal(t, validation.CodeValidationFailed, document.Code)
	assert.Equal(t, fieldErrors.Error(), document.Detail)
	require.Len(t, document.Errors, 3)
	expected := &FieldError{Code: validation.CodeRequired, Message: "is required", Location: "body.name"}
	assert.Equal(t, expected, document.Errors[0])
	assert.Equal(t, "query.cursor", document.Errors[1].Location)
	assert.Equal(t, "필수 항목입니다.", Build(fieldErrors, "ko").Errors[0].Message)

	document = Build(NewQueryError("format", validation.CodeExportFormatInvalid, nil), validation.English)
	assert.Equal(t, "query.format", document.Errors[0].Location)
	document = Build(product.ErrExternalIDConflict, validation.English)
	assert.Equal(t, "body.external_id", document.Errors[0].Location)
}

func TestUploadErrorHasTheStatusAndCodeOfItsCause(t *testing.T) {
	document := Build(newUploadError(storage.ErrTooLarge), validation.English)
	assert.Equal(t, http.StatusRequestEntityTooLarge, document.Status)
	assert.Equal(t, validation.CodeImageFileTooLarge, document.Code)
	require.Len(t, document.Errors, 1)
	assert.Equal(t, validation.CodeImageFileTooLarge, document.Errors[0].Code)
	assert.Contains(t, document.Errors[0].Message, "a.jpg")

	timeoutErr := validation.New(validation.CodeImageFileIncomplete, validation.Args{"Cause": os.ErrDeadlineExceeded})
	assert.Equal(t, http.StatusRequestTimeout, Build(newUploadError(timeoutErr), validation.English).Status)
}

func TestServerErrorOmitsItsCause(t *testing.T) {
	cause := errors.New("open /private/path")
	storageErr := validation.New(validation.CodeImageStorageUnavailable, validation.Args{"Cause": cause})
	for _, err := range []error{cause, storageErr, newUploadError(cause), newUploadError(storageErr)} {
		document := Build(err, validation.English)
		assert.GreaterOrEqual(t, document.Status, http.StatusInternalServerError)
		assert.NotContains(t, document.Detail, "/private/path")
		assert.Empty(t, document.Errors)
	}
}

func TestLibraryErrorsHaveCodes(t *testing.T) {
	detail := &huma.ErrorDetail{Message: "expected number <= 200", Location: "query.limit", Value: 201}
	document := Build(huma.NewError(http.StatusUnprocessableEntity, "validation failed", detail), validation.English)
	assert.Equal(t, validation.CodeValidationFailed, document.Code)
	expected := FieldError{
		Code: validation.CodeInvalidValue, Message: detail.Message, Location: detail.Location, Value: detail.Value,
	}
	assert.Equal(t, []*FieldError{&expected}, document.Errors)
}
