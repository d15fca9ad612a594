package spreadsheet

import "strings"

// splitLiteralLines parses text as TSV whose writer does not quote, as in most product feeds. It returns nil unless
// each line that is not empty has columnCount cells, which a quoted cell with a line break makes unlikely.
// An empty line gives a nil element.
func splitLiteralLines(text string, columnCount int) [][]string {
	var rows [][]string
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if line == "" {
			rows = append(rows, nil)
			continue
		}
		cells := strings.Split(line, "\t")
		if len(cells) != columnCount {
			return nil
		}
		for i, cell := range cells {
			cells[i] = unquoteIfWellFormed(cell)
		}
		rows = append(rows, cells)
	}
	return rows
}

// unquoteIfWellFormed reads a cell as encoding/csv would in a row without errors, so that its value does not depend
// on the other cells of its row.
func unquoteIfWellFormed(cell string) string {
	content, hasPrefix := strings.CutPrefix(cell, `"`)
	content, hasSuffix := strings.CutSuffix(content, `"`)
	if !hasPrefix || !hasSuffix || strings.Contains(strings.ReplaceAll(content, `""`, ""), `"`) {
		return cell
	}
	return strings.ReplaceAll(content, `""`, `"`)
}
