package memindex

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/search/text"
	"aftersave/internal/testenv"
)

func newSearch(query string) *Query {
	return &Query{
		Search: new(text.ParseSearch(query)),
		Filter: Filter{IncludePublished: true},
		Sort:   SortByRelevance,
		Limit:  10,
	}
}

func findProducts(t testing.TB, index *Index, query *Query) Result {
	result, err := index.FindProducts(t.Context(), query)
	require.NoError(t, err)
	return result
}

// namedIndex holds published products, whose ids are their indexes in products.
type namedIndex struct {
	*Index
	products []text.Fields
}

func indexFields(products ...text.Fields) namedIndex {
	index := New()
	for id, fields := range products {
		index.PutDocuments([]Document{{ID: int64(id), IsPublished: true, Text: text.BuildIndexedText(fields)}})
	}
	return namedIndex{Index: index, products: products}
}

func indexNames(names ...string) namedIndex {
	products := make([]text.Fields, len(names))
	for i, name := range names {
		products[i].Name = name
	}
	return indexFields(products...)
}

// describeHits returns the names of the results, with "~" before a corrected match and "?" before a partial one.
func (x namedIndex) describeHits(t *testing.T, query *Query) string {
	var names []string
	for _, hit := range findProducts(t, x.Index, query).Hits {
		names = append(names, []string{"", "~", "?"}[hit.Match]+x.products[hit.ID].Name)
	}
	return strings.Join(names, " | ")
}

func (x namedIndex) assertHits(t *testing.T, expectedByQuery map[string]string) {
	t.Helper()
	for query, expected := range expectedByQuery {
		assert.Equal(t, expected, x.describeHits(t, newSearch(query)), query)
	}
}

func TestPrefixesAndTyposAreCorrectedMatches(t *testing.T) {
	index := indexNames("Apple iPhone", "Refrigerator", "Angle grinder", "Angel figure", "칠성사이다 제로", "Cat", "Cap")
	index.assertHits(t, map[string]string{
		"iphon":         "~Apple iPhone",
		"ipone":         "~Apple iPhone",
		"jphone aple":   "~Apple iPhone",
		"app iphone":    "~Apple iPhone",
		"refridgerater": "~Refrigerator",
		"angel":         "Angel figure | ~Angle grinder",
		"red iphone":    "?Apple iPhone",
		"cat":           "Cat",
		"칠성사이도":         "~칠성사이다 제로",
		"칠성이사다":         "~칠성사이다 제로",
		"제로칠성사이다":       "칠성사이다 제로",
		"제로사이다":         "~칠성사이다 제로",
		"맛있는 사이다":       "?칠성사이다 제로",
		"맛있는칠성사이다":      "?칠성사이다 제로",
		"zzzzz":         "",
		"*":             "",
	})
	exact := newSearch("iphon")
	exact.IsExact = true
	assert.Empty(t, index.describeHits(t, exact))
}

func TestModelNumbersAreNotCorrectedIntoOthers(t *testing.T) {
	indexNames("Oven HBA5570", "Oven HBA5571", "Oven HBA55700", "Kettle WXYZ-204", "Kettle WXYZ-205", "Lamp 2").
		assertHits(t, map[string]string{
			"hba5570":      "Oven HBA5570",
			"hba 5570":     "Oven HBA5570",
			"hba5579":      "",
			"hba557":       "~Oven HBA5571 | ~Oven HBA5570 | ~Oven HBA55700",
			"wxyz-204":     "Kettle WXYZ-204",
			"wxyz-206":     "",
			"wxya-204":     "",
			"wxyz-2":       "~Kettle WXYZ-205 | ~Kettle WXYZ-204",
			"oven hba5579": "?Oven HBA5571 | ?Oven HBA5570 | ?Oven HBA55700",
		})
}

func TestAnyPartOfASKUFindsIt(t *testing.T) {
	indexFields(text.Fields{Name: "Cup", SKU: "MUGBLUE350"}, text.Fields{Name: "Bolt", SKU: "AB-994521-X"}).
		assertHits(t, map[string]string{
			"MUGBL": "~Cup", "blue35": "~Cup", "mugblue350": "Cup", "4521": "~Bolt", "ab-99": "~Bolt", "521-x": "~Bolt",
		})
}

func TestSymbolsAndUmlautsMatchAsTyped(t *testing.T) {
	index := indexNames("Desk 140 × 70", "Flasche 1.5 L", "Fass 15 L", "Krug 0,75 l", "Kühlbox", "Phone Z24+",
		"Phone Z24", "Salt & Pepper Mill", "C++ Handbook", "Vitamin C", "C# Primer")
	for query, expected := range map[string]string{
		"140x70": "Desk 140 × 70", "140 x 70": "Desk 140 × 70", "140*70": "Desk 140 × 70",
		"1,5 l": "Flasche 1.5 L", "1.5l": "Flasche 1.5 L", "0.75 l": "Krug 0,75 l", "0,75l": "Krug 0,75 l",
		"kuehlbox": "Kühlbox", "kuhlbox": "Kühlbox", "KÜHLBOX": "Kühlbox",
		"Phone Z24+": "Phone Z24+", "z24 plus": "Phone Z24+", "Phone Z24": "Phone Z24", "z24": "Phone Z24",
		"salt and pepper": "Salt & Pepper Mill", "C++": "C++ Handbook", "c#": "C# Primer",
	} {
		first, _, _ := strings.Cut(index.describeHits(t, newSearch(query)), " | ")
		assert.Equal(t, expected, first, query)
	}
}

