package catalogio

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"aftersave/internal/validation"
)

// nonProductRows recognizes the headings, totals and footnotes of a file, by comparison with its other rows.
type nonProductRows struct {
	hasPricedRows bool
	hasKeyedRows  bool
	lastRow       int

	skippedCount int
	// descriptions has the number and text of the first skipped rows.
	descriptions []string
}

func (n *nonProductRows) observeRow(r *row) {
	n.lastRow = r.number
	if !r.given.has(soleCell) {
		n.hasPricedRows = n.hasPricedRows || r.cells[price] != ""
		n.hasKeyedRows = n.hasKeyedRows || r.hasKey()
	}
}

func (r *row) hasKey() bool { return r.cells[externalID] != "" || r.cells[sku] != "" }

// skipNonProductRow reports whether r is not a product, and records it for a warning if so.
func (f *importFile) skipNonProductRow(r *row) bool {
	const maxDescribedRows = 10
	// An exported product always has a status.
	if r.cells[rowKey] != "" || f.format.Name == exportFormat && r.cells[status] != "" {
		return false
	}
	label := cmp.Or(r.cells[soleCell], r.cells[name], r.cells[sku], r.cells[externalID], r.cells[category])
	if !f.isHeading(r) && !f.isTotal(r, label) {
		return false
	}
	n := &f.nonProducts
	n.skippedCount++
	if len(n.descriptions) < maxDescribedRows {
		n.descriptions = append(n.descriptions, fmt.Sprint(r.number, " ", quoteValue(label, maxQuotedRunes)))
	}
	return true
}

// isHeading reports whether r has only one text, in a file whose products have more.
func (f *importFile) isHeading(r *row) bool {
	switch {
	case !r.given.has(soleCell):
		return false
	case r.hasKey():
		// In a file without names, a key with empty cells clears those fields.
		return f.fields.has(name) && (f.nonProducts.hasPricedRows || f.nonProducts.hasKeyedRows)
	}
	return r.cells[name] == "" || f.nonProducts.hasPricedRows || f.nonProducts.hasKeyedRows
}

// isTotal reports whether r holds column sums, under a label such as "Total" or "Subtotal kitchen".
func (f *importFile) isTotal(r *row, label string) bool {
	for _, key := range [...]string{r.cells[externalID], r.cells[sku]} {
		// The last row may count the products in their key column.
		isCount := r.number == f.nonProducts.lastRow && strings.Trim(key, "0123456789.,") == ""
		if key != "" && key != label && !isCount {
			return false
		}
	}
	if f.synonyms.classifyWord(label) == wordTotal {
		return true
	}
	// A longer label could be a product's name, unless the row lacks the key or the name that products have.
	if !f.nonProducts.hasKeyedRows || !f.fields.has(name) || r.hasKey() && r.cells[name] != "" {
		return false
	}
	words := strings.FieldsFunc(label, func(r rune) bool { return !unicode.IsLetter(r) && r != '-' })
	isTotalWord := func(index int) bool { return f.synonyms.classifyWord(words[index]) == wordTotal }
	return len(words) > 1 && (isTotalWord(0) || isTotalWord(len(words)-1))
}

func (n *nonProductRows) addWarning(warnings *warningList) {
	if n.skippedCount > 0 {
		args := validation.Args{"Count": n.skippedCount, "Rows": strings.Join(n.descriptions, ", ")}
		warnings.addFileWarning(validation.CodeWarningNonProductRows, args)
	}
}
