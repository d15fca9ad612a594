package thumbnail

import (
	"errors"
	"io"

	"aftersave/internal/images/thumbnail/decode"
	"aftersave/internal/validation"
)

var (
	// ErrUnsupported matches the error for a file in an unsupported format. Its message lists the supported formats.
	ErrUnsupported = decode.ErrUnsupported
	// ErrTooLarge matches the error for an image that exceeds the limit on pixels or on JPEG scans.
	ErrTooLarge = decode.ErrTooLarge
)

// PermanentError is a permanent error: a retry with the same file would fail again.
type PermanentError struct {
	// Reason is the English message that is stored on the image. validation.LocalizeStored translates it.
	Reason string
}

func (e *PermanentError) Error() string { return e.Reason }

func newPermanentError(code validation.Code, args validation.Args) *PermanentError {
	return &PermanentError{Reason: validation.New(code, args).Error()}
}

func isRejection(err error) bool {
	return errors.Is(err, ErrUnsupported) || errors.Is(err, ErrTooLarge)
}

// convertDecodeError returns the permanent error for cause, an error from decoding a file in that format.
func convertDecodeError(format decode.Format, cause error) *PermanentError {
	if imageErr, ok := errors.AsType[*PermanentError](cause); ok {
		return imageErr
	}
	switch {
	case isRejection(cause) || errors.Is(cause, decode.ErrTurboRequired):
		return &PermanentError{Reason: cause.Error()}
	case errors.Is(cause, io.ErrUnexpectedEOF) || errors.Is(cause, io.EOF):
		return newPermanentError(validation.CodeImageTruncated, validation.Args{"Format": format})
	}
	return newPermanentError(validation.CodeImageDamaged, validation.Args{"Format": format, "Cause": cause})
}
