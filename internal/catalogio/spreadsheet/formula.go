package spreadsheet

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapeFormula prefixes an apostrophe to a cell that a spreadsheet would evaluate. A cell that already looks
// escaped gets another apostrophe, so that unescapeFormula restores every value exactly.
func escapeFormula(cell string) string {
	if isFormulaLike(cell) {
		return "'" + cell
	}
	return cell
}

// unescapeFormula also evaluates ="007", with which exports keep a spreadsheet from reading a code as a number.
func unescapeFormula(cell string) string {
	if literal, isFormula := strings.CutPrefix(cell, "="); isFormula && unquoteIfWellFormed(literal) != literal {
		return unquoteIfWellFormed(literal)
	}
	if isEscapedFormula(cell) {
		return cell[1:]
	}
	return cell
}

func isEscapedFormula(cell string) bool { return strings.HasPrefix(cell, "'") && isFormulaLike(cell) }

func isFormulaLike(cell string) bool {
	cell = strings.TrimLeft(cell, "'")
	if strings.HasPrefix(cell, "\t") || strings.HasPrefix(cell, "\r") {
		return true
	}
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(cell, unicode.IsSpace))
	return strings.ContainsRune("=+-@＝＋－＠", first)
}
