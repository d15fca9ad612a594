package memindex

import (
	"strings"
	"unicode/utf8"

	"aftersave/internal/search/text"
)

// These lengths are in characters.
const (
	minLastPrefixLength = 2
	minPrefixLength     = 3
	minSKUPartLength    = 3
	// A word that some product has as typed needs one character more to be corrected.
	minTypoLength     = 4
	minSyllableLength = 2
	minTwoTyposLength = 8
	// A compound has two parts of at least two tokens.
	minCompoundTokens = 4
)

// minFrequentDocCount is the number of products from which a completion is not rare.
const minFrequentDocCount = 3

func (m *matcher) matchSynonyms() {
	if len(m.synonyms) == 0 {
		return
	}
	words := m.search.Words
	for from := range words {
		var phrase strings.Builder
		for to := from + 1; to <= min(from+MaxSynonymWords, len(words)); to++ {
			phrase.WriteString(words[to-1].Text)
			for _, synonym := range m.synonyms.findSynonyms(phrase.String()) {
				m.findPhrase(synonym)
			}
			m.creditWords(from, to, synonymWeight)
		}
	}
}

// isExistingCode reports whether word i may be a model number, and some product has it as typed.
func (m *matcher) isExistingCode(i int) bool {
	return m.words[i].exactCount > 0 && strings.ContainsAny(m.search.Words[i].Text, "0123456789")
}

// matchPrefix credits the words in [from, to), whose concatenation is prefix, to the documents that complete it.
func (m *matcher) matchPrefix(prefix string, from, to int) {
	var rare []posting
	m.visitCompletions(prefix, func(postings []posting) {
		if m.hasVisibleDocs(postings, minFrequentDocCount) {
			m.found.addPostings(postings)
		} else {
			rare = append(rare, postings...)
		}
	})
	frequentCount := m.found.countMembers(m.visible)
	m.creditWords(from, to, prefixWeight)
	m.found.addPostings(rare)
	// The rare completions score as if all completions were one word.
	rareCount := m.found.countMembers(m.visible)
	m.creditWords(from, to, rarePrefixWeight*m.computeIDF(max(frequentCount, rareCount))/m.computeIDF(rareCount))
}

func (m *matcher) hasVisibleDocs(postings []posting, minCount int) bool {
	for _, p := range postings {
		if hasDoc(m.visible, p.getDoc()) {
			minCount--
		}
		if minCount == 0 {
			return true
		}
	}
	return false
}

// matchLastPrefix completes the last word, which the shopper may still be typing.
func (m *matcher) matchLastPrefix() {
	last := len(m.search.Words) - 1
	if last < 0 {
		return
	}
	word := m.search.Words[last]
	if utf8.RuneCountInString(word.Text) >= minLastPrefixLength && !m.isExistingCode(last) {
		m.matchPrefix(word.Text, last, last+1)
	}
	// A code can be split anywhere: "KT-2" is the start of "KT-204", even if some product has the word "2".
	first := last
	joined := word.Text
	for first > 0 && m.search.Words[first-1].ChunkIndex == word.ChunkIndex {
		first--
		joined = m.search.Words[first].Text + joined
	}
	if first == last {
		return
	}
	m.findWords(joined)
	isExisting := m.found.countMembers(m.visible) > 0
	m.found.removeAll()
	if !isExisting {
		m.matchPrefix(joined, first, last+1)
		m.found.addPostings(m.text.findSKUs(joined))
		m.creditWords(first, last+1, prefixWeight)
	}
}

// matchCorrections tries the corrections of each word, in descending order of weight.
func (m *matcher) matchCorrections() {
	for i, word := range m.search.Words {
		if word.IsUnspaced() {
			m.matchSyllableTypos(i)
			continue
		}
		if m.isExistingCode(i) {
			continue
		}
		length := utf8.RuneCountInString(word.Text)
		if length >= minPrefixLength && i < len(m.search.Words)-1 {
			m.matchPrefix(word.Text, i, i+1)
		}
		if length >= minSKUPartLength {
			m.found.addPostings(m.text.findSKUs(word.Text))
			m.creditWords(i, i+1, prefixWeight)
		}
		if !word.IsCode && text.MeasureToken(word.Text) == len(word.Text) {
			m.matchTypos(i)
			m.matchSplitWord(i)
		}
	}
}

