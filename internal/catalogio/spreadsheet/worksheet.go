package spreadsheet

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

type worksheet struct {
	book   *workbook
	tokens *tokenizer
	row    Row
	merged mergedCells
	// column is the number, from 1, of the last cell read in row.
	column int
	// maxWidth is the length of the longest row so far. Reader pads each row to the header's.
	maxWidth int
}

func (w *workbook) openSheet(sheet sheetEntry) (*worksheet, error) {
	tokens, err := w.openPart(sheet.part, maxStreamedPartBytes)
	if err != nil {
		return nil, wrapWorkbookError(err)
	}
	return &worksheet{book: w, tokens: tokens}, nil
}

func (s *worksheet) readNextRow() (Row, error) {
	err := s.readRow()
	if err != nil && !errors.Is(err, io.EOF) {
		err = wrapWorkbookError(err)
	}
	return s.row, err
}

func (s *worksheet) readRow() error {
	start, err := s.tokens.seekElement("row")
	if err != nil {
		return err
	}
	declaredNumber, _ := strconv.Atoi(getAttribute(start, "r")) // Without this attribute, rows are consecutive.
	s.row = Row{Number: max(declaredNumber, s.row.Number+1), Cells: s.row.Cells[:0], numeric: s.row.numeric[:0]}
	s.column = 0
	for {
		token, err := s.tokens.readToken()
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if token.Name.Local != "c" {
				continue
			}
			if err := s.readCell(token); err != nil {
				return err
			}
		case xml.EndElement:
			if token.Name.Local == "row" {
				s.merged.fillRow(&s.row)
				s.maxWidth = max(s.maxWidth, len(s.row.Cells))
				return s.book.budget.consumeTokens(s.maxWidth / columnsPerToken)
			}
		}
	}
}

func (s *worksheet) readCell(cell xml.StartElement) error {
	value, err := s.tokens.readValue("c")
	if err != nil {
		return err
	}
	numeric := false
	switch kind := getAttribute(cell, "t"); {
	case value == "" && s.tokens.hasFormula && kind != "str":
		value = uncalculatedValue
	case value == "":
	case kind == "s":
		value, err = s.book.sharedStrings.getString(value)
		s.tokens.remainingRowBytes -= len(value)
		err = cmp.Or(err, s.book.budget.consumeTokens(len(value)/sharedStringBytesPerToken))
	case kind == "b":
		value = strings.ToUpper(strconv.FormatBool(value != "0"))
	case kind == "" || kind == "n":
		value, numeric = s.book.formatNumber(value, getAttribute(cell, "s"))
	}
	if err != nil {
		return err
	}
	if s.tokens.remainingRowBytes < 0 {
		return newLimitError("row %d is longer than %d MB", s.row.Number, MaxRowBytes>>20)
	}
	s.column++
	letters := strings.TrimRight(getAttribute(cell, "r"), "0123456789")
	if letters != "" {
		column, err := excelize.ColumnNameToNumber(letters)
		if err != nil {
			return err
		}
		s.column = max(s.column, column)
	}
	if s.column > excelize.MaxColumns {
		return newLimitError("row %d has more than %d cells", s.row.Number, excelize.MaxColumns)
	}
	if value == "" {
		return nil
	}
	s.row.setCell(s.column-1, value, numeric)
	return nil
}

func (s *worksheet) close() error { return s.book.sharedStrings.close() }
