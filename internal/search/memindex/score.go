package memindex

import (
	"math"

	"github.com/bits-and-blooms/bitset"
)

// A word scores its inverse document frequency, times the weight of the way in which it matched.
const (
	exactWeight    = 1
	synonymWeight  = 0.9
	prefixWeight   = 0.8
	compoundWeight = 0.8
	typoWeight     = 0.7
	// rarePrefixWeight applies to a completion that few products have, which is less likely to be the intended one.
	rarePrefixWeight = 0.4
)

// Fragments of the query add to the score of a document that is a result for another reason.
const (
	// pairWeight favours words that are adjacent as in the query, and codes that are similar.
	pairWeight = 0.5
	// tokenWeight applies to each letter or digit part of a word such as "kgn39".
	tokenWeight = 0.4
	// A part with longer postings, such as "1" or "cm", would take much time and add little to any score.
	maxTokenListBytes = 50_000
	// longerCodeWeight applies to a code that starts with the one in the query.
	longerCodeWeight = 0.8
)

const (
	// scoreScale converts a score to an integer. A word that a million products all have still scores above 0.
	scoreScale = 1 << 40

	keywordFieldWeight     = 0.6
	descriptionFieldWeight = 0.3
	// A name of halfScoreNameLength characters halves the score.
	halfScoreNameLength = 300
	// wholeNameFactor applies if the query is the product's name.
	wholeNameFactor = 4

	// PopularityScale is the increase in popularity when the interest in a product doubles.
	PopularityScale = 1e9
	// Each doubling above Query.BasePopularity adds doublingBonus to the factor of the score, up to maxDoublings times.
	doublingBonus = 0.02
	maxDoublings  = 15
)

// computeIDF returns the inverse document frequency, as in BM25, of a term that docCount visible documents have.
func (m *matcher) computeIDF(docCount int) float32 {
	return float32(math.Log(1 + (float64(m.visibleCount-docCount)+0.5)/(float64(docCount)+0.5)))
}

// scoreDocs sets the score of each of docs, from the words and from the fragments of the query. A second call,
// which must pass a subset of the first docs, does nothing.
func (m *matcher) scoreDocs(docs *bitset.BitSet) {
	if m.scored != nil {
		return
	}
	m.scores = reserveElements(m.scores, len(m.ids))
	m.scored = docs
	if docs.None() {
		return
	}
	for _, c := range m.credits {
		m.addScores(c)
	}
	for _, pair := range m.search.Pairs {
		m.findWords(pair)
		m.scoreFound(pairWeight)
	}
	for i, word := range m.search.Words {
		if len(word.Tokens) == 1 || word.IsUnspaced() {
			continue
		}
		for _, token := range word.Tokens {
			id, exists := m.text.tokens.findTerm(token)
			if exists && m.text.tokens.measureList(id) <= maxTokenListBytes {
				m.found.addList(&m.text.tokens, id)
				m.scoreFound(tokenWeight)
			}
		}
		if m.isExistingCode(i) {
			m.visitCompletions(word.Text, m.found.addPostings)
			m.scoreFound(longerCodeWeight)
		}
	}
}

// scoreFound adds to the scores of the documents in m.found, and empties it.
func (m *matcher) scoreFound(weight float32) {
	if docCount := m.found.countMembers(m.visible); docCount > 0 {
		m.addScores(credit{docs: m.found, score: weight * m.computeIDF(docCount)})
	}
	m.found.removeAll()
}

func (m *matcher) addScores(c credit) {
	scoresByRank := [...]int64{
		rankDescription: int64(c.score * descriptionFieldWeight * scoreScale),
		rankKeyword:     int64(c.score * keywordFieldWeight * scoreScale),
		rankName:        int64(c.score * scoreScale),
	}
	scores := m.scores
	c.docs.visitMembers(m.scored, func(p posting) { scores[p.getDoc()] += scoresByRank[p.getRank()] })
}

// adjustScores multiplies the scores of docs, a result of listResults, for the name and for the popularity.
func (m *matcher) adjustScores(docs []docNumber) {
	scores := m.scores
	nameHash := m.search.NameHash
	basePopularity := m.query.BasePopularity
	for _, flagged := range docs {
		doc := flagged &^ sameResultFlag
		factor := halfScoreNameLength / (halfScoreNameLength + float64(m.nameLengths[doc]))
		if m.nameHashes[doc] == nameHash {
			factor *= wholeNameFactor
		}
		if excess := m.popularities[doc] - basePopularity; excess > 0 {
			factor *= 1 + doublingBonus*min(float64(excess)/PopularityScale, maxDoublings)
		}
		scores[doc] = int64(factor * float64(scores[doc]))
	}
}
