// Package form reads request bodies for the API and the admin pages, within limits on size and time.
package form

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"

	"aftersave/internal/validation"
)

// MaxTextBytes limits a JSON or URL-encoded body, and the sum of the text fields of a multipart form.
const MaxTextBytes = 1 << 20

// ErrTextTooLong means that the text of a body exceeds MaxTextBytes.
var ErrTextTooLong = validation.New(validation.CodeBodyTooLarge, nil)

// bufferedBody is a request body that has been read into memory.
type bufferedBody struct {
	bytes.Reader
	text []byte
}

func (*bufferedBody) Close() error { return nil }

// BufferBody replaces r.Body with a copy in memory, so that later reads do not wait for the client.
func BufferBody(r *http.Request) error {
	text, err := ReadText(r)
	r.Body = &bufferedBody{Reader: *bytes.NewReader(text), text: text}
	return err
}

// ReadText returns the body of r, or ErrTextTooLong if it exceeds MaxTextBytes.
func ReadText(r *http.Request) ([]byte, error) {
	if buffered, isBuffered := r.Body.(*bufferedBody); isBuffered {
		return buffered.text, nil
	}
	if r.ContentLength > MaxTextBytes {
		return nil, ErrTextTooLong
	}
	text, err := io.ReadAll(io.LimitReader(r.Body, MaxTextBytes+1))
	if err != nil {
		return nil, WrapReadError(err)
	}
	if len(text) > MaxTextBytes {
		return nil, ErrTextTooLong
	}
	return text, nil
}

// WrapReadError adds a code to err, the error from a body that timed out, is truncated or is malformed.
func WrapReadError(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return validation.New(validation.CodeBodyTimeout, nil)
	}
	return validation.New(validation.CodeBodyUnreadable, validation.Args{"Cause": err})
}
