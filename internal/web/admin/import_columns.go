package admin

import (
	"cmp"

	"aftersave/internal/catalogio"
	"aftersave/internal/catalogio/spreadsheet"
)

// columnRow is one row of the table of an import's columns.
type columnRow struct {
	catalogio.Column
	// Choices is empty if the mapping can no longer be changed.
	Choices []fieldChoice
}

// fieldChoice is one option of a column's select element. Its Field is empty for a column that is not imported.
type fieldChoice struct {
	Field string
	// Value is a value of map_column, or empty for the field that the importer chooses by itself.
	Value      string
	IsSelected bool
}

// BuildColumnRow returns column with the fields that it can be mapped to.
func (p importPage) BuildColumnRow(column catalogio.Column) columnRow {
	row := columnRow{Column: column}
	if !p.CanRemap {
		return row
	}
	for _, field := range append([]string{""}, catalogio.ListMappableFields()...) {
		choice := fieldChoice{
			Field:      field,
			Value:      column.Selector + "=" + cmp.Or(field, spreadsheet.IgnoreField),
			IsSelected: field == column.Field && !column.Unresolved,
		}
		if choice.IsSelected && !column.Mapped {
			choice.Value = ""
		}
		row.Choices = append(row.Choices, choice)
	}
	return row
}
