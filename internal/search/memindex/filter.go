package memindex

import "github.com/bits-and-blooms/bitset"

// priceDimension identifies the price filter among the dimensions of labels.
const priceDimension = "price"

// Filter selects products. A nil or empty field selects all, but one of the two statuses must be included.
type Filter struct {
	IncludePublished, IncludeDrafts bool
	// A product must have one of the Labels of each dimension.
	Labels                []Label
	ExternalIDs, GroupIDs []string
	IsInStock             *bool
	// MinAmount and MaxAmount are inclusive. Either excludes the products without a price.
	MinAmount, MaxAmount *int64
}

// selection is the result of a Filter, with the parts from which a facet computes the result without its own filter.
type selection struct {
	selected *bitset.BitSet
	// base holds the candidates that pass the filters which have no facet.
	base            *bitset.BitSet
	setsByDimension map[string]*bitset.BitSet
}

// selectWithout returns the documents that pass every filter but that of ignoredDimension.
func (s selection) selectWithout(ignoredDimension string) *bitset.BitSet {
	selected := s.base.Clone()
	for dimension, set := range s.setsByDimension {
		if dimension != ignoredDimension {
			selected.InPlaceIntersection(set)
		}
	}
	return selected
}

func (e *evaluation) selectByStatus() *bitset.BitSet {
	selected := e.newDocSet()
	if e.query.Filter.IncludePublished {
		selected.InPlaceUnion(&e.published)
	}
	if e.query.Filter.IncludeDrafts {
		selected.InPlaceUnion(&e.drafts)
	}
	return selected
}

// applyFilter modifies candidates.
func (e *evaluation) applyFilter(candidates *bitset.BitSet) selection {
	filter := &e.query.Filter
	e.restrictToKeys(candidates, kindExternalID, filter.ExternalIDs)
	e.restrictToKeys(candidates, kindGroup, filter.GroupIDs)
	switch {
	case filter.IsInStock == nil:
	case *filter.IsInStock:
		candidates.InPlaceIntersection(&e.inStock)
	default:
		candidates.InPlaceDifference(&e.inStock)
	}
	s := selection{base: candidates, setsByDimension: map[string]*bitset.BitSet{}}
	for _, label := range filter.Labels {
		folded := label.Fold()
		dimension := folded.getDimension()
		if s.setsByDimension[dimension] == nil {
			s.setsByDimension[dimension] = e.newDocSet()
		}
		e.addLabelledDocs(s.setsByDimension[dimension], folded)
	}
	if filter.MinAmount != nil || filter.MaxAmount != nil {
		s.setsByDimension[priceDimension] = e.selectByPrice(candidates)
	}
	s.selected = s.selectWithout("")
	return s
}

// restrictToKeys removes the documents that have none of keys from set, unless keys is empty.
func (e *evaluation) restrictToKeys(set *bitset.BitSet, kind LabelKind, keys []string) {
	if len(keys) == 0 {
		return
	}
	allowed := e.newDocSet()
	for _, key := range keys {
		e.addLabelledDocs(allowed, NewLabel(kind, key))
	}
	set.InPlaceIntersection(allowed)
}

func (e *evaluation) addLabelledDocs(set *bitset.BitSet, folded Label) {
	id, exists := e.filters.findTerm(string(folded))
	if !exists {
		return
	}
	e.decoded = e.filters.appendPostings(e.decoded[:0], id)
	for _, p := range e.decoded {
		addDoc(set, p.getDoc())
	}
}

func (e *evaluation) selectByPrice(candidates *bitset.BitSet) *bitset.BitSet {
	minAmount := int64(0)
	maxAmount := int64(NoPrice - 1)
	if limit := e.query.Filter.MinAmount; limit != nil {
		minAmount = *limit
	}
	if limit := e.query.Filter.MaxAmount; limit != nil {
		maxAmount = *limit
	}
	selected := e.newDocSet()
	for _, doc := range e.listDocs(candidates) {
		if amount := e.amounts[doc]; minAmount <= amount && amount <= maxAmount {
			addDoc(selected, doc)
		}
	}
	return selected
}
