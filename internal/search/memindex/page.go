package memindex

import (
	"cmp"
	"iter"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// Sort is the order of the results that have the same Match.
type Sort string

// These are the values of Sort. Products without a price come last in both orders by price.
const (
	SortByRelevance       Sort = "relevance"
	SortByNewest          Sort = "newest"
	SortByPopularity      Sort = "popular"
	SortByPrice           Sort = "price"
	SortByPriceDescending Sort = "-price"
)

// Position is the sort key of a result. Results are in ascending order of its fields.
type Position struct {
	Match              Match
	Primary, Secondary int64
	ID                 int64
}

// rankedDoc is a document with its sort key, without the id. It is ordered by match, primary and then secondary.
type rankedDoc struct {
	primary, secondary int64
	doc                docNumber
	match              Match
}

// rankDoc negates the values that sort in descending order.
func (e *evaluation) rankDoc(doc docNumber) rankedDoc {
	ranked := rankedDoc{doc: doc}
	if e.matcher != nil {
		ranked.match = e.matcher.classifyMatch(doc)
	}
	switch {
	case e.sortOrder == orderByRelevance:
		ranked.primary = -e.scores[doc]
		ranked.secondary = -e.popularities[doc]
	case e.sortOrder == orderByNewest:
		ranked.primary = -e.createdAts[doc]
	case e.sortOrder == orderByPopularity:
		ranked.primary = -e.popularities[doc]
	case e.sortOrder == orderByPrice, e.amounts[doc] == NoPrice:
		ranked.primary = e.amounts[doc]
	default:
		ranked.primary = -e.amounts[doc]
	}
	return ranked
}

// sortOrder is a Sort as an integer, which is faster to compare for each document.
type sortOrder uint8

const (
	orderByNewest sortOrder = iota
	orderByRelevance
	orderByPopularity
	orderByPrice
	orderByPriceDescending
)

// getSortOrder returns orderByNewest for an unknown Sort, and for a list by relevance.
func (q *Query) getSortOrder() sortOrder {
	switch {
	case q.Sort == SortByRelevance && q.Search != nil:
		return orderByRelevance
	case q.Sort == SortByPopularity:
		return orderByPopularity
	case q.Sort == SortByPrice:
		return orderByPrice
	case q.Sort == SortByPriceDescending:
		return orderByPriceDescending
	}
	return orderByNewest
}

func compareKeys(a, b rankedDoc) int {
	if a.match != b.match {
		return int(a.match) - int(b.match)
	}
	if a.primary != b.primary {
		return cmp.Compare(a.primary, b.primary)
	}
	return cmp.Compare(a.secondary, b.secondary)
}

// compareIDs breaks ties: by ascending id in ascending order of price, and otherwise by descending id.
func (e *evaluation) compareIDs(a, b int64) int {
	if e.sortOrder == orderByPrice {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(b, a)
}

func (e *evaluation) compareDocs(a, b rankedDoc) int {
	if order := compareKeys(a, b); order != 0 {
		return order
	}
	return e.compareIDs(e.ids[a.doc], e.ids[b.doc])
}

// resolveCursor returns the key of Query.After. Every save changes the scores slightly, so in order of relevance it
// returns the current key of that product, if it is still selected.
func (e *evaluation) resolveCursor(selected *bitset.BitSet) rankedDoc {
	after := e.query.After
	doc, exists := e.docsByID[after.ID]
	if exists && e.sortOrder == orderByRelevance && selected.Test(uint(doc)) {
		return e.rankDoc(doc)
	}
	return rankedDoc{match: after.Match, primary: after.Primary, secondary: after.Secondary}
}

// buildPage takes the result of listResults for selected.
func (e *evaluation) buildPage(selected *bitset.BitSet, docs []docNumber) Result {
	if e.sortOrder == orderByRelevance {
		e.matcher.scoreDocs(selected)
		e.matcher.adjustScores(docs)
	}
	var result Result
	var cursor rankedDoc
	after := e.query.After
	if after != nil {
		cursor = e.resolveCursor(selected)
	}
	pageEnd := e.query.Offset + e.query.Limit
	// One further result shows whether there is a next page.
	top := topList[rankedDoc]{limit: pageEnd + 1, compare: e.compareDocs}
	for variants := range e.iterateContenders(docs, &top) {
		best := e.rankDoc(variants[0])
		for _, variant := range variants[1:] {
			if ranked := e.rankDoc(variant &^ sameResultFlag); e.compareDocs(ranked, best) < 0 {
				best = ranked
			}
		}
		if after == nil || cmp.Or(compareKeys(best, cursor), e.compareIDs(e.ids[best.doc], after.ID)) > 0 {
			top.addItem(best)
		}
	}
	sorted := top.sortItems()
	if len(sorted) > pageEnd {
		last := sorted[pageEnd-1]
		result.Next = &Position{
			Match: last.match, Primary: last.primary, Secondary: last.secondary, ID: e.ids[last.doc],
		}
	}
	result.Hits = e.buildHits(sorted[min(e.query.Offset, len(sorted)):min(pageEnd, len(sorted))], selected)
	return result
}

// getPrimaryColumn returns the values that, times sign, are at most the primary keys of rankDoc.
func (e *evaluation) getPrimaryColumn() (values []int64, sign int64) {
	switch e.sortOrder {
	case orderByRelevance:
		return e.scores, -1
	case orderByPopularity:
		return e.popularities, -1
	case orderByPrice:
		return e.amounts, 1
	case orderByPriceDescending:
		return e.amounts, -1
	default:
		return e.createdAts, -1
	}
}

// iterateContenders yields the documents of each result in docs, but skips most of the results that top would reject.
// It reads one column for those, which is several times faster than ranking them.
func (e *evaluation) iterateContenders(docs []docNumber, top *topList[rankedDoc]) iter.Seq[[]docNumber] {
	return func(yield func([]docNumber) bool) {
		// Documents are mostly in order of id. Starting at the end that wins ties fills top with the best at once.
		index := len(docs) - 1
		step := -1
		if e.sortOrder == orderByPrice {
			index = 0
			step = 1
		}
		for ; ; index += step {
			if top.isTruncated {
				index = e.skipWorseDocs(docs, index, step, top.items[top.limit-1])
			}
			if index < 0 || index >= len(docs) {
				return
			}
			first := index
			for docs[first]&sameResultFlag != 0 {
				first--
			}
			last := index
			for last+1 < len(docs) && docs[last+1]&sameResultFlag != 0 {
				last++
			}
			if !yield(docs[first : last+1]) {
				return
			}
			index = first
			if step > 0 {
				index = last
			}
		}
	}
}

// skipWorseDocs advances index by step, past the documents that certainly sort after bound.
func (e *evaluation) skipWorseDocs(docs []docNumber, index, step int, bound rankedDoc) int {
	values, sign := e.getPrimaryColumn()
	ids := e.ids
	boundID := ids[bound.doc]
	hasSecondaryKey := e.sortOrder == orderByRelevance
	for ; index >= 0 && index < len(docs); index += step {
		doc := docs[index] &^ sameResultFlag
		primary := sign * values[doc]
		if primary < bound.primary || (bound.match != MatchExact && e.matcher.classifyMatch(doc) < bound.match) {
			break
		}
		if primary > bound.primary {
			continue
		}
		if (hasSecondaryKey && -e.popularities[doc] < bound.secondary) || (ids[doc] < boundID) == (step > 0) {
			break
		}
	}
	return index
}

func (e *evaluation) buildHits(page []rankedDoc, selected *bitset.BitSet) []Hit {
	hits := make([]Hit, len(page))
	for i, ranked := range page {
		hits[i] = Hit{ID: e.ids[ranked.doc], Match: ranked.match}
		if e.query.IsGrouped {
			e.describeVariants(&hits[i], ranked.doc, selected)
		}
	}
	return hits
}

func (e *evaluation) describeVariants(hit *Hit, first docNumber, selected *bitset.BitSet) {
	for doc := first; doc != first || hit.VariantCount == 0; doc = e.nextVariants[doc] {
		if hasDoc(selected, doc) {
			hit.VariantCount++
			hit.PriceRange.addPrice(e.getPrice(doc))
		}
	}
}

// topList keeps the first limit of the items that it receives, in the order of compare.
type topList[T any] struct {
	limit   int
	compare func(a, b T) int
	items   []T
	// isTruncated is true once items[limit-1] is an upper bound of the result.
	isTruncated bool
}

func (l *topList[T]) addItem(item T) {
	if l.isTruncated && l.compare(item, l.items[l.limit-1]) >= 0 {
		return
	}
	l.items = append(l.items, item)
	if len(l.items) >= 2*l.limit {
		l.items = l.sortItems()
		l.isTruncated = true
	}
}

func (l *topList[T]) sortItems() []T {
	slices.SortFunc(l.items, l.compare)
	return l.items[:min(len(l.items), l.limit)]
}
