package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// respelledCharacters lists the characters that respellText can replace.
const respelledCharacters = "×*&+#,äöüÄÖÜ"

// respellText writes the symbols and umlauts of text as people type them: "140 × 70" as "140 x 70", "1,5" as "1.5",
// "&" as "and", "C#" as "C sharp" and "ü" as "ue".
func respellText(text string) string {
	text = norm.NFC.String(text)
	if !strings.ContainsAny(text, respelledCharacters) {
		return text
	}
	var respelled strings.Builder
	for i, r := range text {
		if replacement := respellCharacter(r, text[:i], text[i+utf8.RuneLen(r):]); replacement != "" {
			respelled.WriteString(replacement)
		} else {
			respelled.WriteRune(r)
		}
	}
	return respelled.String()
}

// respellCharacter returns the replacement of r, which stands between before and after, or "" if it has none.
func respellCharacter(r rune, before, after string) string {
	previous, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, "+"))
	next, _ := utf8.DecodeRuneInString(after)
	isSuffix := classifyRune(previous) != classSeparator && classifyRune(next) == classSeparator
	switch r = unicode.ToLower(r); {
	case r == 'ä':
		return "ae"
	case r == 'ö':
		return "oe"
	case r == 'ü':
		return "ue"
	case r == '&':
		return " and "
	case r == '×', r == '*' && unicode.IsDigit(previous) && unicode.IsDigit(next):
		return " x "
	case r == '+' && isSuffix:
		return " plus "
	case r == '#' && isSuffix:
		return " sharp "
	case r == ',' && isDecimalComma(before, after):
		return "."
	}
	return ""
}

// isDecimalComma reports whether a comma between before and after is the only one of a number that has one or two
// decimals. The commas of "1,000" and "38,40,42" are not.
func isDecimalComma(before, after string) bool {
	const digits = "0123456789"
	beforeNumber := strings.TrimRight(before, digits)
	afterNumber := strings.TrimLeft(after, digits)
	decimalCount := len(after) - len(afterNumber)
	continuesList := len(afterNumber) > 1 && afterNumber[0] == ',' && strings.Contains(digits, afterNumber[1:2])
	return len(beforeNumber) < len(before) && (decimalCount == 1 || decimalCount == 2) &&
		!strings.HasSuffix(beforeNumber, ",") && !continuesList
}

// replaceDecimalCommas returns text with a period in place of each decimal comma.
func replaceDecimalCommas(text string) string {
	replaced := []byte(text)
	for i, character := range replaced {
		if character == ',' && isDecimalComma(text[:i], text[i+1:]) {
			replaced[i] = '.'
		}
	}
	return string(replaced)
}

// listRespellings returns the result of respellText for each word of text that it changes, with the adjacent words.
func listRespellings(text string) []string {
	text = norm.NFC.String(text)
	if !strings.ContainsAny(text, respelledCharacters) {
		return nil
	}
	var respellings []string
	words := strings.Fields(text)
	for i, word := range words {
		if respellText(word) != word {
			neighbours := words[max(i-1, 0):min(i+2, len(words))]
			respellings = append(respellings, respellText(strings.Join(neighbours, " ")))
		}
	}
	return respellings
}