func TestSynonymsFindEachOther(t *testing.T) {
	index := indexNames("Small fridge", "Refrigerators", "김치 냉장고", "Cell phone case", "Handy")
	index.SetSynonyms([][]string{{"fridge", "refrigerator", "냉장고"}, {"cell phone", "handy"}})
	index.assertHits(t, map[string]string{
		"fridges":    "Small fridge | ~김치 냉장고 | ~Refrigerators",
		"small 냉장고":  "~Small fridge | ?김치 냉장고",
		"handy case": "~Cell phone case | ?Handy",
		"cell phone": "Cell phone case | ~Handy",
	})
	index.SetSynonyms(nil)
	index.assertHits(t, map[string]string{"fridge": "Small fridge"})
}

func TestNamesOutrankKeywordsAndDescriptions(t *testing.T) {
	indexFields(
		text.Fields{Name: "Wool scarf"},
		text.Fields{Name: "Wool scarf with a fringe"},
		text.Fields{Name: "Tartan scarf", Keywords: []string{"wool"}},
		text.Fields{Name: "Blanket", Descriptions: []string{"<p>Like a <b>wool</b> scarf. Dish washer safe</p>"}},
	).assertHits(t, map[string]string{
		"wool scarf": "Wool scarf | Wool scarf with a fringe | Tartan scarf | Blanket",
		"dishwasher": "~Blanket",
	})
}

func TestEnoughMatchesAreNotWidened(t *testing.T) {
	names := []string{"Linen skirt", "Linen towel"}
	for i := range sufficientMatchCount {
		names = append(names, fmt.Sprint("Linen shirt ", i))
	}
	index := indexNames(names...)
	require.Equal(t, sufficientMatchCount, findProducts(t, index.Index, newSearch("linen shirt")).Total)
	index.DeleteDocuments([]int64{2})
	require.Equal(t, sufficientMatchCount, findProducts(t, index.Index, newSearch("shirt")).Total, "with the skirt")
}

func TestDraftsDoNotAffectAPublicResult(t *testing.T) {
	index := indexNames("Oven HBA55700", "Oven door")
	expected := findProducts(t, index.Index, newSearch("oven hba5570"))
	index.PutDocuments([]Document{{ID: 2, Text: text.BuildIndexedText(text.Fields{Name: "Oven HBA5570"})}})
	require.Equal(t, expected, findProducts(t, index.Index, newSearch("oven hba5570")))
}

// The index knows which tokens are adjacent, but not where, so each token of a name is distinct here.
func TestExactSearchAgreesWithTheSubscriptionMatcher(t *testing.T) {
	word := rapid.SampledFrom(strings.Fields(
		"red air max airmax 64 gb 1.5 l 만 두 군 김치 dishwasher dish washer knife men's t shirt é " +
			strings.Repeat("long", 20)))
	phrase := rapid.Custom(func(t *rapid.T) (joined string) {
		for _, w := range rapid.SliceOfNDistinct(word, 1, 4, rapid.ID).Draw(t, "words") {
			joined += w + rapid.SampledFrom([]string{"", " ", " ", "-"}).Draw(t, "gap")
		}
		return joined
	})
	testenv.CheckProperty(t, 300, func(property *rapid.T) {
		index := indexNames(rapid.SliceOfN(phrase, 1, 10).Draw(property, "names")...)
		name := rapid.SampledFrom(index.products).Draw(property, "product").Name
		variants := []string{name, strings.ReplaceAll(name, " ", ""), name + "s", phrase.Draw(property, "other")}
		for _, typed := range variants {
			query := newSearch(typed)
			query.IsExact = true
			hits := findProducts(t, index.Index, query).Hits
			for id, fields := range index.products {
				isFound := slices.ContainsFunc(hits, func(hit Hit) bool { return hit.ID == int64(id) })
				expected := text.ParseQuery(typed).Matches(text.AnalyseFields(fields))
				require.Equal(property, expected, isFound, "%q in %q", typed, fields.Name)
			}
		}
	})
}

func TestAnyNameFindsItself(t *testing.T) {
	name := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a1.,' 가ㄱéü+#&×-]{1,120}`))
	testenv.CheckProperty(t, 300, func(property *rapid.T) {
		index := indexNames(name.Draw(property, "name"), name.Draw(property, "other"))
		query := newSearch(index.products[0].Name)
		hits := findProducts(t, index.Index, query).Hits
		isFound := slices.ContainsFunc(hits, func(hit Hit) bool { return hit.ID == 0 })
		require.Equal(property, len(query.Search.Words) > 0, isFound)
	})
}
