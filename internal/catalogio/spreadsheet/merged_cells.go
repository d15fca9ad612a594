package spreadsheet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/xuri/excelize/v2"
)

// mergedRange is a merged cell that spans several rows. Columns and rows are numbered from 1.
type mergedRange struct{ column, firstRow, lastRow int }

// mergedCells repeats the value of each merged cell in the rows below its first. A cell that spans several columns
// belongs to the first of them, since the others have different meanings.
type mergedCells struct {
	// pending is sorted by first row.
	pending []mergedRange
	// active holds the latest merged cell of each column, by the column's index.
	active []mergedValue
}

type mergedValue struct {
	lastRow   int
	text      string
	isNumeric bool
}

// readMergedCells returns the merged cells of sheet that start below headerRow. A worksheet lists them after its rows,
// so this is a separate pass. It looks only at the start of each tag, which takes a fraction of the time of parsing.
func (w *workbook) readMergedCells(sheet sheetEntry, headerRow int) (mergedCells, error) {
	content, err := w.openContent(sheet.part, maxStreamedPartBytes)
	if err != nil {
		return mergedCells{}, err
	}
	defer content.Close()
	tagPattern := regexp.MustCompile(`^(?:\w+:)?mergeCell\s[^>]*?ref\s*=\s*["']([A-Z]+\d+):([A-Z]+\d+)["']`)
	reader := bufio.NewReaderSize(content, 64<<10)
	var ranges []mergedRange
	for len(ranges) <= maxMergedCells {
		tag, err := reader.ReadSlice('<')
		if errors.Is(err, io.EOF) {
			slices.SortFunc(ranges, func(a, b mergedRange) int { return cmp.Compare(a.firstRow, b.firstRow) })
			return mergedCells{pending: ranges}, nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return mergedCells{}, err
		}
		if !bytes.Contains(tag, []byte("mergeCell")) {
			continue
		}
		if merged := parseMergedRange(tagPattern.FindSubmatch(tag)); merged.firstRow > headerRow {
			ranges = append(ranges, merged)
		}
	}
	return mergedCells{}, newLimitError("it has more than %d merged cells", maxMergedCells)
}

// parseMergedRange returns the zero value unless match holds the corners of a range of several rows.
func parseMergedRange(match [][]byte) mergedRange {
	if match == nil {
		return mergedRange{}
	}
	column, firstRow, firstErr := excelize.CellNameToCoordinates(string(match[1]))
	_, lastRow, lastErr := excelize.CellNameToCoordinates(string(match[2]))
	if firstErr != nil || lastErr != nil || lastRow <= firstRow {
		return mergedRange{}
	}
	return mergedRange{column: column, firstRow: firstRow, lastRow: lastRow}
}

// fillRow must be called for the rows in order. A row that has no value of its own stays blank.
func (m *mergedCells) fillRow(row *Row) {
	if len(m.active) > 0 && !row.isBlank() {
		for index, value := range m.active {
			if row.Number <= value.lastRow {
				row.setCell(index, value.text, value.isNumeric)
			}
		}
	}
	for len(m.pending) > 0 && m.pending[0].firstRow <= row.Number {
		merged := m.pending[0]
		m.pending = m.pending[1:]
		index := merged.column - 1
		if merged.firstRow < row.Number || index >= len(row.Cells) {
			continue
		}
		for len(m.active) <= index {
			m.active = append(m.active, mergedValue{})
		}
		m.active[index] = mergedValue{lastRow: merged.lastRow, text: row.Cells[index], isNumeric: row.IsNumeric(index)}
	}
}
