package subscriptionio

import (
	"errors"
	"fmt"
	"strings"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/validation"
)

// maxReportedColumns limits the length of the error message for a file with many unrecognized columns.
const maxReportedColumns = 50

// newFileError returns an error that aborts the import because of the content of the file.
func newFileError(code validation.Code, args validation.Args) error {
	return validation.Errors{validation.NewFieldError("file", code, args)}
}

// wrapReadError converts an error of the spreadsheet package to an error about the file.
func wrapReadError(err error) error {
	if errors.Is(err, spreadsheet.ErrNoHeader) {
		return newFileError(validation.CodeSubscriptionHeaderMissing, nil)
	}
	return validation.Errors{validation.Convert(err).WithField("file")}
}

// newColumnError returns an error that aborts the import because cause applies to the columns at indexes.
// Its message suggests --map-column arguments for the first column.
func (l *layout) newColumnError(cause error, indexes ...int) error {
	var columns []string
	for _, index := range indexes[:min(len(indexes), maxReportedColumns)] {
		columns = append(columns, l.formatColumn(index))
	}
	code := validation.CodeSubscriptionColumnInvalid
	if len(indexes) > 1 {
		code = validation.CodeSubscriptionColumnsInvalid
	}
	return newFileError(code, validation.Args{
		"Columns":    strings.Join(columns, ", "),
		"Cause":      cause,
		"FieldFlag":  l.formatFlag(indexes[0], "field"),
		"IgnoreFlag": l.formatFlag(indexes[0], spreadsheet.IgnoreField),
		"Fields":     strings.Join(listFieldNames(), ", "),
	})
}

// newCellError is newColumnError for the cell of row at index. The message of code takes Value and Row.
func (l *layout) newCellError(row spreadsheet.Row, index int, code validation.Code) error {
	args := validation.Args{"Value": fmt.Sprintf("%.60q", row.Cells[index]), "Row": row.Number}
	return l.newColumnError(validation.New(code, args), index)
}
