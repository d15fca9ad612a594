package spreadsheet

import (
	"slices"
	"strings"
)

// uncalculatedValue stands for a formula whose result the workbook does not contain.
const uncalculatedValue = "#UNCALCULATED!"

// IsErrorValue reports whether cell is what a spreadsheet shows for a formula that failed, in any language:
// #REF!, #NAME?, #¡VALOR!, #N/A or Err:502. A text file contains these as they were shown.
func IsErrorValue(cell string) bool {
	const maxErrorBytes = 32
	if code, hasPrefix := strings.CutPrefix(cell, "Err:"); hasPrefix {
		return len(code) == 3 && hasOnlyDigits(code)
	}
	if !strings.HasPrefix(cell, "#") || len(cell) < len("#NV") || len(cell) > maxErrorBytes {
		return false
	}
	if slices.Contains([]string{"#N/A", "#NV", "#N/D", "#N/B", "#Н/Д", "#N/D!", "#GETTING_DATA"}, cell) {
		return true
	}
	name := strings.TrimSuffix(strings.TrimSuffix(cell[1:], "!"), "?")
	isUpperCase := name == strings.ToUpper(name) && name != strings.ToLower(name)
	return len(name) == len(cell)-2 && isUpperCase && !strings.Contains(name, " ")
}
