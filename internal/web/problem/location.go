package problem

import (
	"errors"

	"aftersave/internal/validation"
)

// queryError marks the field of the error that it wraps as a query parameter.
type queryError struct{ cause *validation.Error }

func (e *queryError) Error() string { return e.cause.Error() }
func (e *queryError) Unwrap() error { return e.cause }

// NewQueryError returns an error whose location is the query parameter name. The args parameter may be nil.
func NewQueryError(name string, code validation.Code, args validation.Args) error {
	return &queryError{cause: validation.NewFieldError(name, code, args)}
}

// listFieldErrors returns an entry for each element of a validation.Errors, or for a single error that names a field.
func listFieldErrors(err error, languageTag string) []*FieldError {
	_, isInQuery := errors.AsType[*queryError](err)
	var entries []*FieldError
	_, isList := errors.AsType[validation.Errors](err)
	for _, coded := range validation.Collect(err) {
		if coded.Code == validation.CodeExternalIDConflict {
			coded = validation.NewFieldError("external_id", validation.CodeExternalIDInUse, nil)
		}
		if coded.Field == "" && !isList {
			continue
		}
		entry := &FieldError{
			Code:     coded.Code,
			Message:  coded.Localize(languageTag),
			Location: formatLocation(coded.Field, isInQuery),
		}
		if coded.Code == validation.CodeUploadFailed {
			entry.Code = classifyError(coded).Code
		}
		entries = append(entries, entry)
	}
	return entries
}

// formatLocation prefixes field with the part of the request that contains it. The names listed here come from
// packages that do not depend on HTTP, and so cannot call NewQueryError.
func formatLocation(field string, isInQuery bool) string {
	switch {
	case isInQuery, field == "cursor", field == "notify":
		return "query." + field
	case field == "Idempotency-Key", field == "If-Match":
		return "header." + field
	}
	return "body." + field
}
