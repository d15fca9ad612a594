package text

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// Name is a product name as a sequence of keystrokes, without spaces and punctuation. In this form an incomplete
// Hangul syllable is an ordinary byte prefix.
type Name struct {
	keystrokes []byte
	chars      []char
}

// char is one letter, digit or syllable of a Name.
type char struct {
	// start and end are offsets in Name.keystrokes.
	start, end int32
	isHangul   bool
	// isConsonant is true for a standalone consonant, which may abbreviate a syllable.
	isConsonant bool
	startsWord  bool
}

// ParseName converts name to keystrokes, and records its word boundaries.
func ParseName(name string) Name {
	name = normalizeText(name)
	n := Name{keystrokes: make([]byte, 0, len(name)), chars: make([]char, 0, utf8.RuneCountInString(name))}
	last := classSeparator
	for i, r := range name {
		current := classifyRune(r)
		if current == classSeparator {
			if !isDecimalPoint(name, i) && (!isApostrophe(r) || !isClitic(name[i+1:])) {
				last = classSeparator
			}
			continue
		}
		startsWord := last == classSeparator || current != last && (current == classUnigram || last == classUnigram)
		last = current
		if consonantKeystrokes := getConsonantKeystrokes(r); consonantKeystrokes != "" {
			for _, key := range []byte(consonantKeystrokes) {
				n.appendChar(append(n.keystrokes, key), char{isHangul: true, isConsonant: true, startsWord: startsWord})
				startsWord = false
			}
		} else if isHangul(r) {
			n.appendChar(appendHangulKeystrokes(n.keystrokes, r), char{isHangul: true, startsWord: startsWord})
		} else {
			n.appendChar(utf8.AppendRune(n.keystrokes, unicode.ToLower(r)), char{startsWord: startsWord})
		}
	}
	return n
}

// appendChar sets n.keystrokes to keystrokes, and records c as the character that the added bytes type. It does
// nothing if no bytes were added.
func (n *Name) appendChar(keystrokes []byte, c char) {
	if len(keystrokes) <= len(n.keystrokes) {
		return
	}
	c.start = int32(len(n.keystrokes))
	c.end = int32(len(keystrokes))
	c.startsWord = c.startsWord || len(n.chars) == 0
	n.keystrokes = keystrokes
	n.chars = append(n.chars, c)
}

func (n Name) getKeystrokes(c char) []byte { return n.keystrokes[c.start:c.end] }

// The first byte of an index key is its type, so that each MatchType corresponds to one key range.
const (
	keyTypeLatinName  = 'N'
	keyTypeHangulName = 'n'
	keyTypeLatinWord  = 'W'
	keyTypeHangulWord = 'w'
	keyTypeInitials   = 'i'
)

// Index keys are truncated to these lengths. Input.MatchName checks the remainder of a longer input.
const (
	// MaxKeyBytes is the length of the longest key.
	MaxKeyBytes     = 96
	maxWordKeyBytes = 24
)

func buildNameKey(isHangul bool, keystrokes []byte) string {
	if isHangul {
		return buildTruncatedKey(keyTypeHangulName, keystrokes, MaxKeyBytes)
	}
	return buildTruncatedKey(keyTypeLatinName, keystrokes, MaxKeyBytes)
}

func buildWordKey(isHangul bool, keystrokes []byte) string {
	if isHangul {
		return buildTruncatedKey(keyTypeHangulWord, keystrokes, maxWordKeyBytes)
	}
	return buildTruncatedKey(keyTypeLatinWord, keystrokes, maxWordKeyBytes)
}

func buildTruncatedKey(kind rune, keystrokes []byte, limit int) string {
	return string(kind) + string(keystrokes[:min(len(keystrokes), limit-1)])
}

// buildInitialsKey returns the index key of chars, with only the first keystroke of each Hangul syllable.
func (n Name) buildInitialsKey(chars []char) string {
	keystrokes := make([]byte, 0, maxWordKeyBytes)
	for _, c := range chars[:min(len(chars), maxWordKeyBytes)] {
		if c.isHangul {
			keystrokes = append(keystrokes, n.keystrokes[c.start])
		} else {
			keystrokes = append(keystrokes, n.getKeystrokes(c)...)
		}
	}
	return buildTruncatedKey(keyTypeInitials, keystrokes, maxWordKeyBytes)
}

// BuildIndexKeys returns the sorted, distinct keys of the name in the prefix index. No key contains a byte below '0'
// or the byte 0xff.
func (n Name) BuildIndexKeys() []string {
	lastHangul := -1
	for i, c := range n.chars {
		if c.isHangul {
			lastHangul = i
		}
	}
	var indexKeys []string
	for i, c := range n.chars {
		switch {
		case !c.startsWord:
			continue
		case i == 0:
			indexKeys = append(indexKeys, buildNameKey(c.isHangul, n.keystrokes))
		default:
			indexKeys = append(indexKeys, buildWordKey(c.isHangul, n.keystrokes[c.start:]))
		}
		if i <= lastHangul && i+1 < len(n.chars) {
			indexKeys = append(indexKeys, n.buildInitialsKey(n.chars[i:]))
		}
	}
	slices.Sort(indexKeys)
	return slices.Compact(indexKeys)
}
