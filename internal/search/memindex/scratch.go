package memindex

import (
	"math/bits"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// scratch holds the arrays of one query whose size depends on the number of documents, so that queries reuse them.
type scratch struct {
	// All elements of these three are zero between queries.
	scores       []int64
	coverages    []coverage
	freeRankSets []*rankSet

	docs, resultDocs []docNumber
	// These buffers hold postings during one lookup.
	decoded, intersection []posting
}

// reserveElements returns zeros if it has docCount elements, and otherwise a longer slice of zeros. The spare elements
// serve until the index has grown by an eighth.
func reserveElements[T any](zeros []T, docCount int) []T {
	if cap(zeros) < docCount {
		return make([]T, docCount, docCount+docCount/8)
	}
	return zeros[:docCount]
}

// acquireRankSet returns an empty set.
func (e *evaluation) acquireRankSet() *rankSet {
	set := &rankSet{}
	if last := len(e.freeRankSets) - 1; last >= 0 {
		set = e.freeRankSets[last]
		e.freeRankSets = e.freeRankSets[:last]
	}
	set.blocks = reserveElements(set.blocks, (len(e.ids)+63)/64)
	return set
}

func (e *evaluation) releaseRankSet(set *rankSet) {
	set.removeAll()
	e.freeRankSets = append(e.freeRankSets, set)
}

// newDocSet returns an empty set that has a bit for each document.
func (x *Index) newDocSet() *bitset.BitSet { return bitset.New(uint(len(x.ids))) }

// addDoc and hasDoc take a result of newDocSet. Unlike the methods of BitSet they never grow it, and are inlined.
func addDoc(set *bitset.BitSet, doc docNumber)      { set.Words()[doc/64] |= 1 << (doc % 64) }
func hasDoc(set *bitset.BitSet, doc docNumber) bool { return set.Words()[doc/64]&(1<<(doc%64)) != 0 }

// listDocs returns the members of set in ascending order. The result is valid until the next call.
func (e *evaluation) listDocs(set *bitset.BitSet) []docNumber {
	e.docs = appendDocs(e.docs[:0], set)
	return e.docs
}

func appendDocs(docs []docNumber, set *bitset.BitSet) []docNumber {
	docs = slices.Grow(docs, int(set.Count()))
	for i, word := range set.Words() {
		for ; word != 0; word &= word - 1 {
			docs = append(docs, docNumber(64*i+bits.TrailingZeros64(word)))
		}
	}
	return docs
}

// sameResultFlag marks a document of listResults that belongs to the same result as the previous one.
const sameResultFlag = 1 << 31

// listResults returns the documents of set, and the number of results that they form. If the query is grouped, the
// documents of each group are adjacent, and all but the first have sameResultFlag. The slice is valid until the next
// call.
func (e *evaluation) listResults(set *bitset.BitSet) (docs []docNumber, resultCount int) {
	if !e.query.IsGrouped {
		e.resultDocs = appendDocs(e.resultDocs[:0], set)
		return e.resultDocs, len(e.resultDocs)
	}
	docs = slices.Grow(e.resultDocs[:0], int(set.Count()))
	nextVariants := e.nextVariants
	unlisted := slices.Clone(set.Words())
	for i := range unlisted {
		for unlisted[i] != 0 {
			first := docNumber(64*i + bits.TrailingZeros64(unlisted[i]))
			unlisted[i] &= unlisted[i] - 1
			docs = append(docs, first)
			resultCount++
			for doc := nextVariants[first]; doc != first; doc = nextVariants[doc] {
				if bit := uint64(1) << (doc % 64); unlisted[doc/64]&bit != 0 {
					unlisted[doc/64] &^= bit
					docs = append(docs, doc|sameResultFlag)
				}
			}
		}
	}
	e.resultDocs = docs
	return docs, resultCount
}
