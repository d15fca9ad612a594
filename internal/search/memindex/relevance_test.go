package memindex

import (
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/search/text"
	"aftersave/internal/testenv"
)

// judgedQuery is a query with the ids of its correct results.
type judgedQuery struct {
	text        string
	expectedIDs []int64
}

func readSampleRows(t testing.TB, file string) [][]string {
	content, err := os.ReadFile(testenv.GetSamplePath(t, "catalog", file))
	require.NoError(t, err)
	var rows [][]string
	for line := range strings.Lines(string(content)) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
	}
	return rows
}

// loadSamples indexes merchants' offers and Korean product names. An English query is the name of a product, and
// expects the offers for it. A Korean query is a name of several words, and expects that product.
func loadSamples(t testing.TB) (index *Index, english, korean []judgedQuery) {
	offers := readSampleRows(t, "en_products_with_category.tsv")[1:]
	var documents []Document
	for _, row := range append(offers, readSampleRows(t, "ko_product_names.txt")...) {
		indexed := text.BuildIndexedText(text.Fields{Name: row[0], Keywords: row[1:]})
		documents = append(documents, Document{ID: int64(len(documents) + 1), IsPublished: true, Text: indexed})
	}
	index = New()
	index.PutDocuments(documents)

	for _, row := range readSampleRows(t, "en_queries.tsv")[1:] {
		query := judgedQuery{text: row[0]}
		for field := range strings.FieldsSeq(row[1]) {
			id, err := strconv.ParseInt(field, 10, 64)
			require.NoError(t, err)
			query.expectedIDs = append(query.expectedIDs, id)
		}
		english = append(english, query)
	}
	severalWords := regexp.MustCompile(`^[가-힣]{2,}( [가-힣]{2,})+$`)
	for i, row := range readSampleRows(t, "ko_product_names.txt") {
		if i%2 == 0 && severalWords.MatchString(row[0]) {
			korean = append(korean, judgedQuery{text: row[0], expectedIDs: []int64{int64(len(offers) + i + 1)}})
		}
	}
	return index, english, korean
}

// measureNDCG returns the mean nDCG@10 of queries after alter, which returns "" to skip one.
func measureNDCG(t *testing.T, index *Index, queries []judgedQuery, alter func(string) string) float64 {
	var sum, queryCount float64
	for _, query := range queries {
		altered := alter(query.text)
		if altered == "" {
			continue
		}
		var gain, idealGain float64
		for rank, hit := range findProducts(t, index, newSearch(altered)).Hits {
			if slices.Contains(query.expectedIDs, hit.ID) {
				gain += 1 / math.Log2(float64(rank+2))
			}
		}
		for rank := range min(len(query.expectedIDs), 10) {
			idealGain += 1 / math.Log2(float64(rank+2))
		}
		sum += gain / idealGain
		queryCount++
	}
	return sum / queryCount
}

func TestRelevanceOnRealNames(t *testing.T) {
	index, english, korean := loadSamples(t)
	random := rand.New(rand.NewPCG(1, 2))
	longWord := regexp.MustCompile(`\b[A-Za-z]{5,}\b`)
	addTypo := func(query string) string {
		words := longWord.FindAllString(query, -1)
		if len(words) == 0 {
			return ""
		}
		word := words[random.IntN(len(words))]
		i := 1 + random.IntN(len(word)-2)
		first := word[i : i+1]
		second := word[i+1 : i+2]
		typos := []string{second, second + first, first + first + second, "e" + second}
		return strings.Replace(query, word, word[:i]+typos[random.IntN(len(typos))]+word[i+2:], 1)
	}
	longToken := regexp.MustCompile(`\w{8,}`)
	truncateCode := func(query string) string {
		for _, span := range longToken.FindAllStringIndex(query, -1) {
			if strings.ContainsAny(query[span[0]:span[1]], "0123456789") {
				return query[:span[1]-(span[1]-span[0])/4]
			}
		}
		return ""
	}
	reverseWords := func(query string) string {
		words := strings.Fields(query)
		slices.Reverse(words)
		return strings.Join(words, "")
	}
	replaceVowel := func(query string) string {
		const vowelStride = 28
		syllables := []rune(query)
		i := 1 + random.IntN(len(syllables)-1)
		if syllables[i] == ' ' {
			i++
		}
		if (syllables[i]-'가')/vowelStride%21 == 0 {
			syllables[i] += vowelStride
		} else {
			syllables[i] -= vowelStride
		}
		return string(syllables)
	}
	for _, testCase := range []struct {
		name    string
		queries []judgedQuery
		alter   func(string) string
		minNDCG float64
	}{
		{"English, as written", english, strings.TrimSpace, 0.84},
		{"English, one typo", english, addTypo, 0.83},
		{"English, code half typed", english, truncateCode, 0.77},
		{"Korean, reordered without spaces", korean, reverseWords, 0.96},
		{"Korean, one vowel wrong", korean, replaceVowel, 0.97},
		{"Korean, one word too many", korean, func(query string) string { return "할인 " + query }, 0.97},
	} {
		ndcg := measureNDCG(t, index, testCase.queries, testCase.alter)
		t.Logf("%s: %.3f", testCase.name, ndcg)
		assert.GreaterOrEqual(t, ndcg, testCase.minNDCG, testCase.name)
	}
}
