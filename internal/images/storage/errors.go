package storage

import "aftersave/internal/validation"

// Compare with these errors through errors.Is. An original is also rejected with thumbnail.ErrTooLarge if it
// has too many pixels, and with thumbnail.ErrUnsupported if it is not an image.
var (
	// ErrUnavailable reports that the storage is full, is unreachable or denies access.
	ErrUnavailable = validation.New(validation.CodeImageStorageUnavailable, nil)
	// ErrNotFound reports that the storage is available and does not contain the file.
	ErrNotFound = validation.New(validation.CodeImageFileNotFound, nil)
	// ErrEmpty reports an original of 0 bytes.
	ErrEmpty = validation.New(validation.CodeImageFileEmpty, nil)
	// ErrTooLarge reports an original of more than MaxBytes.
	ErrTooLarge = validation.New(validation.CodeImageFileTooLarge, validation.Args{"Limit": MaxBytes >> 20})
	// ErrRead reports a failure of the caller's io.Reader. The returned error wraps that failure.
	ErrRead = validation.New(validation.CodeImageFileIncomplete, nil)
)

// wrapUnavailable returns an error that matches both ErrUnavailable and err, or nil if err is nil.
func wrapUnavailable(err error) error {
	if err == nil {
		return nil
	}
	return validation.New(validation.CodeImageStorageUnavailable, validation.Args{"Cause": err})
}
