package text

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MatchType classifies how a name matches an Input. A lower value is a better match.
type MatchType uint8

// The match types are declared in the order in which suggestions are returned.
const (
	MatchExact MatchType = iota
	MatchNamePrefix
	MatchWordPrefix
	MatchInitials
	MatchOtherLayout
	MatchNone
)

// Input is the incomplete text of a search box, parsed for prefix matching.
type Input struct {
	Name
	// otherLayout holds the keystrokes as the other keyboard layout (Hangul or QWERTY) would interpret them.
	otherLayout [][]byte
	// isAbbreviated is true if a standalone consonant before the last character abbreviates a syllable.
	isAbbreviated bool
}

// ParseInput parses the text of a search box.
func ParseInput(text string) Input {
	input := Input{Name: ParseName(text)}
	if len(input.chars) == 0 {
		return input
	}
	completeChars := input.chars[:len(input.chars)-1]
	input.isAbbreviated = slices.ContainsFunc(completeChars, func(c char) bool { return c.isConsonant })
	unshifted := []byte(strings.Map(lowercaseASCII, string(input.keystrokes)))
	shifted := ParseName(strings.Map(mapShiftedKeyToHangul, normalizeText(text))).keystrokes
	if !input.chars[0].isHangul && !bytes.Equal(shifted, unshifted) {
		input.otherLayout = append(input.otherLayout, shifted)
	}
	// An uppercase letter may also come from Caps Lock or automatic capitalization, so match without Shift too.
	input.otherLayout = append(input.otherLayout, unshifted)
	return input
}

func lowercaseASCII(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToLower(r)
	}
	return r
}

// mapShiftedKeyToHangul converts r if it is one of the seven keys that type a different jamo with Shift.
func mapShiftedKeyToHangul(r rune) rune {
	if i := strings.IndexRune("QWERTOP", r); i >= 0 {
		return []rune("ㅃㅉㄸㄲㅆㅒㅖ")[i]
	}
	return r
}

// Range is the set of index keys that start with Prefix. MatchType is the best match that their names can have.
type Range struct {
	Prefix    string
	MatchType MatchType
}

// ListRanges returns the key ranges that can contain matching names, best match type first. A key that equals the
// prefix of the first range is a MatchExact.
func (in Input) ListRanges() []Range {
	if len(in.chars) == 0 {
		return nil
	}
	isHangul := in.chars[0].isHangul
	ranges := []Range{
		{Prefix: buildNameKey(isHangul, in.keystrokes), MatchType: MatchNamePrefix},
		{Prefix: buildWordKey(isHangul, in.keystrokes), MatchType: MatchWordPrefix},
	}
	if in.isAbbreviated {
		ranges = append(ranges, Range{Prefix: in.buildInitialsKey(in.chars), MatchType: MatchInitials})
	}
	for _, keystrokes := range in.otherLayout {
		ranges = append(ranges,
			Range{Prefix: buildNameKey(!isHangul, keystrokes), MatchType: MatchOtherLayout},
			Range{Prefix: buildWordKey(!isHangul, keystrokes), MatchType: MatchOtherLayout})
	}
	return ranges
}

// MatchName returns the best MatchType with which name matches the input, or MatchNone.
func (in Input) MatchName(name Name) MatchType {
	best := MatchNone
	if len(in.chars) == 0 {
		return best
	}
	for i, c := range name.chars {
		if !c.startsWord {
			continue
		}
		rest := name.keystrokes[c.start:]
		sameLayout := c.isHangul == in.chars[0].isHangul
		switch {
		case sameLayout && bytes.HasPrefix(rest, in.keystrokes):
			if i > 0 {
				return MatchWordPrefix
			}
			if len(rest) > len(in.keystrokes) {
				return MatchNamePrefix
			}
			return MatchExact
		case in.isAbbreviated && in.matchesAbbreviation(name, name.chars[i:]):
			best = MatchInitials
		case !sameLayout && in.matchesOtherLayout(rest):
			best = min(best, MatchOtherLayout)
		}
	}
	return best
}

func (in Input) matchesOtherLayout(nameKeystrokes []byte) bool {
	return slices.ContainsFunc(in.otherLayout, func(keystrokes []byte) bool {
		return bytes.HasPrefix(nameKeystrokes, keystrokes)
	})
}

// matchesAbbreviation reports whether chars, a suffix of name, start with the input. A standalone consonant matches
// any syllable with that initial. Only the last input character may be incomplete.
func (in Input) matchesAbbreviation(name Name, chars []char) bool {
	if len(chars) < len(in.chars) {
		return false
	}
	for i, input := range in.chars {
		actual := name.getKeystrokes(chars[i])
		expected := in.getKeystrokes(input)
		if i == len(in.chars)-1 {
			actual = name.keystrokes[chars[i].start:]
		} else if !input.isConsonant && len(actual) != len(expected) {
			return false
		}
		if input.isHangul != chars[i].isHangul || !bytes.HasPrefix(actual, expected) {
			return false
		}
	}
	return true
}
