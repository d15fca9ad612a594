package memindex

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
)

// MaxOptionFacets is the number of option names that have a facet. Those with the highest counts are kept.
const MaxOptionFacets = 50

// FacetRequest selects the facets of a Query.
type FacetRequest struct {
	Kinds        []LabelKind
	IncludePrice bool
	// ValueLimit is the number of values of each facet. Those with the highest counts are kept.
	ValueLimit int
}

// FacetValue is the number of results that have a value, or would have if its dimension were not filtered.
type FacetValue struct {
	Value string `json:"value"`
	Count int    `json:"count"`
}

// Facets holds values by descending count.
type Facets struct {
	// ValuesByKind omits KindOption.
	ValuesByKind   map[LabelKind][]FacetValue
	ValuesByOption map[string][]FacetValue
	PriceRange     PriceRange
}

// PriceRange holds the lowest and the highest of some prices. Min and Max are valid only if IsSet is true.
type PriceRange struct {
	Min, Max Price
	IsSet    bool
}

func (r *PriceRange) addPrice(price Price) {
	switch {
	case price.Amount == NoPrice:
	case !r.IsSet:
		*r = PriceRange{Min: price, Max: price, IsSet: true}
	case price.Amount < r.Min.Amount:
		r.Min = price
	case price.Amount > r.Max.Amount:
		r.Max = price
	}
}

// labelCount is the number of results with any spelling of a label, of which labelID is the most frequent.
type labelCount struct {
	labelID              termID
	count, spellingCount uint32
}

// countFacets takes the result of listResults for s.selected.
func (e *evaluation) countFacets(s selection, selectedDocs []docNumber) Facets {
	request := &e.query.Facets
	facets := Facets{ValuesByKind: map[LabelKind][]FacetValue{}, ValuesByOption: map[string][]FacetValue{}}
	if request.IncludePrice {
		for _, doc := range e.listDocs(s.selectWithout(priceDimension)) {
			facets.PriceRange.addPrice(e.getPrice(doc))
		}
	}
	isRequested := func(dimension string) bool {
		return dimension != priceDimension && slices.Contains(request.Kinds, Label(dimension).getKind())
	}
	if len(request.Kinds) > 0 {
		e.addFacets(&facets, selectedDocs, func(dimension string) bool {
			return s.setsByDimension[dimension] == nil && isRequested(dimension)
		})
	}
	for filtered := range s.setsByDimension {
		if isRequested(filtered) {
			isFiltered := func(dimension string) bool { return dimension == filtered }
			docs, _ := e.listResults(s.selectWithout(filtered))
			e.addFacets(&facets, docs, isFiltered)
		}
	}
	limitOptionFacets(facets.ValuesByOption)
	return facets
}

// addFacets counts the results of docs, for each folded dimension that isIncluded accepts.
func (e *evaluation) addFacets(facets *Facets, docs []docNumber, isIncluded func(dimension string) bool) {
	listsByDimension := map[string]*topList[labelCount]{}
	for foldedID, counted := range e.mergeSpellings(e.countLabels(docs)) {
		dimension, _, _ := bytes.Cut(e.filters.getTerm(foldedID), []byte(labelSeparator))
		list, isKnown := listsByDimension[string(dimension)]
		if !isKnown {
			if isIncluded(string(dimension)) {
				list = &topList[labelCount]{limit: e.query.Facets.ValueLimit, compare: e.compareLabelCounts}
			}
			listsByDimension[string(dimension)] = list
		}
		if list != nil {
			list.addItem(counted)
		}
	}
	for _, list := range listsByDimension {
		if list != nil {
			e.addFacet(facets, list.sortItems())
		}
	}
}

func (e *evaluation) addFacet(facets *Facets, sorted []labelCount) {
	values := make([]FacetValue, len(sorted))
	for i, counted := range sorted {
		values[i] = FacetValue{Value: Label(e.labels.getTerm(counted.labelID)).getValue(), Count: int(counted.count)}
	}
	first := Label(e.labels.getTerm(sorted[0].labelID))
	if first.getKind() == KindOption {
		facets.ValuesByOption[first.getDimension()[1:]] = values
	} else {
		facets.ValuesByKind[first.getKind()] = values
	}
}

// labelCounter counts the results that have one label. lastResult keeps a group from counting twice.
type labelCounter struct{ count, lastResult uint32 }

// countLabels returns a counter for each term of Index.labels.
func (e *evaluation) countLabels(docs []docNumber) []labelCounter {
	counters := make([]labelCounter, e.labels.countTerms())
	labelIDs := e.docLabelIDs
	offsets := e.docLabelOffsets
	var resultNumber uint32
	for _, flagged := range docs {
		resultNumber += 1 - flagged/sameResultFlag
		doc := flagged &^ sameResultFlag
		for _, id := range labelIDs[offsets[doc]:offsets[doc+1]] {
			// Whether a variant repeats a label is unpredictable, so the count is computed without a branch.
			counter := &counters[id]
			counter.count += min(resultNumber-counter.lastResult, 1)
			counter.lastResult = resultNumber
		}
	}
	return counters
}

// mergeSpellings returns the positive counts by the id of the folded label.
func (e *evaluation) mergeSpellings(counters []labelCounter) map[termID]labelCount {
	countsByFoldedID := map[termID]labelCount{}
	for id, counter := range counters {
		if counter.count == 0 {
			continue
		}
		merged := countsByFoldedID[e.foldedLabelIDs[id]]
		spelling := labelCount{labelID: termID(id), count: counter.count}
		if e.compareLabelCounts(spelling, labelCount{labelID: merged.labelID, count: merged.spellingCount}) < 0 {
			merged.labelID = spelling.labelID
			merged.spellingCount = spelling.count
		}
		merged.count += counter.count
		countsByFoldedID[e.foldedLabelIDs[id]] = merged
	}
	return countsByFoldedID
}

// compareLabelCounts orders by descending count, and then by label.
func (e *evaluation) compareLabelCounts(a, b labelCount) int {
	if a.count != b.count {
		return cmp.Compare(b.count, a.count)
	}
	return bytes.Compare(e.labels.getTerm(a.labelID), e.labels.getTerm(b.labelID))
}

func limitOptionFacets(valuesByOption map[string][]FacetValue) {
	names := slices.SortedFunc(maps.Keys(valuesByOption), func(a, b string) int {
		return cmp.Or(cmp.Compare(valuesByOption[b][0].Count, valuesByOption[a][0].Count), strings.Compare(a, b))
	})
	for _, name := range names[min(len(names), MaxOptionFacets):] {
		delete(valuesByOption, name)
	}
}
