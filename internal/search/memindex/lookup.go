package memindex

import (
	"slices"

	"aftersave/internal/search/text"
)

// maxLookupSteps limits the token sequences that one lookup tries, of which a word such as "aaaaaaaa" can have
// exponentially many.
const maxLookupSteps = 256

// findWords adds to m.found the documents that contain one of words, as a token or as a sequence of tokens.
func (m *matcher) findWords(words ...string) {
	for _, word := range words {
		if id, exists := m.text.tokens.findTerm(word); exists {
			m.found.addList(&m.text.tokens, id)
		}
		m.splitWord(word, func(pairs []termID, last termID, rest string) {
			right, exists := m.text.tokens.findTerm(rest)
			if !exists {
				return
			}
			if pair, exists := m.text.findPair(last, right); exists {
				m.findSequence(append(pairs, pair))
			}
		})
	}
}

// visitCompletions calls visit with the postings of each token, or sequence of tokens, that prefix is the start of.
// They are valid only during the call.
func (m *matcher) visitCompletions(prefix string, visit func([]posting)) {
	if text.MeasureToken(prefix) == len(prefix) {
		for _, id := range m.text.findLongerTokens(prefix) {
			m.decoded = m.text.tokens.appendPostings(m.decoded[:0], id)
			visit(m.decoded)
		}
	}
	m.splitWord(prefix, func(pairs []termID, last termID, rest string) {
		// Without this condition "cart" would find "car tyre".
		isWordSplit := text.IsAlphabetic(rest) && text.IsAlphabetic(string(m.text.tokens.getTerm(last)))
		if !isWordSplit || len(rest) >= minPrefixLength {
			m.visitSequence(pairs, m.text.findLongerPairs(last, rest), visit)
		}
	})
}

func (m *matcher) findSequence(pairs []termID) {
	if len(pairs) == 1 {
		m.found.addList(&m.text.pairs, pairs[0])
	} else {
		m.found.addPostings(m.intersectPairs(pairs))
	}
}

// findPhrase adds to m.found the documents that contain every one of words, in any of its inflections and in any place.
func (m *matcher) findPhrase(words []string) {
	if len(words) == 1 {
		m.findWords(text.ListInflections(words[0])...)
		return
	}
	target := m.found
	m.found = m.acquireRankSet()
	var common []posting
	for i, word := range words {
		m.findWords(text.ListInflections(word)...)
		var postings []posting
		m.found.visitMembers(m.visible, func(p posting) { postings = append(postings, p) })
		m.found.removeAll()
		if i > 0 {
			postings = intersectPostings(postings, common)
		}
		common = postings
	}
	m.releaseRankSet(m.found)
	m.found = target
	m.found.addPostings(common)
}

// splitWord calls visit for each way to split word into one or more indexed tokens, of which every two adjacent
// ones are an indexed pair, and a rest that could be one token. It passes those pairs and the last of those tokens.
func (m *matcher) splitWord(word string, visit func(pairs []termID, last termID, rest string)) {
	stepCount := 0
	var extend func(pairs []termID, last termID, rest string)
	extend = func(pairs []termID, last termID, rest string) {
		isFirst := len(rest) == len(word)
		maxLength := text.MeasureToken(rest)
		if !isFirst && maxLength == len(rest) {
			visit(pairs, last, rest)
		}
		for length := min(maxLength, len(rest)-1); length > 0 && stepCount < maxLookupSteps; length-- {
			token, exists := m.text.tokens.findTerm(rest[:length])
			if !exists {
				continue
			}
			if isFirst {
				extend(nil, token, rest[length:])
			} else if pair, exists := m.text.findPair(last, token); exists {
				stepCount++
				extend(append(pairs, pair), token, rest[length:])
			}
		}
	}
	extend(nil, 0, word)
}

// visitSequence calls visit, for each of lastPairs, with the documents that have it and every one of pairs.
func (m *matcher) visitSequence(pairs, lastPairs []termID, visit func([]posting)) {
	if len(lastPairs) == 0 {
		return
	}
	var common []posting
	if len(pairs) > 0 {
		common = m.intersectPairs(pairs)
		if len(common) == 0 {
			return
		}
	}
	for _, pair := range lastPairs {
		m.decoded = m.text.pairs.appendPostings(m.decoded[:0], pair)
		if len(pairs) > 0 {
			m.decoded = intersectPostings(m.decoded, common)
		}
		visit(m.decoded)
	}
}

// intersectPairs returns the documents that have every one of pairs. The result is valid until the next call.
func (m *matcher) intersectPairs(pairs []termID) []posting {
	index := &m.text.pairs
	// Most sequences occur nowhere, which the shortest lists show soonest.
	pairs = slices.SortedFunc(slices.Values(pairs), func(a, b termID) int {
		return index.measureList(a) - index.measureList(b)
	})
	m.intersection = index.appendPostings(m.intersection[:0], pairs[0])
	for _, pair := range pairs[1:] {
		if len(m.intersection) == 0 {
			break
		}
		m.decoded = index.appendPostings(m.decoded[:0], pair)
		m.intersection = intersectPostings(m.intersection, m.decoded)
	}
	return m.intersection
}
