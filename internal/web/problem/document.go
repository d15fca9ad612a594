// Package problem converts errors to HTTP statuses and RFC 9457 problem documents.
package problem

import (
	"context"
	"errors"
	"net/http"
	"os"

	"aftersave/internal/database"
	"aftersave/internal/validation"
)

// MediaType is the Content-Type of a Document.
const MediaType = "application/problem+json"

// Document is the body of an error response.
type Document struct {
	Type     string          `json:"type,omitempty" format:"uri" default:"about:blank" example:"https://example.com/errors/example" doc:"A URI reference to human-readable documentation for the error."`
	Title    string          `json:"title,omitempty" example:"Bad Request" doc:"A short, human-readable summary of the problem type. This value should not change between occurrences of the error."`
	Status   int             `json:"status,omitempty" example:"400" doc:"HTTP status code"`
	Code     validation.Code `json:"code,omitempty" example:"validation_failed" doc:"A stable identifier of the type of problem."`
	Detail   string          `json:"detail,omitempty" example:"Property foo is required but is missing." doc:"A human-readable explanation specific to this occurrence of the problem."`
	Instance string          `json:"instance,omitempty" format:"uri" example:"https://example.com/error-log/abc123" doc:"A URI reference that identifies the specific occurrence of the problem."`
	Errors   []*FieldError   `json:"errors,omitempty" doc:"Optional list of individual error details"`
}

// FieldError describes one invalid input of a request.
type FieldError struct {
	Code     validation.Code `json:"code,omitempty" example:"required" doc:"A stable identifier of the type of error."`
	Message  string          `json:"message,omitempty" doc:"Error message text"`
	Location string          `json:"location,omitempty" doc:"Where the error occurred, e.g. 'body.items[3].tags' or 'path.thing-id'"`
	Value    any             `json:"value,omitempty" doc:"The value at the given location"`
}

// Build returns the document for err, with messages in the language that has the BCP 47 tag languageTag.
// A document with a 5xx status omits the cause, which may contain paths and addresses.
func Build(err error, languageTag string) *Document {
	if document, ok := errors.AsType[*Document](err); ok {
		return document
	}
	cause := classifyError(err)
	status := GetStatus(cause.Code)
	if status == http.StatusBadRequest && errors.Is(err, os.ErrDeadlineExceeded) {
		cause = validation.New(validation.CodeBodyTimeout, nil)
		status = GetStatus(cause.Code)
	}
	document := &Document{Status: status, Title: http.StatusText(status), Code: cause.Code}
	if status >= http.StatusInternalServerError {
		document.Detail = cause.Localize(languageTag)
		return document
	}
	document.Detail = validation.LocalizeError(err, languageTag)
	document.Errors = listFieldErrors(err, languageTag)
	if status == http.StatusUnprocessableEntity && len(document.Errors) > 0 {
		document.Code = validation.CodeValidationFailed
	}
	return document
}

// classifyError returns the error whose code determines the status of err.
func classifyError(err error) *validation.Error {
	if _, isList := errors.AsType[validation.Errors](err); isList {
		return validation.New(validation.CodeValidationFailed, nil)
	}
	coded, hasCode := errors.AsType[*validation.Error](err)
	switch {
	case hasCode && coded.Code == validation.CodeImageStorageUnavailable:
		// The message of this code includes the cause.
		return validation.New(validation.CodeStorageUnreachable, nil)
	case hasCode && coded.Code == validation.CodeUploadFailed:
		return classifyError(coded.Unwrap())
	case hasCode && coded.Field != "" && GetStatus(coded.Code) == http.StatusNotFound:
		// A field that refers to a missing resource is invalid input. The requested resource exists.
		return validation.New(validation.CodeValidationFailed, nil)
	case hasCode:
		return coded
	case errors.Is(err, context.Canceled), database.IsUnavailable(err):
		return validation.New(validation.CodeDatabaseUnavailable, nil)
	}
	return validation.New(validation.CodeInternalError, nil)
}
