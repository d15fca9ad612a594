package catalogio

import (
	"strconv"
	"strings"
)

// normalizeStock sets stock and backorder from all of the row's stock cells, of which "sold out" takes precedence.
// It keeps the field available only if the row says that the product can be bought, and gives no quantity.
func (f *importFile) normalizeStock(r *row) {
	if r.given.has(backorder) {
		r.setFlag(backorder, f.classifyFlag(r, backorder).isPositive())
	}
	f.sumLocationStock(r)
	availability := f.classifyFlag(r, available)
	if word := f.classifyStockWord(r.cells[stock]); word != wordUnknown {
		r.cells[stock] = ""
		if !availability.isNegative() {
			availability = word
		}
	}
	switch isSoldOut := f.classifyFlag(r, soldOut); {
	case isSoldOut == wordYes || isSoldOut == wordSoldOut:
		availability = wordSoldOut
	case isSoldOut != wordUnknown && availability == wordUnknown:
		availability = wordInStock
	}
	if r.cells[stock] != "" {
		r.cells[stock] = f.parseQuantity(r, r.cells[stock], r.typed.has(stock))
	}
	r.dropField(available)
	switch {
	case availability.isNegative():
		r.markSoldOut()
	case availability == wordBackorder:
		r.setFlag(backorder, true)
	case availability.isPositive() && r.cells[stock] == "":
		r.setCell(available, string(wordYes))
	}
}

func (r *row) setFlag(f field, isTrue bool) {
	r.setCell(f, "")
	if isTrue {
		r.setCell(f, "true")
	}
}

// markSoldOut keeps a negative stock, which counts the orders that are still open.
func (r *row) markSoldOut() {
	if !strings.HasPrefix(r.cells[stock], "-") {
		r.setCell(stock, "0")
	}
	r.setFlag(backorder, false)
}

// classifyStockWord returns the class of a stock cell such as "InStock", and wordUnknown for a quantity.
func (f *importFile) classifyStockWord(cell string) wordClass {
	if startsWithNumber(cell) {
		return wordUnknown
	}
	switch class := f.synonyms.classifyWord(cell); class {
	case wordYes, wordNo, wordInStock, wordSoldOut, wordBackorder:
		return class
	}
	return wordUnknown
}

// parseQuantity returns cell as a plain decimal without a zero fraction, or rejects r and returns the empty string.
func (f *importFile) parseQuantity(r *row, cell string, isTyped bool) string {
	count, err := f.numbers.parseCell(cell, stock, isTyped)
	if err != nil {
		r.rejectWithMessage(stock, err.Error())
	}
	whole, fraction, _ := strings.Cut(count, ".")
	if strings.Trim(fraction, "0") == "" {
		return whole
	}
	return count
}

// sumLocationStock sets stock to the sum of the quantities in locationStock, in which "not stocked" counts as 0.
func (f *importFile) sumLocationStock(r *row) {
	if r.cells[locationStock] == "" {
		return
	}
	var sum int64
	for cell := range strings.SplitSeq(r.cells[locationStock], "\n") {
		if f.classifyStockWord(cell).isNegative() {
			continue
		}
		text := f.parseQuantity(r, cell, r.typed.has(locationStock))
		quantity, err := strconv.ParseInt(text, 10, 48)
		if err != nil {
			r.setCell(stock, text) // Validation rejects it, unless parseQuantity has.
			return
		}
		sum += quantity
	}
	r.setCell(stock, strconv.FormatInt(sum, 10))
}
