package text

import (
	"strings"
	"unicode/utf8"
)

// maxCorrectedSyllables is the length of the longest word for which ListSyllableCorrections returns any.
const maxCorrectedSyllables = 16

// ListSyllableCorrections returns the words that differ from w by one jamo. From four tokens, it adds those that lack
// one syllable, or have two adjacent syllables swapped. It changes only Hangul. It omits a replaced syllable unless
// isPair accepts it with one of its neighbours.
func (w Word) ListSyllableCorrections(isPair func(left, right string) bool) []string {
	if len(w.Tokens) < 2 || len(w.Tokens) > maxCorrectedSyllables {
		return nil
	}
	var corrections []string
	for i, token := range w.Tokens {
		syllable, _ := utf8.DecodeRuneInString(token)
		if !isSyllable(syllable) {
			continue
		}
		before := strings.Join(w.Tokens[:i], "")
		after := strings.Join(w.Tokens[i+1:], "")
		for _, similar := range listSimilarSyllables(syllable) {
			replacement := string(similar)
			if (i == 0 && isPair(replacement, w.Tokens[1])) || (i > 0 && isPair(w.Tokens[i-1], replacement)) {
				corrections = append(corrections, before+replacement+after)
			}
		}
		if len(w.Tokens) < 4 {
			continue
		}
		corrections = append(corrections, before+after)
		if next, size := utf8.DecodeRuneInString(after); isSyllable(next) {
			corrections = append(corrections, before+after[:size]+token+after[size:])
		}
	}
	return corrections
}

// listSimilarSyllables returns the syllables that differ from syllable in the initial, the vowel or the final.
func listSimilarSyllables(syllable rune) []rune {
	var similar []rune
	index := int(syllable - firstSyllable)
	for _, jamo := range [...]struct{ count, stride int }{
		{count: len(initialKeystrokes), stride: vowelCount * finalCount},
		{count: vowelCount, stride: finalCount},
		{count: finalCount, stride: 1},
	} {
		current := index / jamo.stride % jamo.count
		for replacement := range jamo.count {
			if replacement != current {
				similar = append(similar, syllable+rune((replacement-current)*jamo.stride))
			}
		}
	}
	return similar
}

// MeasureEditDistance returns the number of insertions, deletions, substitutions and swaps of adjacent characters that
// change a into b (the optimal string alignment distance). Each must be at most as long as a token of a TokenList.
func MeasureEditDistance(a, b []rune) int {
	// Row i%3 holds the distances between a[:i] and each prefix of b.
	var rows [3][maxIndexedTokenBytes + 1]uint8
	for j := range len(b) + 1 {
		rows[0][j] = uint8(j)
	}
	for i := range a {
		previous := &rows[i%3]
		current := &rows[(i+1)%3]
		beforePrevious := &rows[(i+2)%3]
		current[0] = uint8(i + 1)
		for j := range b {
			substitution := previous[j]
			if a[i] != b[j] {
				substitution++
			}
			current[j+1] = min(substitution, previous[j+1]+1, current[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				current[j+1] = min(current[j+1], beforePrevious[j-1]+1)
			}
		}
	}
	return int(rows[len(a)%3][len(b)])
}
