package product

import "aftersave/internal/validation"

// These errors reject a change whose input is valid. An invalid input is rejected with validation.Errors.
var (
	ErrNotFound                 = validation.New(validation.CodeProductNotFound, nil)
	ErrImageNotFound            = validation.New(validation.CodeProductImageNotFound, nil)
	ErrVersionConflict          = validation.New(validation.CodeVersionConflict, nil)
	ErrExists                   = validation.New(validation.CodeProductExists, nil)
	ErrExternalIDConflict       = validation.New(validation.CodeExternalIDConflict, nil)
	ErrIdempotencyKeyReused     = validation.New(validation.CodeIdempotencyKeyReused, nil)
	ErrIdempotentProductDeleted = validation.New(validation.CodeIdempotentProductDeleted, nil)
)

// These errors are about one field. The caller that knows the field's name adds it.
var (
	ErrAttributesTooDeep = validation.New(
		validation.CodeAttributesTooDeep, validation.Args{"Limit": MaxAttributesDepth},
	)
	ErrTooManyImages = validation.New(validation.CodeTooManyProductImages, validation.Args{"Limit": MaxImages})

	errUnknownField       = validation.New(validation.CodeUnknownProductField, nil)
	errStringListRequired = validation.New(validation.CodeStringListRequired, nil)
)

// newFieldErrors returns a list that has one error, about field.
func newFieldErrors(field string, code validation.Code) validation.Errors {
	return validation.Errors{validation.NewFieldError(field, code, nil)}
}
