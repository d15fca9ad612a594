package memindex

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/search/text"
	"aftersave/internal/testenv"
)

func generateLabels() *rapid.Generator[[]Label] {
	labels := []Label{
		NewLabel(KindBrand, "Acme"), NewLabel(KindBrand, "Zeta"), NewLabel(KindTag, "sale"), NewLabel(KindTag, "new"),
		NewLabel(KindCategory, "Home"), NewOptionLabel("Size", "M"), NewOptionLabel("Size", "L"),
		NewOptionLabel("Colour", "Red"),
	}
	return rapid.SliceOfNDistinct(rapid.SampledFrom(labels), 0, 3, rapid.ID)
}

func generateDocument(t *rapid.T) Document {
	return Document{
		ID:          rapid.Int64Range(1, 25).Draw(t, "id"),
		Popularity:  rapid.Int64Range(0, 2).Draw(t, "popularity"),
		CreatedAt:   rapid.Int64Range(0, 3).Draw(t, "created"),
		Price:       Price{Amount: rapid.SampledFrom([]int64{0, 10, 20, NoPrice}).Draw(t, "price"), DecimalCount: 2},
		IsPublished: rapid.IntRange(0, 4).Draw(t, "status") < 4,
		IsInStock:   rapid.Bool().Draw(t, "stock"),
		GroupID:     rapid.SampledFrom([]string{"", "a", "b", "c"}).Draw(t, "group"),
		Labels:      generateLabels().Draw(t, "labels"),
		Text:        text.BuildIndexedText(text.Fields{Name: "Mug"}),
	}
}

func generateQuery(t *rapid.T) Query {
	sorts := []Sort{SortByNewest, SortByPopularity, SortByPrice, SortByPriceDescending}
	query := Query{
		Filter: Filter{
			IncludePublished: true,
			IncludeDrafts:    rapid.Bool().Draw(t, "drafts"),
			Labels:           generateLabels().Draw(t, "filter"),
			GroupIDs:         rapid.SampledFrom([][]string{nil, nil, {"a", "b"}}).Draw(t, "groups"),
			IsInStock:        rapid.SampledFrom([]*bool{nil, nil, new(true), new(false)}).Draw(t, "stock"),
			MinAmount:        rapid.SampledFrom([]*int64{nil, nil, new(int64(10))}).Draw(t, "min"),
		},
		Sort:      rapid.SampledFrom(sorts).Draw(t, "sort"),
		IsGrouped: rapid.Bool().Draw(t, "grouped"),
		Limit:     rapid.IntRange(1, 5).Draw(t, "limit"),
		Facets: FacetRequest{
			Kinds: []LabelKind{KindBrand, KindTag, KindCategory, KindOption}, IncludePrice: true, ValueLimit: 9,
		},
	}
	if rapid.Bool().Draw(t, "search") {
		query.Search = new(text.ParseSearch("mug"))
	}
	return query
}

// model evaluates a query without an index.
type model struct {
	documentsByID map[int64]Document
	query         Query
}

func (m model) passesFilter(d Document, ignoredDimension string) bool {
	filter := m.query.Filter
	passesByDimension := map[string]bool{}
	for _, label := range filter.Labels {
		dimension := label.getDimension()
		passesByDimension[dimension] = passesByDimension[dimension] || slices.Contains(d.Labels, label)
	}
	passesByDimension[priceDimension] = filter.MinAmount == nil ||
		d.Price.Amount >= *filter.MinAmount && d.Price.Amount != NoPrice
	delete(passesByDimension, ignoredDimension)
	return !slices.Contains(slices.Collect(maps.Values(passesByDimension)), false) &&
		(d.IsPublished || filter.IncludeDrafts) &&
		(filter.IsInStock == nil || *filter.IsInStock == d.IsInStock) &&
		(filter.GroupIDs == nil || slices.Contains(filter.GroupIDs, d.GroupID))
}

func (m model) getResultKey(d Document) string {
	if m.query.IsGrouped && d.GroupID != "" {
		return d.GroupID
	}
	return fmt.Sprint(d.ID)
}

func (m model) compareDocuments(a, b Document) int {
	switch m.query.Sort {
	case SortByPrice:
		return cmp.Or(cmp.Compare(a.Price.Amount, b.Price.Amount), cmp.Compare(a.ID, b.ID))
	case SortByPriceDescending:
		// The addition overflows for NoPrice, which therefore sorts last.
		return cmp.Or(cmp.Compare(b.Price.Amount+1, a.Price.Amount+1), cmp.Compare(b.ID, a.ID))
	case SortByPopularity:
		return cmp.Or(cmp.Compare(b.Popularity, a.Popularity), cmp.Compare(b.ID, a.ID))
	default:
		return cmp.Or(cmp.Compare(b.CreatedAt, a.CreatedAt), cmp.Compare(b.ID, a.ID))
	}
}

func (m model) listHits() []Hit {
	hits := []Hit{}
	indexesByKey := map[string]int{}
	for _, d := range slices.SortedFunc(maps.Values(m.documentsByID), m.compareDocuments) {
		if !m.passesFilter(d, "") {
			continue
		}
		key := m.getResultKey(d)
		if _, exists := indexesByKey[key]; !exists {
			indexesByKey[key] = len(hits)
			hits = append(hits, Hit{ID: d.ID})
		}
		if m.query.IsGrouped {
			hits[indexesByKey[key]].VariantCount++
			hits[indexesByKey[key]].PriceRange.addPrice(d.Price)
		}
	}
	return hits
}

