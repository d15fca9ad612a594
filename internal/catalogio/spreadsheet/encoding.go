package spreadsheet

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"aftersave/internal/validation"
)

// NewTextReader returns a reader that decodes file to UTF-8. A byte-order mark overrides charset, whose default is
// UTF-8.
func NewTextReader(file io.Reader, charset string) (io.Reader, error) {
	decoder := encoding.Nop
	if charset != "" {
		var err error
		// The WHATWG label of a Windows code page such as cp949 is windows-949.
		decoder, err = htmlindex.Get(strings.Replace(strings.ToLower(charset), "cp9", "windows-9", 1))
		if err != nil {
			args := validation.Args{"Encoding": strconv.Quote(charset)}
			return nil, validation.New(validation.CodeUnknownEncoding, args)
		}
	}
	transformer := transform.Chain(unicode.BOMOverride(decoder.NewDecoder()), encoding.UTF8Validator)
	decoded := transform.NewReader(file, transformer)
	text := bufio.NewReaderSize(strictTextReader{text: decoded, charset: charset}, 64<<10)
	prefix, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// Excel for Mac ends rows with a bare CR, which encoding/csv does not treat as a line terminator.
	end := bytes.IndexAny(prefix, "\r\n")
	if end >= 0 && prefix[end] == '\r' && !bytes.Contains(prefix, []byte("\r\n")) {
		return transform.NewReader(text, runes.Map(replaceCarriageReturn)), nil
	}
	return text, nil
}

func replaceCarriageReturn(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// strictTextReader returns an error for invalid input, which a decoder would replace with U+FFFD.
type strictTextReader struct {
	text    io.Reader
	charset string
}

func (c strictTextReader) Read(p []byte) (int, error) {
	n, err := c.text.Read(p)
	if c.charset != "" && (errors.Is(err, encoding.ErrInvalidUTF8) || strings.Contains(string(p[:n]), "\uFFFD")) {
		return 0, validation.New(validation.CodeEncodingMismatch, validation.Args{"Encoding": c.charset})
	}
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return 0, validation.New(validation.CodeEncodingRequired, nil)
	}
	return n, err
}
