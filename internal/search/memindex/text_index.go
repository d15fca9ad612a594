package memindex

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"aftersave/internal/search/text"
)

// textIndex holds the postings of tokens, and of pairs of adjacent tokens. A query word matches a document that has it
// as a token, or that has each pair of a sequence of tokens whose concatenation is the word.
type textIndex struct {
	tokens invertedIndex
	// A term of pairs consists of the ids of two tokens.
	pairs invertedIndex

	// prefixesByFirstByte lists every token under its first byte.
	prefixesByFirstByte [256][]tokenPrefix
	// These caches speed up additions, most of which are of frequent terms.
	tokenCache, pairCache termCache
	occurrences           []occurrence
	// words lists the alphabetic tokens, into which a word can be corrected.
	words []wordSignature
	// The pairs that start with one token form a linked list. Each link is a pair's id plus 1, or 0 at the end.
	firstPairLinks []termID
	nextPairLinks  []termID

	// The SKU of document i is followed by a newline at skuText[skuEnds[i]].
	skuText []byte
	skuEnds []uint32
}

// tokenPrefix holds the result of packPrefix for a token.
type tokenPrefix struct {
	id     termID
	packed uint32
}

// wordSignature excludes most words from the computation of an edit distance.
type wordSignature struct {
	id termID
	// letterMask has one bit for each letter of the word. Letters outside ASCII share bits.
	letterMask  uint32
	letterCount int32
}

func newWordSignature(id termID, word string) wordSignature {
	signature := wordSignature{id: id}
	for _, r := range word {
		signature.letterMask |= 1 << (r % 32)
		signature.letterCount++
	}
	return signature
}

// packPrefix returns the first four bytes of token, padded with zeros.
func packPrefix(token string) uint32 {
	var prefix [4]byte
	copy(prefix[:], token)
	return binary.BigEndian.Uint32(prefix[:])
}

func buildPairTerm(left, right termID) (term [8]byte) {
	binary.LittleEndian.PutUint32(term[:], uint32(left))
	binary.LittleEndian.PutUint32(term[4:], uint32(right))
	return term
}

func (x *textIndex) findPair(left, right termID) (id termID, exists bool) {
	term := buildPairTerm(left, right)
	return x.pairs.findTerm(string(term[:]))
}

func (x *textIndex) hasPair(left, right string) bool {
	leftID, hasLeft := x.tokens.findTerm(left)
	rightID, hasRight := x.tokens.findTerm(right)
	if !hasLeft || !hasRight {
		return false
	}
	_, exists := x.findPair(leftID, rightID)
	return exists
}

func (x *textIndex) hasPrefix(token termID, prefix string) bool {
	term := x.tokens.getTerm(token)
	return len(term) > len(prefix) && string(term[:len(prefix)]) == prefix
}

// findLongerTokens returns the tokens that have prefix as a proper prefix.
func (x *textIndex) findLongerTokens(prefix string) []termID {
	var ids []termID
	expected := packPrefix(prefix)
	mask := packPrefix(strings.Repeat("\xff", min(len(prefix), 4)))
	for _, token := range x.prefixesByFirstByte[prefix[0]] {
		if token.packed&mask == expected && x.hasPrefix(token.id, prefix) {
			ids = append(ids, token.id)
		}
	}
	return ids
}

// findLongerPairs returns the pairs of left with a token that has prefix as a proper prefix.
func (x *textIndex) findLongerPairs(left termID, prefix string) []termID {
	var ids []termID
	for link := x.firstPairLinks[left]; link != 0; link = x.nextPairLinks[link-1] {
		right := termID(binary.LittleEndian.Uint32(x.pairs.getTerm(link - 1)[4:]))
		if x.hasPrefix(right, prefix) {
			ids = append(ids, link-1)
		}
	}
	return ids
}

// findSimilarWords returns, at index i, the alphabetic tokens whose edit distance from word is i+1.
func (x *textIndex) findSimilarWords(word string, maxDistance int) [][]termID {
	idsByDistance := make([][]termID, maxDistance)
	expected := newWordSignature(0, word)
	letters := []rune(word)
	var candidate []rune
	for _, signature := range x.words {
		missingCount := bits.OnesCount32(expected.letterMask &^ signature.letterMask)
		addedCount := bits.OnesCount32(signature.letterMask &^ expected.letterMask)
		lengthDifference := int(signature.letterCount - expected.letterCount)
		if max(missingCount, addedCount, lengthDifference, -lengthDifference) > maxDistance {
			continue
		}
		candidate = appendRunes(candidate[:0], x.tokens.getTerm(signature.id))
		if distance := text.MeasureEditDistance(letters, candidate); distance > 0 && distance <= maxDistance {
			idsByDistance[distance-1] = append(idsByDistance[distance-1], signature.id)
		}
	}
	return idsByDistance
}

func appendRunes(runes []rune, encoded []byte) []rune {
	for len(encoded) > 0 {
		r, size := utf8.DecodeRune(encoded)
		runes = append(runes, r)
		encoded = encoded[size:]
	}
	return runes
}

// findSKUs returns a posting for each document whose SKU contains part.
func (x *textIndex) findSKUs(part string) []posting {
	var postings []posting
	for offset := 0; ; {
		index := bytes.Index(x.skuText[offset:], []byte(part))
		if index < 0 {
			return postings
		}
		doc, _ := slices.BinarySearch(x.skuEnds, uint32(offset+index))
		postings = append(postings, newPosting(docNumber(doc), rankName))
		offset = int(x.skuEnds[doc])
	}
}