// isLongEnough reports whether word i is long enough for a correction that requires minLength characters.
func (m *matcher) isLongEnough(i, minLength int) bool {
	return utf8.RuneCountInString(m.search.Words[i].Text) >= minLength+min(m.words[i].exactCount, 1)
}

func (m *matcher) matchTypos(i int) {
	if !m.isLongEnough(i, minTypoLength) {
		return
	}
	maxDistance := 1
	if m.isLongEnough(i, minTwoTyposLength) {
		maxDistance = 2
	}
	weight := float32(1)
	for _, ids := range m.text.findSimilarWords(m.search.Words[i].Text, maxDistance) {
		weight *= typoWeight
		for _, id := range ids {
			m.found.addList(&m.text.tokens, id)
		}
		m.creditWords(i, i+1, weight)
	}
}

// matchSplitWord finds "dish washer" for "dishwasher" in a description, whose words form no pairs.
func (m *matcher) matchSplitWord(i int) {
	if m.words[i].exactCount > 0 {
		return
	}
	word := m.search.Words[i].Text
	for length := minPrefixLength; length <= len(word)-minPrefixLength; length++ {
		_, hasStart := m.text.tokens.findTerm(word[:length])
		_, hasEnd := m.text.tokens.findTerm(word[length:])
		if hasStart && hasEnd {
			m.findPhrase([]string{word[:length], word[length:]})
		}
	}
	m.creditWords(i, i+1, typoWeight*typoWeight)
}

func (m *matcher) matchSyllableTypos(i int) {
	if m.isLongEnough(i, minSyllableLength) {
		m.findWords(m.search.Words[i].ListSyllableCorrections(m.text.hasPair)...)
		m.creditWords(i, i+1, typoWeight)
	}
}

// coverage records how much of a compound one document has. A search has fewer than 256 tokens.
type coverage struct {
	// tokenCount is the number of tokens in the pairs that it has, and end is the index after the last of them.
	tokenCount, end uint8
	rank            fieldRank
}

// matchCompound finds the parts of a word without spaces in any order. A document matches if each token of the word is
// in a pair that it has.
func (m *matcher) matchCompound(i int) {
	word := m.search.Words[i]
	if !word.IsUnspaced() || len(word.Tokens) < minCompoundTokens {
		return
	}
	m.coverages = reserveElements(m.coverages, len(m.ids))
	covered := m.newDocSet()
	for pairIndex, pair := range text.JoinAdjacentTokens(word.Tokens) {
		m.findWords(pair)
		m.found.visitMembers(m.visible, func(p posting) {
			c := &m.coverages[p.getDoc()]
			end := uint8(pairIndex + 2)
			c.tokenCount += min(end-c.end, 2)
			c.end = end
			c.rank = max(c.rank, p.getRank())
			addDoc(covered, p.getDoc())
		})
		m.found.removeAll()
	}
	var postings, wholeNames []posting
	for _, doc := range m.listDocs(covered) {
		coveredCount := int(m.coverages[doc].tokenCount)
		p := newPosting(doc, m.coverages[doc].rank)
		m.coverages[doc] = coverage{}
		switch {
		case coveredCount == len(word.Tokens) && m.nameHashes[doc] == m.search.NameHash:
			wholeNames = append(wholeNames, p)
		case coveredCount == len(word.Tokens):
			postings = append(postings, p)
		case 2*coveredCount >= len(word.Tokens) && !word.IsCode:
			addDoc(m.mostlyCovered, doc)
		}
	}
	// Neither the order of words nor the spaces between them keep a product's own name from being an exact match.
	m.found.addPostings(wholeNames)
	m.creditWords(i, i+1, exactWeight)
	m.found.addPostings(postings)
	m.creditWords(i, i+1, compoundWeight)
}
