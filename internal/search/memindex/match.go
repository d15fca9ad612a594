package memindex

import (
	"cmp"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"aftersave/internal/search/text"
)

const (
	// sufficientMatchCount is the number of matches from which a search is not widened by typos or partial matches.
	// It applies before the filters, so that every filter and facet of one query selects from the same matches.
	sufficientMatchCount = 10
	// minPartialRatio is the fraction of the best score that a partial match must reach.
	minPartialRatio = 0.3
	// Words that more than maxSignificantDocCount products have, up to minPartialRatio of the query's weight, do not
	// make a partial match by themselves. Scoring their products would take most of the time, and find few results.
	maxSignificantDocCount = 10_000
)

// wordState holds the visible documents that have matched one word so far.
type wordState struct {
	// exact is a subset of matched.
	exact, matched *bitset.BitSet
	// exactCount is the number of documents that have the word as typed, and not only joined to another.
	exactCount int
}

// matcher finds and scores the documents that match the words of a search. It works on sets of documents, and computes
// scores only for those that can be results.
type matcher struct {
	*evaluation
	search       *text.Search
	visible      *bitset.BitSet
	visibleCount int
	words        []wordState
	// found collects the results of lookups, until creditWords or scoreFound takes them.
	found   *rankSet
	credits []credit
	// mostlyCovered holds the documents that have most of a compound.
	mostlyCovered *bitset.BitSet
	// exactMatches is a subset of fullMatches, which have every word.
	exactMatches, fullMatches *bitset.BitSet
	// scored holds the documents that have a score, and is nil before scoreDocs.
	scored *bitset.BitSet
}

// credit is the score that the documents of docs earn, times the weight of the field.
type credit struct {
	docs  *rankSet
	score float32
}

func newMatcher(e *evaluation, visible *bitset.BitSet) *matcher {
	m := &matcher{
		evaluation:    e,
		search:        e.query.Search,
		visible:       visible,
		visibleCount:  int(visible.Count()),
		words:         make([]wordState, len(e.query.Search.Words)),
		found:         e.acquireRankSet(),
		mostlyCovered: e.newDocSet(),
	}
	for i := range m.words {
		m.words[i] = wordState{exact: e.newDocSet(), matched: e.newDocSet()}
	}
	return m
}

// releaseScratch restores the zero values that the next query expects.
func (m *matcher) releaseScratch() {
	if m.scored != nil {
		clear(m.scores)
	}
	m.releaseRankSet(m.found)
	for _, c := range m.credits {
		m.releaseRankSet(c.docs)
	}
}

// matchSearch returns the matching documents. It widens the search in stages, while it has few matches.
func (m *matcher) matchSearch() *bitset.BitSet {
	m.matchExactWords()
	if !m.query.IsExact {
		m.matchSynonyms()
		m.matchLastPrefix()
		for i := range m.words {
			m.matchCompound(i)
		}
	}
	m.selectFullMatches()
	isSufficient := func() bool { return m.query.IsExact || m.fullMatches.Count() >= sufficientMatchCount }
	if !isSufficient() {
		m.matchCorrections()
		m.selectFullMatches()
	}
	if !isSufficient() {
		return m.addPartialMatches()
	}
	return m.fullMatches.Clone()
}

func (m *matcher) matchExactWords() {
	// A word is credited once, so single words come before the runs that are written as one word.
	clauses := slices.SortedStableFunc(slices.Values(m.search.Clauses), func(a, b text.Clause) int {
		return (a.To - a.From) - (b.To - b.From)
	})
	for _, clause := range clauses {
		m.findWords(clause.Forms...)
		if clause.To == clause.From+1 {
			m.words[clause.From].exactCount = m.found.countMembers(m.visible)
		}
		m.creditWords(clause.From, clause.To, exactWeight)
	}
}

