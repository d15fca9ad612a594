package text

import (
	"iter"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// Each token of a TokenList starts with one byte that holds its length and pairedFlag.
const (
	// maxIndexedTokenBytes is the length at which a token is split into several, which form pairs.
	maxIndexedTokenBytes = 0x3f
	pairedFlag           = 0x40
	// maxUnitBytes is the length of the longest word that forms a pair with a preceding number in a description.
	maxUnitBytes = 3
)

// TokenList is an encoded sequence of tokens. It is stored, so a change to the tokens requires a new document format.
type TokenList string

// IterateTokens yields each token, and whether it forms a pair with the previous one. A query word matches a sequence
// of tokens only if they form pairs.
func (l TokenList) IterateTokens() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for len(l) > 0 {
			end := min(1+int(l[0]&maxIndexedTokenBytes), len(l))
			if end > 1 && !yield(string(l[1:end]), l[0]&pairedFlag != 0) {
				return
			}
			l = l[end:]
		}
	}
}

// tokenListBuilder appends to an encoded TokenList.
type tokenListBuilder []byte

func (b *tokenListBuilder) appendToken(text string, isPaired bool) {
	for len(text) > 0 {
		length := min(len(text), maxIndexedTokenBytes)
		for length < len(text) && !utf8.RuneStart(text[length]) {
			length--
		}
		header := byte(length)
		if isPaired {
			header |= pairedFlag
		}
		*b = append(append(*b, header), text[:length]...)
		text = text[length:]
		isPaired = true
	}
}

// appendField appends the tokens of field and of its other spellings. If isProse is true, most tokens that white
// space separates form no pair, because the distinct pairs of long texts would not fit in memory.
func (b *tokenListBuilder) appendField(field string, isProse bool) {
	for _, spelling := range append([]string{field}, listRespellings(field)...) {
		previous := classSeparator
		scanTokens(normalizeText(spelling), func(t token) {
			isUnit := previous == classDigit && len(t.text) <= maxUnitBytes
			isUnspacedScript := previous == classUnigram && t.class == classUnigram
			isPaired := !isProse || !t.isAfterSpace || isUnit || isUnspacedScript
			b.appendToken(string(t.text), isPaired && previous != classSeparator)
			previous = t.class
		})
	}
}

// IndexedText is the form in which an index stores Fields.
type IndexedText struct {
	Names, Keywords, Descriptions TokenList
	// SKU is lowercase, without spaces and punctuation.
	SKU string
	// NameHash equals Search.NameHash if the query is the product's name, with its words in any order.
	NameHash uint32
	// NameLength is the number of characters in the name.
	NameLength uint8
}

// BuildIndexedText tokenizes fields.
func BuildIndexedText(fields Fields) IndexedText {
	var names, keywords, descriptions tokenListBuilder
	for _, name := range fields.listNames() {
		names.appendField(name, false)
	}
	for _, keyword := range fields.Keywords {
		keywords.appendField(keyword, false)
	}
	for _, description := range fields.Descriptions {
		descriptions.appendField(extractVisibleText(description), true)
	}
	name := respellText(fields.Name)
	return IndexedText{
		Names:        TokenList(names),
		Keywords:     TokenList(keywords),
		Descriptions: TokenList(descriptions),
		SKU:          strings.Join(splitTokens(fields.SKU), ""),
		NameHash:     hashTokens(splitTokens(name)),
		NameLength:   uint8(min(utf8.RuneCountInString(name), math.MaxUint8)),
	}
}

func splitTokens(text string) []string {
	var tokens []string
	scanTokens(normalizeText(text), func(t token) { tokens = append(tokens, string(t.text)) })
	return tokens
}

// hashTokens returns a hash of the characters of tokens that does not depend on their order.
func hashTokens(tokens []string) uint32 {
	var sum uint32
	for character := range strings.SplitSeq(strings.Join(tokens, ""), "") {
		sum += uint32(xxh3.HashString(character))
	}
	return sum
}

// Intersect returns t without the tokens that other lacks.
func (t IndexedText) Intersect(other IndexedText) IndexedText {
	if t == other {
		return t
	}
	isShared := map[string]bool{}
	for token := range (other.Names + other.Keywords + other.Descriptions).IterateTokens() {
		isShared[token] = true
	}
	for _, list := range []*TokenList{&t.Names, &t.Keywords, &t.Descriptions} {
		var kept tokenListBuilder
		hasPrevious := false
		for token, isPaired := range list.IterateTokens() {
			if isShared[token] {
				kept.appendToken(token, isPaired && hasPrevious)
			}
			hasPrevious = isShared[token]
		}
		*list = TokenList(kept)
	}
	if t.SKU != other.SKU {
		t.SKU = ""
	}
	return t
}

// MeasureToken returns the length of the longest prefix of word that can be one token of a TokenList.
// The word must not be empty.
func MeasureToken(word string) int {
	first, length := utf8.DecodeRuneInString(word)
	class := classifyRune(first)
	if class == classUnigram {
		return length
	}
	for i, r := range word {
		if i+utf8.RuneLen(r) > maxIndexedTokenBytes || (classifyRune(r) != class && r != '.') {
			return max(i, length)
		}
	}
	return len(word)
}
