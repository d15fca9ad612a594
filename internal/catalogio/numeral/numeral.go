// Package numeral parses locale-formatted amounts, such as $1,299.00, 1.299,00 €, 12,900원.
package numeral

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"
	"golang.org/x/text/unicode/norm"

	"aftersave/internal/validation"
)

// Separator is a decimal separator or a digit group separator. A format uses Point for one and Comma for the other.
type Separator byte

// Unknown means that the separator is absent or cannot be inferred.
const (
	Unknown Separator = 0
	Point   Separator = '.'
	Comma   Separator = ','
)

// GetOpposite returns the group separator if m is the decimal separator, and vice versa.
func (m Separator) GetOpposite() Separator {
	if m == Point {
		return Comma
	}
	return Point
}

// Numeral is an amount, split into its digits, exponent, sign and unit.
type Numeral struct {
	digits   string // This includes the separators.
	exponent string
	negative bool
	unit     string
}

const (
	decimalDigits  = "0123456789"
	maxAmountBytes = 60
)

// ErrNotANumber means that the text is not an amount. Its message does not quote the text.
var ErrNotANumber = validation.New(validation.CodeNumeralSyntax, nil)

// Parse parses text without deciding which of its separators is the decimal one. Its error is ErrNotANumber.
func Parse(text string) (Numeral, error) {
	integer, fraction, _ := strings.Cut(text, ".")
	if integer != "" && hasOnlyDigits(integer) && hasOnlyDigits(fraction) {
		return Numeral{digits: strings.TrimSuffix(text, ".")}, nil
	}
	text = norm.NFKC.String(text)
	start := strings.IndexAny(text, decimalDigits)
	if start < 0 || len(text) > maxAmountBytes {
		return Numeral{}, ErrNotANumber
	}
	end := strings.LastIndexAny(text, decimalDigits) + 1
	// A leading separator belongs to the number in ".5", but to the unit in "Rs.5".
	prefix := text[:start]
	endsWithSeparator := strings.HasSuffix(prefix, ".") || strings.HasSuffix(prefix, ",")
	if endsWithSeparator && !strings.ContainsFunc(prefix, unicode.IsLetter) {
		start--
	}
	parsed := Numeral{digits: text[start:end]}
	if err := parsed.parseAffixes(text[:start] + " " + text[end:]); err != nil {
		return Numeral{}, err
	}
	exponentIndex := strings.IndexAny(parsed.digits, "eE")
	if exponentIndex >= 0 && len(parsed.digits)-exponentIndex <= len("e+00") {
		parsed.exponent = parsed.digits[exponentIndex:]
		parsed.digits = parsed.digits[:exponentIndex]
	}
	if strings.Trim(parsed.digits, decimalDigits+"., '’") != "" {
		return Numeral{}, ErrNotANumber
	}
	return parsed, nil
}

// parseAffixes sets the sign and unit from affixes, which is the text before and after the digits, joined by a space.
func (n *Numeral) parseAffixes(affixes string) error {
	if affixes == " " {
		return nil
	}
	// The dash in "12,-" denotes a zero fraction, not a minus sign.
	affixes = strings.TrimSuffix(strings.TrimSuffix(affixes, ",-"), ".-")
	isParenthesized := strings.Contains(affixes, "(") && strings.HasSuffix(affixes, ")")
	n.negative = isParenthesized || strings.ContainsAny(affixes, "-−–")
	isDelimiter := func(r rune) bool { return strings.ContainsRune(" +-−–()", r) }
	for _, unit := range strings.FieldsFunc(affixes, isDelimiter) {
		if !IsUnit(unit) {
			return ErrNotANumber
		}
		n.unit = unit
	}
	return nil
}

