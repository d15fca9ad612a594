package download

import (
	"fmt"
	"net/http"
	"time"

	"aftersave/internal/images/storage"
	"aftersave/internal/outbound"
	"aftersave/internal/validation"
)

var (
	errIdleTimeout      = validation.New(validation.CodeDownloadIdleTimeout, nil)
	errDeadlineExceeded = validation.New(validation.CodeDownloadDeadlineExceeded, nil)
)

// Error is a failure of the URL, the host or the content. Its message is shown to users, and omits the URL.
type Error struct {
	Cause error
	// IsTransient reports whether a later attempt can succeed.
	IsTransient bool
	// RetryAfter is the delay in the Retry-After header, or 0.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Unwrap().Error() }

// Unwrap returns an error with validation.CodeDownloadFailed, which wraps e.Cause.
func (e *Error) Unwrap() error {
	return validation.New(validation.CodeDownloadFailed, validation.Args{"Cause": e.Cause})
}

// checkResponse returns an error unless the status is 200 and Content-Length is at most storage.MaxBytes.
func checkResponse(response *http.Response) error {
	status := response.StatusCode
	if status == http.StatusOK {
		if response.ContentLength > storage.MaxBytes {
			return &Error{Cause: storage.ErrTooLarge}
		}
		return nil
	}
	statusLine := fmt.Sprintf("%d %s", status, http.StatusText(status))
	err := &Error{Cause: validation.New(validation.CodeDownloadHTTPStatus, validation.Args{"Status": statusLine})}
	if status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests {
		err.IsTransient = true
		err.RetryAfter = outbound.ParseRetryAfter(response.Header.Get("Retry-After"), time.Now())
	}
	return err
}
