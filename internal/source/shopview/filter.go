package shopview

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// filter is a WHERE condition with its arguments.
type filter struct {
	text string
	args []any
}

func (s Selection) buildFilter() filter {
	if s.IsRange {
		lower := buildComparison(s.Column, " >= ", s.Values[0])
		upper := buildComparison(s.Column, " <= ", s.Values[len(s.Values)-1])
		return filter{text: lower.text + " AND " + upper.text, args: slices.Concat(lower.args, upper.args)}
	}
	var operands []string
	var args []any
	for _, value := range s.Values {
		if operand, canMatch := buildOperand(s.Column, value); canMatch {
			operands = append(operands, operand.text)
			args = append(args, operand.args...)
		}
	}
	if len(operands) == 0 {
		return filter{text: "FALSE"}
	}
	return filter{text: QuoteIdentifier(s.Column.Name) + " IN (" + strings.Join(operands, ",") + ")", args: args}
}

// buildComparison compares column with a value that it has returned.
func buildComparison(column Column, operator, value string) filter {
	operand, _ := buildOperand(column, value)
	return filter{text: QuoteIdentifier(column.Name) + operator + operand.text, args: operand.args}
}

// buildOperand returns value as SQL of the column's type. The server would otherwise compare a number with a
// string as floats, and find the row 17 for '17abc'.
func buildOperand(column Column, value string) (operand filter, canMatch bool) {
	switch column.GetClass() {
	case ClassInteger, ClassDecimal, ClassFloat, ClassDouble:
		if !isDecimalLiteral(value) {
			return filter{text: "NULL"}, false
		}
		return filter{text: value}, true
	case ClassBinary:
		return filter{text: "?", args: []any{[]byte(value)}}, true
	}
	operand = filter{text: "?", args: []any{value}}
	// A value that the column's character set cannot represent would fail the whole query, unless it is converted.
	if column.isText() && hasNonASCII(value) {
		operand.text = "CONVERT(? USING " + column.charset + ") COLLATE " + column.collation
	}
	return operand, utf8.ValidString(value)
}

// isDecimalLiteral reports whether text has only digits, with an optional minus sign and fraction.
func isDecimalLiteral(text string) bool {
	const digits, maxLength = "0123456789", 65
	integerPart, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	return integerPart != "" && len(text) <= maxLength && strings.Trim(integerPart+fraction, digits) == ""
}

func hasNonASCII(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