// IsUnit reports whether word is a currency or a unit of count. A multiplier, such as k or 만, is not a unit.
func IsUnit(word string) bool {
	word = strings.ToLower(strings.TrimSuffix(word, "."))
	switch word {
	case "원", "円", "元", "won", `\`, "kr", "zł", "kč", "ft", "rs", "rp", "fr", "개", "ea", "pc", "pcs", "unit", "units":
		return true
	}
	// A currency symbol may have a prefix of up to two letters, as in US$ and R$.
	symbol := strings.TrimLeft(word, "abcdefghijklmnopqrstuvwxyz")
	if symbol != "" && len(word)-len(symbol) <= 2 {
		return strings.TrimFunc(symbol, func(r rune) bool { return unicode.Is(unicode.Sc, r) }) == ""
	}
	_, err := currency.ParseISO(word)
	return err == nil
}

// isZeroDecimalCurrency reports whether prices in unit have no fraction. Korean Windows shows \ as the won sign.
func isZeroDecimalCurrency(unit string) bool {
	switch strings.ToLower(unit) {
	case "원", "₩", `\`, "won", "krw", "円", "¥", "jpy", "₫", "vnd":
		return true
	}
	return false
}

// InferDecimalSeparator returns the decimal separator that n implies. isInteger means that n is a count of items.
// The result is ambiguous if n has one separator that could be of either type, as in 1,299.
func (n Numeral) InferDecimalSeparator(isInteger bool) (decimalSeparator Separator, ambiguous bool) {
	index := strings.LastIndexAny(n.digits, ".,")
	if index < 0 {
		return Unknown, false
	}
	separator := Separator(n.digits[index])
	before := n.digits[:index]
	after := n.digits[index+1:]
	switch {
	case strings.IndexByte(before, byte(separator)) >= 0:
		return separator.GetOpposite(), false
	case len(after) != 3 || len(before) > 3 || before == "" || before[0] == '0' || n.exponent != "":
		return separator, false
	case isZeroDecimalCurrency(n.unit),
		isInteger && after != "000",
		separator == Comma && (n.unit == "$" || n.unit == "£"):
		return separator.GetOpposite(), false
	}
	return Unknown, true
}

// FormatDecimal returns n as a plain decimal, with decimalSeparator before its fraction.
// It returns false if the digit groups are invalid for that separator.
func (n Numeral) FormatDecimal(decimalSeparator Separator) (string, bool) {
	text, fraction, _ := strings.Cut(n.digits, string(rune(decimalSeparator)))
	if !hasOnlyDigits(text) {
		groups := strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
		if len(groups) < 2 || len(groups[0]) > 3 || groups[0][0] == '0' || len(groups[len(groups)-1]) != 3 {
			return "", false
		}
		// Indian formats have groups of two digits, as in 1,29,900.
		hasInvalidLength := func(group string) bool { return len(group) != 3 && len(group) != 2 }
		if slices.ContainsFunc(groups[1:], hasInvalidLength) {
			return "", false
		}
		text = strings.Join(groups, "")
	}
	text = cmp.Or(strings.TrimLeft(text, "0"), "0")
	if fraction != "" {
		text += "." + fraction
	}
	if n.negative {
		text = "-" + text
	}
	if n.exponent == "" {
		return text, hasOnlyDigits(fraction)
	}
	value, err := decimal.NewFromString(text + n.exponent)
	return value.String(), err == nil
}

func hasOnlyDigits(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

// GetLastSeparator returns the last point or comma in n, or Unknown if there is none.
func (n Numeral) GetLastSeparator() Separator {
	if index := strings.LastIndexAny(n.digits, ".,"); index >= 0 {
		return Separator(n.digits[index])
	}
	return Unknown
}

// NormalizeDecimal converts one amount to a plain decimal, without other values from which to infer its format.
// Text that is already a plain decimal, such as 1.299, keeps its value.
func NormalizeDecimal(input string, isInteger bool) (string, error) {
	n, err := Parse(strings.TrimSpace(input))
	if err != nil {
		return "", newValueError(validation.CodeInvalidNumeral, input)
	}
	decimalSeparator, ambiguous := n.InferDecimalSeparator(isInteger)
	switch {
	case n.GetLastSeparator() == Unknown,
		n.unit == "" && n.GetLastSeparator() == Point && strings.Count(n.digits, ".") == 1:
		decimalSeparator = Point
	case ambiguous && isInteger:
		decimalSeparator = n.GetLastSeparator().GetOpposite()
	case ambiguous:
		return "", newValueError(validation.CodeAmbiguousNumeral, input)
	}
	value, ok := n.FormatDecimal(decimalSeparator)
	if !ok {
		return "", newValueError(validation.CodeInvalidNumeral, input)
	}
	return value, nil
}

func newValueError(code validation.Code, text string) error {
	return validation.New(code, validation.Args{"Value": fmt.Sprintf("%.40q", text)})
}
