// Package validation defines the errors that users see. Each has a stable code, from which the message
// catalogue in messages/ renders it in the user's language.
package validation

import (
	"errors"
	"strings"
)

// Code identifies a type of error. It is the message id in the catalogue, and the code in problem documents.
type Code string

// Args holds the values of the {{.Name}} placeholders in a message. A value that is an error is localized too.
type Args map[string]any

// Error is one error that a user sees.
type Error struct {
	Code Code
	// Field is the name of the invalid input, or empty if the error is not about one field.
	Field string
	Args  Args
}

// New returns an error that is not about one field. The args parameter may be nil.
func New(code Code, args Args) *Error {
	return &Error{Code: code, Args: args}
}

// NewFieldError returns an error about field. The args parameter may be nil.
func NewFieldError(field string, code Code, args Args) *Error {
	return &Error{Code: code, Field: field, Args: args}
}

// WithField returns a copy of e that is about field.
func (e *Error) WithField(field string) *Error {
	return &Error{Code: e.Code, Field: field, Args: e.Args}
}

// Error returns the English message, after the field's name if there is one.
func (e *Error) Error() string {
	if e.Field == "" {
		return e.Localize(English)
	}
	return e.Field + ": " + e.Localize(English)
}

// Is makes errors.Is compare codes, so that a sentinel error matches whatever the field and arguments.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// Unwrap returns the argument named Cause, if it is an error.
func (e *Error) Unwrap() error {
	cause, _ := e.Args["Cause"].(error)
	return cause
}

// Errors lists all errors of one input.
type Errors []*Error

// Add appends an error about field. The args parameter may be nil.
func (errs *Errors) Add(field string, code Code, args Args) {
	*errs = append(*errs, NewFieldError(field, code, args))
}

// AddCause appends err as an error about field. An err that has no code gets CodeInvalidValue.
func (errs *Errors) AddCause(field string, err error) {
	*errs = append(*errs, Convert(err).WithField(field))
}

// Err returns errs as an error, or nil if the list is empty.
func (errs Errors) Err() error {
	if len(errs) == 0 {
		return nil
	}
	return errs
}

func (errs Errors) Error() string {
	messages := make([]string, len(errs))
	for i, err := range errs {
		messages[i] = err.Error()
	}
	return strings.Join(messages, "; ")
}

// Unwrap lets errors.Is and errors.AsType find each error of the list.
func (errs Errors) Unwrap() []error {
	unwrapped := make([]error, len(errs))
	for i, err := range errs {
		unwrapped[i] = err
	}
	return unwrapped
}

// Convert returns the first *Error that err wraps, or else an error with CodeInvalidValue and the text of err.
func Convert(err error) *Error {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded
	}
	return New(CodeInvalidValue, Args{"Cause": err})
}

// Collect returns all errors with a code that err wraps: its Errors, or else its first *Error.
func Collect(err error) Errors {
	if errs, ok := errors.AsType[Errors](err); ok {
		return errs
	}
	if coded, ok := errors.AsType[*Error](err); ok {
		return Errors{coded}
	}
	return nil
}