// creditWords records that the documents of m.found match the words in [from, to), and empties it. A weight of
// exactWeight marks them as typed. A document earns no score if it has already matched all of those words.
func (m *matcher) creditWords(from, to int, weight float32) {
	docCount := m.found.countMembers(m.visible)
	if docCount == 0 {
		m.found.removeAll()
		return
	}
	words := m.words[from:to]
	var anyCredited uint64
	for i, visible := range m.visible.Words() {
		members := m.found.getMembers(i)
		if members == 0 {
			continue
		}
		members &= visible
		var credited uint64
		for _, word := range words {
			credited |= members &^ word.matched.Words()[i]
			word.matched.Words()[i] |= members
			if weight == exactWeight {
				word.exact.Words()[i] |= members
			}
		}
		block := &m.found.blocks[i]
		block[rankDescription] &= credited
		block[rankKeyword] &= credited
		block[rankName] &= credited
		anyCredited |= credited
	}
	if anyCredited == 0 {
		m.found.isUsed = false
		return
	}
	var score float32
	for _, word := range words {
		// A rare variant of a frequent word must not outscore that word.
		score += weight * m.computeIDF(max(docCount, word.exactCount))
	}
	m.credits = append(m.credits, credit{docs: m.found, score: score})
	m.found = m.acquireRankSet()
}

func (m *matcher) selectFullMatches() {
	m.exactMatches = m.visible.Clone()
	m.fullMatches = m.visible.Clone()
	if len(m.words) == 0 {
		m.fullMatches.ClearAll()
	}
	for _, word := range m.words {
		m.exactMatches.InPlaceIntersection(word.exact)
		m.fullMatches.InPlaceIntersection(word.matched)
	}
}

// addPartialMatches returns the full matches, and the documents that have a significant word and a good score.
func (m *matcher) addPartialMatches() *bitset.BitSet {
	candidates := m.fullMatches.Union(m.mostlyCovered)
	for _, docs := range m.listSignificantWords() {
		candidates.InPlaceUnion(docs)
	}
	m.scoreDocs(candidates)
	docs := m.listDocs(candidates)
	var bestScore int64
	for _, doc := range docs {
		bestScore = max(bestScore, m.scores[doc])
	}
	matches := m.fullMatches.Clone()
	minScore := int64(minPartialRatio * float64(bestScore))
	for _, doc := range docs {
		if m.scores[doc] >= minScore {
			addDoc(matches, doc)
		}
	}
	return matches
}

// listSignificantWords returns the documents of each word but the most frequent; see maxSignificantDocCount.
// A code such as "KT-204" is one word here, because one part of it would find every other model of the series.
func (m *matcher) listSignificantWords() []*bitset.BitSet {
	var sets []*bitset.BitSet
	for i, word := range m.search.Words {
		if i > 0 && word.IsCode && word.ChunkIndex == m.search.Words[i-1].ChunkIndex {
			sets[len(sets)-1] = sets[len(sets)-1].Intersection(m.words[i].matched)
		} else {
			sets = append(sets, m.words[i].matched)
		}
	}
	sets = slices.DeleteFunc(sets, (*bitset.BitSet).None)
	weights := map[*bitset.BitSet]float32{}
	var totalWeight float32
	for _, set := range sets {
		weights[set] = m.computeIDF(int(set.Count()))
		totalWeight += weights[set]
	}
	slices.SortStableFunc(sets, func(a, b *bitset.BitSet) int { return cmp.Compare(weights[a], weights[b]) })
	omissible := minPartialRatio * totalWeight
	for len(sets) > 0 && weights[sets[0]] < omissible && sets[0].Count() > maxSignificantDocCount {
		omissible -= weights[sets[0]]
		sets = sets[1:]
	}
	return sets
}

// classifyMatch returns the Match of a result.
func (m *matcher) classifyMatch(doc docNumber) Match {
	if hasDoc(m.exactMatches, doc) {
		return MatchExact
	}
	if hasDoc(m.fullMatches, doc) {
		return MatchCorrected
	}
	return MatchPartial
}
