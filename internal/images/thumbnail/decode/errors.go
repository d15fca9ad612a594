package decode

import (
	"errors"

	"aftersave/internal/validation"
)

// These errors reject a file because of its format or size. Any other error from this package, except a read error of
// the Source, means that a file in a supported format is corrupt.
var (
	// ErrUnsupported matches an unknown format, and an unsupported variant of a known format.
	ErrUnsupported = validation.New(validation.CodeUnsupportedImage, nil)
	// ErrTooLarge is a target for errors.Is. The errors that match it have the exceeded limit as their Cause.
	ErrTooLarge = validation.New(validation.CodeImageTooLarge, nil)
	// ErrTurboRequired means that the Go decoder does not support this JPEG, but libjpeg-turbo does.
	ErrTurboRequired = validation.New(validation.CodeJPEGTurboRequired, nil)
)

// These errors describe corrupt data, like the errors of the decoding libraries.
var (
	errZeroSize          = errors.New("the width or height is 0")
	errFrameOutOfBounds  = errors.New("the first frame is outside the canvas")
	errInconsistentTiles = errors.New("the tile layout is inconsistent")
	errCodedData         = errors.New("the coded pixel data is invalid")
	errJPEGHeader        = errors.New("the header is invalid")
)

// unsupportedVariantError wraps an error with CodeUnsupportedImageVariant, and makes it match ErrUnsupported.
type unsupportedVariantError struct {
	coded *validation.Error
}

func (e unsupportedVariantError) Error() string { return e.coded.Error() }

func (e unsupportedVariantError) Unwrap() []error { return []error{e.coded, ErrUnsupported} }

// newUnsupportedError returns an error that matches ErrUnsupported. code and args describe the variant.
func newUnsupportedError(code validation.Code, args validation.Args) error {
	cause := validation.New(code, args)
	coded := validation.New(validation.CodeUnsupportedImageVariant, validation.Args{"Cause": cause})
	return unsupportedVariantError{coded: coded}
}

// newTooLargeError returns an error that matches ErrTooLarge. code and args describe the exceeded limit.
func newTooLargeError(code validation.Code, args validation.Args) error {
	cause := validation.New(code, args)
	return validation.New(validation.CodeImageTooLarge, validation.Args{"Cause": cause})
}
