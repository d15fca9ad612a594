package spreadsheet

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// tokenizer parses a part of a workbook without recursion, and enforces the limits on its XML.
type tokenizer struct {
	part    io.Reader
	decoder *xml.Decoder
	budget  *readBudget
	// remainingRowBytes is the number of bytes that the current row or shared string may still consume.
	remainingRowBytes int
	// tokenBytes is the number of bytes read since the start of the current token.
	tokenBytes int
	// openElements holds the local names from the root to the current element.
	openElements  []string
	text          []byte
	escapePattern *regexp.Regexp
	// hasFormula reports whether the cell that readValue has read last contains a formula.
	hasFormula bool
}

func newTokenizer(part io.Reader, workbook *readBudget) *tokenizer {
	t := &tokenizer{part: part, budget: workbook, escapePattern: regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)}
	t.decoder = xml.NewDecoder(t)
	return t
}

func (t *tokenizer) Read(p []byte) (int, error) {
	switch {
	case t.remainingRowBytes < 0:
		return 0, newLimitError("a row is longer than %d MB", MaxRowBytes>>20)
	case t.tokenBytes > maxTokenBytes:
		return 0, newLimitError("an XML tag or text is longer than %d MB", maxTokenBytes>>20)
	case t.budget.uncompressedBytes < 0:
		return 0, errCompressionRatio
	}
	n, err := t.part.Read(p)
	t.remainingRowBytes -= n
	t.tokenBytes += n
	t.budget.uncompressedBytes -= int64(n)
	return n, err
}

// readToken returns io.EOF at the end of the part, and io.ErrUnexpectedEOF if an element is still open there.
func (t *tokenizer) readToken() (xml.Token, error) {
	t.tokenBytes = 0
	token, err := t.decoder.RawToken()
	if errors.Is(err, io.EOF) && len(t.openElements) > 0 {
		return nil, io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, err
	}
	cost := 1
	switch token := token.(type) {
	case xml.StartElement:
		if len(t.openElements) == maxXMLDepth {
			return nil, newLimitError("its XML is nested more than %d levels deep", maxXMLDepth)
		}
		t.openElements = append(t.openElements, token.Name.Local)
		cost += len(token.Attr)
	case xml.EndElement:
		if len(t.openElements) == 0 {
			return nil, fmt.Errorf("the end tag %.40q has no start tag", token.Name.Local)
		}
		t.openElements = t.openElements[:len(t.openElements)-1]
	}
	return token, t.budget.consumeTokens(cost)
}

// visitElements calls visit for each element, with its path below the root, such as "sheets/sheet".
// It skips elements more than two levels below the root.
func (t *tokenizer) visitElements(visit func(path string, element xml.StartElement) error) error {
	const deepestLevel = 3
	for {
		t.remainingRowBytes = MaxRowBytes
		token, err := t.readToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		element, isStart := token.(xml.StartElement)
		if !isStart || len(t.openElements) > deepestLevel {
			continue
		}
		if err := visit(strings.Join(t.openElements[1:], "/"), element); err != nil {
			return err
		}
	}
}

// seekElement advances to the next start tag with that local name, or returns io.EOF.
func (t *tokenizer) seekElement(name string) (xml.StartElement, error) {
	for {
		t.remainingRowBytes = MaxRowBytes
		token, err := t.readToken()
		if err != nil {
			return xml.StartElement{}, err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == name {
			return start, nil
		}
	}
}

// readValue returns the text of a cell or shared string, up to the end tag of element.
// It omits formulas and phonetic runs (rPh).
func (t *tokenizer) readValue(element string) (string, error) {
	t.text = t.text[:0]
	t.hasFormula = false
	var inValue, inPhoneticRun bool
	for {
		token, err := t.readToken()
		if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.StartElement:
			t.hasFormula = t.hasFormula || token.Name.Local == "f"
			inPhoneticRun = inPhoneticRun || token.Name.Local == "rPh"
			inValue = !inPhoneticRun && (token.Name.Local == "t" || token.Name.Local == "v")
		case xml.CharData:
			if inValue {
				t.text = append(t.text, token...)
			}
		case xml.EndElement:
			if token.Name.Local == element {
				return t.unescapeText(string(t.text)), nil
			}
			inValue = false
			inPhoneticRun = inPhoneticRun && token.Name.Local != "rPh"
		}
	}
}

// unescapeText restores the characters that XML cannot represent, which workbooks write as _x000D_.
func (t *tokenizer) unescapeText(text string) string {
	if !strings.Contains(text, "_x") {
		return text
	}
	return t.escapePattern.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16) // The pattern matches only hexadecimal digits.
		return string(rune(code))
	})
}

func getAttribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
