package memindex

import (
	"context"

	"aftersave/internal/search/text"
)

// Match says how closely a product matches the words of a search. Results are in ascending order of it.
type Match uint8

// These are the values of Match.
const (
	// MatchExact means that the product has every word as typed.
	MatchExact Match = iota
	// MatchCorrected means that it has every word, but some only as a prefix, a synonym or with a typo.
	MatchCorrected
	// MatchPartial means that it lacks some of the words.
	MatchPartial
)

func (m Match) String() string { return [...]string{"exact", "corrected", "partial"}[m] }

// Query selects one page of products.
type Query struct {
	// Search is nil for a list.
	Search *text.Search
	// IsExact restricts a search to MatchExact.
	IsExact bool
	Filter  Filter
	Sort    Sort
	// IsGrouped makes each group one result, which counts once in the total and in facets.
	IsGrouped bool
	// After is the Next of the previous page, or nil. Offset skips further results.
	After         *Position
	Offset, Limit int
	Facets        FacetRequest
	// BasePopularity is the popularity above which a product's relevance is increased.
	BasePopularity int64
}

// Result is the answer to a Query.
type Result struct {
	Hits []Hit
	// Total is the number of results on all pages.
	Total int
	// Next is nil on the last page.
	Next   *Position
	Facets Facets
}

// Hit is one result.
type Hit struct {
	ID    int64
	Match Match
	// VariantCount and PriceRange describe the matching products of the group. They are set only if Query.IsGrouped is.
	VariantCount int
	PriceRange   PriceRange
}

// evaluation is the state of one query.
type evaluation struct {
	*Index
	*scratch
	query     *Query
	sortOrder sortOrder
	// matcher is nil for a list.
	matcher *matcher
}

// FindProducts evaluates query. It fails only if ctx ends while it waits for other queries.
func (x *Index) FindProducts(ctx context.Context, query *Query) (Result, error) {
	select {
	case x.querySlots <- struct{}{}:
		defer func() { <-x.querySlots }()
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	x.mutex.RLock()
	defer x.mutex.RUnlock()
	e := evaluation{Index: x, scratch: x.scratchPool.Get().(*scratch), query: query, sortOrder: query.getSortOrder()}
	result := e.evaluateQuery()
	x.scratchPool.Put(e.scratch)
	return result, nil
}

func (e *evaluation) evaluateQuery() Result {
	// 1. Select by status. No later step reads another document, so drafts cannot affect a public result.
	candidates := e.selectByStatus()
	// 2. Keep the documents that match the words, and score them.
	if e.query.Search != nil {
		e.matcher = newMatcher(e, candidates)
		defer e.matcher.releaseScratch()
		candidates = e.matcher.matchSearch()
	}
	// 3. Apply the filters.
	selection := e.applyFilter(candidates)
	// 4. Sort the first results, and count the facets.
	docs, resultCount := e.listResults(selection.selected)
	result := e.buildPage(selection.selected, docs)
	result.Total = resultCount
	result.Facets = e.countFacets(selection, docs)
	return result
}
