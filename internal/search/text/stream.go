package text

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// charClass is the class of a character. A word boundary lies between characters of different classes.
type charClass uint8

const (
	classSeparator charClass = iota
	classLetter
	classDigit
	// classUnigram is a character of a script that omits spaces, such as Hangul or Han. Each is a word.
	classUnigram
)

func classifyRune(r rune) charClass {
	if uint32(r|0x20-'a') < 26 {
		return classLetter
	}
	// The remaining cases are in a separate function, so that the compiler inlines this one.
	return classifyOtherRune(r)
}

func classifyOtherRune(r rune) charClass {
	switch {
	case '0' <= r && r <= '9':
		return classDigit
	case r < utf8.RuneSelf:
		return classSeparator
	case isSyllable(r):
		return classUnigram
	case unicode.IsNumber(r):
		return classDigit
	case !unicode.IsLetter(r) && !unicode.IsMark(r):
		return classSeparator
	case r == 'ー' || unicode.In(r, unicode.Hangul, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
		return classUnigram
	}
	return classLetter
}

func isApostrophe(r rune) bool { return r == '\'' || r == '`' }

// isDecimalPoint reports whether text[i] is a period between two digits. It is kept, so that 5.5 does not match 55.
func isDecimalPoint(text string, i int) bool {
	return text[i] == '.' && i > 0 && i+1 < len(text) &&
		classifyRune(rune(text[i-1])) == classDigit && classifyRune(rune(text[i+1])) == classDigit
}

// fieldTerminator ends each field of a tokenStream. No query contains it, so no match spans two fields.
const fieldTerminator = '\n'

// tokenStream is lowercase text without spaces and punctuation, together with its word boundaries. A match runs from
// one boundary to another, so "t-shirt", "t shirt" and "tshirt" are equivalent.
type tokenStream struct {
	text []byte
	// isBoundary[i] is true if a word or a fieldTerminator starts at text[i].
	isBoundary []bool
}

// appendField tokenizes field, which must be a result of normalizeText.
func (s *tokenStream) appendField(field string) {
	scanTokens(field, func(t token) { s.appendToken(t.text) })
	s.appendToken([]byte{fieldTerminator})
}

func (s *tokenStream) appendToken(text []byte) {
	start := len(s.text)
	s.text = append(s.text, text...)
	s.isBoundary = append(s.isBoundary, make([]bool, len(text))...)
	s.isBoundary[start] = true
}

// token is a lowercase run of letters, a number, or one character of classUnigram.
type token struct {
	text  []byte
	class charClass
	// isAfterSpace is true if white space separates the token from the previous one.
	isAfterSpace bool
}

// scanTokens calls visit for each token of field, which must be a result of normalizeText. The text of a token is
// valid only during the call.
func scanTokens(field string, visit func(token)) {
	current := token{text: make([]byte, 0, 32)}
	for i, r := range field {
		class := classifyRune(r)
		if class == classSeparator && isDecimalPoint(field, i) {
			class = classDigit
		}
		if isApostrophe(r) && current.class == classLetter && isClitic(field[i+1:]) {
			continue
		}
		if len(current.text) > 0 && (class != current.class || class == classUnigram) {
			visit(current)
			current = token{text: current.text[:0]}
		}
		current.class = class
		switch {
		case class == classSeparator:
			current.isAfterSpace = current.isAfterSpace || unicode.IsSpace(r)
		case r < utf8.RuneSelf:
			// Bit 0x20 lowercases an ASCII letter, and is already set in every digit and in the period.
			current.text = append(current.text, byte(r)|0x20)
		case isSyllable(r):
			current.text = utf8.AppendRune(current.text, r)
		default:
			current.text = utf8.AppendRune(current.text, unicode.ToLower(r))
		}
	}
	if len(current.text) > 0 {
		visit(current)
	}
}

// isClitic reports whether rest, the text after an apostrophe, starts with at most two letters, as in "men's". Such a
// suffix is not a separate word.
func isClitic(rest string) bool {
	letterCount := 0
	for _, r := range rest {
		if classifyRune(r) != classLetter || letterCount > 2 {
			break
		}
		letterCount++
	}
	return letterCount <= 2
}

// containsForm reports whether form occurs in the text with a word boundary at both ends.
func (s tokenStream) containsForm(form string) bool {
	for from := 0; ; from++ {
		index := bytes.Index(s.text[from:], []byte(form))
		if index < 0 {
			return false
		}
		from += index
		if s.isBoundary[from] && s.isBoundary[from+len(form)] {
			return true
		}
	}
}
