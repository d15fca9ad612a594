package problem

import (
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"aftersave/internal/validation"
)

//nolint:gochecknoinits // huma takes its error constructor from a package variable, not from its configuration.
func init() {
	huma.NewError = newLibraryDocument //nolint:reassign // This is huma's documented extension point.
}

func (d *Document) Error() string { return d.Detail }

// GetStatus implements huma.StatusError.
func (d *Document) GetStatus() int { return d.Status }

// ContentType implements huma.ContentTypeFilter.
func (*Document) ContentType(negotiatedType string) string {
	if negotiatedType == "application/json" {
		return MediaType
	}
	return negotiatedType
}

// newLibraryDocument builds the document for a request that huma rejects before it calls a handler.
func newLibraryDocument(status int, detail string, causes ...error) huma.StatusError {
	document := &Document{Status: status, Title: http.StatusText(status), Code: getLibraryCode(status), Detail: detail}
	for _, cause := range causes {
		if cause != nil {
			document.Errors = append(document.Errors, convertLibraryError(cause))
		}
	}
	return document
}

// getLibraryCode returns the code for each status with which huma rejects a request.
func getLibraryCode(status int) validation.Code {
	for _, code := range []validation.Code{
		validation.CodeValidationFailed, validation.CodeBodyUnreadable, validation.CodeNotAcceptable,
		validation.CodeBodyTimeout, validation.CodeBodyTooLarge, validation.CodeContentTypeUnsupported,
	} {
		if GetStatus(code) == status {
			return code
		}
	}
	return validation.CodeInternalError
}

// convertLibraryError keeps huma's message. huma has no codes, so only a missing value gets a specific one.
func convertLibraryError(err error) *FieldError {
	detail, hasDetail := errors.AsType[*huma.ErrorDetail](err)
	if !hasDetail {
		return &FieldError{Code: validation.CodeInvalidValue, Message: err.Error()}
	}
	code := validation.CodeInvalidValue
	if strings.HasPrefix(detail.Message, "expected required property ") {
		code = validation.CodeRequired
	}
	return &FieldError{Code: code, Message: detail.Message, Location: detail.Location, Value: detail.Value}
}
