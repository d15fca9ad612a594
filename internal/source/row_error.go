package source

import (
	"encoding/json/v2"

	"aftersave/internal/database"
	"aftersave/internal/validation"
)

// RowError is one reason for which a row was rejected.
type RowError struct {
	Code    validation.Code `json:"code"`
	Field   string          `json:"field,omitempty" doc:"The column, if the error is about one."`
	Message string          `json:"message"`
}

func (e RowError) String() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

func listRowErrors(err error) []RowError {
	var rowErrors []RowError
	for _, coded := range validation.Collect(err) {
		message := database.TruncateUTF8(coded.Localize(validation.English), maxErrorBytes)
		rowErrors = append(rowErrors, RowError{Code: coded.Code, Field: coded.Field, Message: message})
	}
	return rowErrors
}

func encodeRowErrors(err error) string {
	// Marshal cannot fail, because the strings are valid UTF-8.
	encoded, _ := json.Marshal(listRowErrors(err))
	return string(encoded)
}