func (m model) countFacets() (countsByLabel map[Label]int, priceRange PriceRange) {
	countsByLabel = map[Label]int{}
	isCounted := map[[2]string]bool{}
	for _, d := range m.documentsByID {
		if m.passesFilter(d, priceDimension) {
			priceRange.addPrice(d.Price)
		}
		for _, label := range d.Labels {
			key := [2]string{string(label), m.getResultKey(d)}
			if m.passesFilter(d, label.getDimension()) && !isCounted[key] {
				isCounted[key] = true
				countsByLabel[label]++
			}
		}
	}
	return countsByLabel, priceRange
}

func flattenFacets(facets Facets) map[Label]int {
	countsByLabel := map[Label]int{}
	for kind, values := range facets.ValuesByKind {
		for _, value := range values {
			countsByLabel[NewLabel(kind, value.Value)] = value.Count
		}
	}
	for name, values := range facets.ValuesByOption {
		for _, value := range values {
			countsByLabel[NewOptionLabel(name, value.Value)] = value.Count
		}
	}
	return countsByLabel
}

func TestPagesTotalsAndFacetsEqualThoseOfAModel(t *testing.T) {
	testenv.CheckProperty(t, 300, func(property *rapid.T) {
		index := New()
		expected := model{documentsByID: map[int64]Document{}, query: generateQuery(property)}
		for _, d := range rapid.SliceOfN(rapid.Custom(generateDocument), 10, 90).Draw(property, "documents") {
			index.PutDocuments([]Document{d})
			expected.documentsByID[d.ID] = d
		}
		deletedID := rapid.Int64Range(1, 25).Draw(property, "deleted")
		index.DeleteDocuments([]int64{deletedID})
		delete(expected.documentsByID, deletedID)

		expectedHits := expected.listHits()
		expectedCounts, expectedRange := expected.countFacets()
		hits := []Hit{}
		for query := expected.query; ; {
			result := findProducts(t, index, &query)
			require.Len(property, expectedHits, result.Total)
			require.Equal(property, expectedCounts, flattenFacets(result.Facets))
			require.Equal(property, expectedRange, result.Facets.PriceRange)
			byOffset := expected.query
			byOffset.Offset = len(hits)
			require.Equal(property, result, findProducts(t, index, &byOffset))
			hits = append(hits, result.Hits...)
			query.After = result.Next
			if result.Next == nil {
				break
			}
		}
		require.Equal(property, expectedHits, hits)
	})
}

func TestFacetsMergeSpellingsAndKeepTheMostFrequent(t *testing.T) {
	index := New()
	for id, brand := range []string{"ACME", "Acme", "Acme", "Zeta", "Zeta", "Rare"} {
		index.PutDocuments([]Document{{ID: int64(id), IsPublished: true, Labels: []Label{NewLabel(KindBrand, brand)}}})
	}
	result := findProducts(t, index, &Query{
		Filter: Filter{IncludePublished: true, Labels: []Label{NewLabel(KindBrand, "acme")}},
		Limit:  1,
		Facets: FacetRequest{Kinds: []LabelKind{KindBrand}, ValueLimit: 2},
	})
	require.Equal(t, 3, result.Total)
	require.Equal(t, []FacetValue{{"Acme", 3}, {"Zeta", 2}}, result.Facets.ValuesByKind[KindBrand])
}

func TestRelevanceCursorSurvivesAChangeOfScores(t *testing.T) {
	index := indexNames("Oak stool", "Oak side table", "Oak chest of drawers")
	query := newSearch("oak")
	query.Limit = 1
	query.After = findProducts(t, index.Index, query).Next
	index.PutDocuments([]Document{{ID: 3, IsPublished: true, Text: text.BuildIndexedText(text.Fields{Name: "Pine"})}})
	require.Equal(t, "Oak side table", index.describeHits(t, query))
}

func TestOnlyChangedTermsLeaveGarbage(t *testing.T) {
	index := New()
	for version := range minCompactedGarbage + 2 {
		index.PutDocuments([]Document{{ID: 1, Price: Price{Amount: int64(version)}, IsPublished: version%2 == 0}})
	}
	require.False(t, index.NeedsCompaction())
	for version := range minCompactedGarbage + 2 {
		index.PutDocuments([]Document{{ID: 1, ExternalID: fmt.Sprint(version)}})
	}
	require.True(t, index.NeedsCompaction())
}

func TestDocumentsRoundTripAndTruncatedOnesAreRejected(t *testing.T) {
	testenv.CheckProperty(t, 100, func(t *rapid.T) {
		expected := generateDocument(t)
		data := string(EncodeDocument(&expected))
		decoded, err := DecodeDocument(data)
		require.NoError(t, err)
		decoded.ID = expected.ID
		decoded.Popularity = expected.Popularity
		require.Equal(t, expected, decoded)
		_, err = DecodeDocument(data[:rapid.IntRange(0, len(data)-1).Draw(t, "length")])
		require.ErrorIs(t, err, ErrUnknownFormat)
	})
}
