package text

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

func TestQueryMatchesNormalizedAndInflectedWords(t *testing.T) {
	for _, testCase := range []struct {
		name                  string
		matching, nonMatching []string
	}{
		{
			name:        "Trail Runner 2 GTX",
			matching:    []string{"gtx TRAIL", "trailrunner2gtx", "runners", "ＴＲＡＩＬ　２", `+trail* ("2`},
			nonMatching: []string{"trail 3", "run", "rail", "", "*"},
		},
		{
			name:        "Dishwasher tablets",
			matching:    []string{"dish washer", "dish-washers tablet"},
			nonMatching: []string{"washer dish", "table"},
		},
		{
			name:        "Men's V-Neck",
			matching:    []string{"mens vneck", "men’s v neck", "men neck"},
			nonMatching: []string{"s", "women"},
		},
		{name: "Mens boots", matching: []string{"men's boot"}, nonMatching: []string{"boo"}},
		{
			name:        "L'Atelier Smørrebrød Straße™",
			matching:    []string{"latelier", "atelier", "l'atelier", "smorrebrod strasse"},
			nonMatching: []string{"tm"},
		},
		{
			name:        "Tablet 8 128GB 5.5in",
			matching:    []string{"128 gb", "tablet8", "5.5 in"},
			nonMatching: []string{"8gb", "55in", "12", "5"},
		},
		{
			name:        "Phone 6 with 1,000 stickers",
			matching:    []string{"1000 sticker", "1,000"},
			nonMatching: []string{"phone 6s"},
		},
		{
			name:        "Knife box, battery, shelves, glass, brass",
			matching:    []string{"knives boxes batteries shelf glasses"},
			nonMatching: []string{"batter", "bras"},
		},
		{
			name:        "[특가]순살 닭강정500g",
			matching:    []string{"강정", "닭", "순살닭강정", "닭 강정 500 g", norm.NFD.String("닭강정")},
			nonMatching: []string{"달", "정강", "강정50"},
		},
		{name: "ｶﾞﾗｽの花瓶", matching: []string{"ガラス", "花瓶"}, nonMatching: []string{"カラス"}},
	} {
		document := AnalyseFields(Fields{Name: testCase.name})
		for _, query := range testCase.matching {
			require.True(t, ParseQuery(query).Matches(document), "%q should find %q", query, testCase.name)
			requireIndexable(t, ParseQuery(query), document)
		}
		for _, query := range testCase.nonMatching {
			require.False(t, ParseQuery(query).Matches(document), "%q should not find %q", query, testCase.name)
		}
	}
}

func TestQueryMatchesAllFieldsAndIgnoresMarkup(t *testing.T) {
	document := AnalyseFields(Fields{
		Name: "Kettle", SKU: "KT-204", Keywords: []string{"Home > Kitchen", "gift", "sale"},
		Descriptions: []string{`<style>p{color:red}</style><p class="lead">Caf&eacute;<br>quiet</p>` +
			`<script>track()</script> sizes <M only`},
	})
	require.True(t, ParseQuery("kettle kt204 kitchen gift sale cafe quiet only").Matches(document))
	for _, query := range []string{"color", "lead", "br", "track", "eacute", "giftsale", "kettlekt"} {
		require.False(t, ParseQuery(query).Matches(document), query)
	}
}

// requireIndexable asserts that the token lookup of keyword subscriptions returns document for query.
func requireIndexable(t require.TestingT, query Query, document Document) {
	require.Contains(t, slices.Collect(document.IterateTokens()), query.SelectToken())
}

func TestRespacedWordsMatchAndAreIndexable(t *testing.T) {
	word := rapid.OneOf(
		rapid.StringMatching(`[abesy]{1,3}|[a-z]{1,20}|[0-9]{1,9}|[가나닭]{1,5}|[a-c1-3é]{2,14}`),
		rapid.SampledFrom([]string{"women", "shelves", "men's", "1.5", "batteries", "mice"}))
	testenv.CheckProperty(t, 400, func(t *rapid.T) {
		words := rapid.SliceOfN(word, 1, 16).Draw(t, "words")
		from := rapid.IntRange(0, len(words)-1).Draw(t, "from")
		query := ""
		for _, w := range words[from:] {
			query += w + rapid.SampledFrom([]string{"", " ", "-"}).Draw(t, "gap")
		}
		document := AnalyseFields(Fields{Name: "x", Descriptions: []string{strings.Join(words, " ")}})
		require.True(t, ParseQuery(query).Matches(document))
		requireIndexable(t, ParseQuery(query), document)
		if plural := ParseQuery(strings.TrimRight(query, " -") + "s"); plural.Matches(document) {
			requireIndexable(t, plural, document)
		}
	})
}

func TestAnyNameMatchesItselfAsQuery(t *testing.T) {
	testenv.CheckProperty(t, 400, func(t *rapid.T) {
		name := rapid.OneOf(rapid.String(), rapid.StringMatching(`[a1.' 가ㄱé-]{1,12}`)).Draw(t, "name")
		query := ParseQuery(name)
		document := AnalyseFields(Fields{Name: name})
		if !query.IsEmpty() {
			require.True(t, query.Matches(document))
			requireIndexable(t, query, document)
		}
	})
}
