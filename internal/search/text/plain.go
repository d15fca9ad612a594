package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/unicode/norm"
)

// normalizeText removes differences of width, accent and Unicode composition. It preserves case, from which
// ParseInput infers the use of Shift.
func normalizeText(text string) string {
	if isNormalized(text) {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	var base rune
	for _, r := range norm.NFKD.String(strings.Map(normalizePunctuation, text)) {
		if unicode.IsMark(r) {
			// In kana, Thai and Devanagari a combining mark forms a different letter, so it is kept.
			if unicode.IsLetter(base) && !unicode.In(base, unicode.Latin, unicode.Greek, unicode.Cyrillic) {
				out.WriteRune(r)
			}
			continue
		}
		base = r
		if replacement := transliterateLetter(r); replacement != "" {
			out.WriteString(replacement)
		} else {
			out.WriteRune(r)
		}
	}
	return norm.NFC.String(out.String())
}

func isNormalized(text string) bool {
	for _, r := range text {
		if r >= utf8.RuneSelf && !isSyllable(r) {
			return false
		}
	}
	return true
}

// normalizePunctuation maps the symbols that NFKD would decompose into letters or spaces. It returns -1, which drops
// the character, for format characters and variation selectors.
func normalizePunctuation(r rune) rune {
	switch {
	case r < utf8.RuneSelf || isSyllable(r):
		return r
	case strings.ContainsRune("’‘ʼ´′", r):
		return '\''
	case r == '™' || r == '℠':
		return ' '
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
		return -1
	}
	return r
}

// transliterateLetter returns the replacement of a letter that has no Unicode decomposition, or "" if it needs none.
func transliterateLetter(r rune) string {
	switch r {
	case 'ß', 'ẞ':
		return "ss"
	case 'æ', 'Æ':
		return "ae"
	case 'œ', 'Œ':
		return "oe"
	case 'ø', 'Ø':
		return "o"
	case 'ł', 'Ł':
		return "l"
	case 'đ', 'Đ':
		return "d"
	case 'ı':
		return "i"
	case 'ς':
		return "σ"
	}
	return ""
}

// extractVisibleText returns the text content of the HTML in markup, without scripts and styles. Each tag becomes a
// space.
func extractVisibleText(markup string) string {
	if !strings.Contains(markup, "<") && !strings.Contains(markup, "&") {
		return markup
	}
	var out strings.Builder
	tokens := html.NewTokenizer(strings.NewReader(markup))
	hidden := false
	for {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			// An unclosed "<" is literal text, as in "sizes <M".
			out.Write(tokens.Raw())
			return out.String()
		case html.TextToken:
			if !hidden {
				out.Write(tokens.Text())
			}
		default:
			tag, _ := tokens.TagName()
			hidden = kind == html.StartTagToken && (string(tag) == "script" || string(tag) == "style")
			out.WriteByte(' ')
		}
	}
}
