package catalogio

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"aftersave/internal/catalogio/numeral"
)

const (
	// maxProfiledCells is the number of a column's first non-empty cells that are classified.
	maxProfiledCells = 200
	maxSampleCount   = 3
	maxHeaderRunes   = 100
)

// columnProfile summarizes the values of one column, from which its meaning can be judged.
type columnProfile struct {
	binding
	// selector identifies the column in --map-column.
	selector string
	samples  []string

	cellCount int
	// numberCount excludes the long numbers that are codes.
	numberCount  int
	integerCount int
	amountCount  int
	dateCount    int
	wordCounts   map[wordClass]int
}

func (p *columnProfile) observeCell(cell string, words *synonyms) {
	if p.cellCount == maxProfiledCells {
		return
	}
	cell = strings.TrimSpace(cell)
	if cell == "" {
		return
	}
	p.cellCount++
	sample := truncateText(cell, maxQuotedRunes)
	if len(p.samples) < maxSampleCount && !slices.Contains(p.samples, sample) {
		p.samples = append(p.samples, strings.Clone(sample))
	}
	if p.state == columnUnknown || flagFields.has(p.field) {
		p.wordCounts[words.classifyCell(cell, p.field)]++
	}
	if p.state == columnUnknown || p.field == available {
		p.observeNumber(cell)
	}
}

func (p *columnProfile) observeNumber(cell string) {
	const maxQuantityDigits = 8
	if startsWithNumber(cell) && len(parseTimes(cell, time.UTC)) > 0 {
		p.dateCount++
		return
	}
	number, err := numeral.Parse(cell)
	isInteger := strings.Trim(cell, "-0123456789") == ""
	if err != nil || isInteger && len(cell) > maxQuantityDigits {
		return
	}
	p.numberCount++
	if isInteger || number.GetLastSeparator() == numeral.Unknown {
		p.integerCount++
	}
	const centsLength = len(".00")
	hasCents := len(cell) > centsLength && strings.LastIndexAny(cell, ".,") == len(cell)-centsLength
	if hasCents || strings.ContainsFunc(cell, func(r rune) bool { return unicode.Is(unicode.Sc, r) || r == '원' }) {
		p.amountCount++
	}
}

// isMajority reports whether count exceeds half of the profiled cells.
func (p *columnProfile) isMajority(count int) bool { return 2*count > p.cellCount }

func (p *columnProfile) countWords(classes ...wordClass) (count int) {
	for _, class := range classes {
		count += p.wordCounts[class]
	}
	return count
}
