package source

import (
	"slices"
	"strings"

	"aftersave/internal/search/text"
	"aftersave/internal/source/shopview"
	"aftersave/internal/validation"
	"aftersave/product"
)

// checkColumns reports the columns that no field has, and those whose type their field cannot take.
func (r *validationRun) checkColumns() {
	var fieldNames []string
	for _, field := range listViewFields() {
		fieldNames = append(fieldNames, field.Name)
	}
	for _, name := range r.layout.ignoredColumns {
		index := slices.IndexFunc(fieldNames, func(fieldName string) bool { return isSimilarName(name, fieldName) })
		if index >= 0 {
			args := validation.Args{"Name": name, "Suggestion": fieldNames[index]}
			r.addFinding(validation.CodeSourceColumnMisspelled, args)
		} else {
			args := validation.Args{"Name": name, "Known": strings.Join(fieldNames, ", ")}
			r.addFinding(validation.CodeSourceColumnUnknown, args)
		}
	}
	for i, column := range r.layout.columns {
		classes, expected := listAcceptedClasses(r.layout.fields[i])
		if !slices.Contains(classes, column.GetClass()) {
			args := validation.Args{"Name": column.Name, "Type": column.Type, "Expected": expected}
			r.addFinding(validation.CodeSourceColumnMistyped, args)
		}
	}
}

// listAcceptedClasses returns the classes of column that can hold field, and the usual SQL types among them.
// Text can hold any field, and is checked row by row.
func listAcceptedClasses(field product.FieldSpec) (classes []shopview.Class, usualTypes string) {
	classes = []shopview.Class{shopview.ClassNull, shopview.ClassText, shopview.ClassBinary, shopview.ClassEnum}
	numeric := []shopview.Class{shopview.ClassInteger, shopview.ClassDecimal, shopview.ClassFloat, shopview.ClassDouble}
	switch {
	case field.Type == product.TypeBoolean || field.Name == "status":
		return append(classes, shopview.ClassInteger, shopview.ClassBit), "CHAR, TINYINT, BIT"
	case field.Type == product.TypePrice || field.Type == product.TypeInteger:
		return append(classes, numeric...), "INT, DECIMAL"
	case field.Type == product.TypeTime:
		return append(classes, shopview.ClassTime, shopview.ClassInteger), "DATETIME, TIMESTAMP, INT"
	case field.Type == product.TypeText:
		return append(classes, shopview.ClassInteger, shopview.ClassDecimal), "VARCHAR, TEXT"
	}
	return classes, "JSON, TEXT"
}

// isSimilarName reports whether name could be a typo of fieldName.
func isSimilarName(name, fieldName string) bool {
	maxDistance := 1 + len(fieldName)/8
	return len(name) <= len(fieldName)+maxDistance &&
		text.MeasureEditDistance([]rune(name), []rune(fieldName)) <= maxDistance
}
