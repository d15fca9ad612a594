package e2e_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/internal/search/text"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/latency"
	"aftersave/product"
)

// sampleCatalog contains products with real English and Korean names, and generates queries for them.
type sampleCatalog []sampleProduct

type sampleProduct struct{ name, category, description string }

func readSampleLines(t testing.TB, file string) []string {
	content, err := os.ReadFile(testenv.GetSamplePath(t, "catalog", file))
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(content)), "\n")
}

func chooseRandom[T any](random *rand.Rand, values []T) T { return values[random.IntN(len(values))] }

func shuffleSlice[T any](random *rand.Rand, values []T) {
	random.Shuffle(len(values), reflect.Swapper(values))
}

// newSampleCatalog returns size products. When the sample names are exhausted, it reuses them with a numeric suffix.
// Each description consists of a constant sentence and the name of a random product.
func newSampleCatalog(t testing.TB, size int) sampleCatalog {
	var samples sampleCatalog
	for _, line := range readSampleLines(t, "en_products_with_category.tsv")[1:] {
		name, category, _ := strings.Cut(line, "\t")
		samples = append(samples, sampleProduct{name: name, category: "Electricals > " + category})
	}
	for file, category := range []string{"음료", "베이커리"} {
		for _, name := range readSampleLines(t, []string{"ko_product_names.txt", "ko_shop_names.txt"}[file]) {
			samples = append(samples, sampleProduct{name: name, category: "식품 > " + category})
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	shuffleSlice(random, samples)
	catalog := make(sampleCatalog, size)
	for i := range catalog {
		catalog[i] = samples[i%len(samples)]
		if i >= len(samples) {
			catalog[i].name += fmt.Sprint(" mk", i/len(samples))
		}
		catalog[i].description = "Sent in two days with free returns and a year's warranty. Often bought with " +
			chooseRandom(random, samples).name
	}
	return catalog
}

// saveWithoutIndexing saves the products and deletes their jobs, so that the indexes remain empty.
func (c sampleCatalog) saveWithoutIndexing(t testing.TB, backend testenv.Backend) {
	db, redis := backend.Open(t)
	queue := jobs.New(db, nil, latency.NewRecorder(zap.NewNop(), time.Hour), zap.NewNop())
	catalog := product.NewCatalog(db, redis, queue, view.NewAdapter(nil))
	defer catalog.Close()
	for chunk := range slices.Chunk(c, 4000) {
		changes := make([]product.Change, len(chunk))
		for i, p := range chunk {
			price, err := product.ParsePrice(fmt.Sprint(len(p.description) * len(p.name)))
			require.NoError(t, err)
			changes[i] = product.Change{Silent: true, Input: product.Input{
				Name:        product.NewField(p.name),
				Price:       product.NewField(price),
				Category:    product.NewField(p.category),
				Description: product.NewField(p.description),
			}}
		}
		_, err := catalog.SaveAll(t.Context(), changes, nil)
		require.NoError(t, err)
		require.NoError(t, db.Write(t.Context(), func(tx *database.Tx) error {
			_, err := tx.ExecContext(context.Background(), "DELETE FROM aftersave_jobs")
			return err
		}))
	}
}

// generateSuggestQuery returns a prefix of a name, starting at its first or a later word. With probability 1/5, it
// converts the prefix to Hangul initials or to keystrokes.
func (c sampleCatalog) generateSuggestQuery(random *rand.Rand) string {
	words := strings.Fields(chooseRandom(random, c).name)
	letters := []rune(strings.Join(words[random.IntN(2)*random.IntN(len(words)):], " "))
	letters = letters[:1+random.IntN(min(len(letters), 20))]
	switch keys := text.ParseName(string(letters)).BuildIndexKeys(); random.IntN(10) {
	case 0:
		for i, r := range letters {
			if r >= '가' && r <= '힣' {
				letters[i] = 0x1100 + (r-'가')/588
			}
		}
	case 1:
		if len(keys) > 0 {
			return chooseRandom(random, keys)[1:]
		}
	}
	return string(letters)
}

// generateSearchQuery returns one to three words of a name, a complete name, or frequent words. With probability 1/4,
// it adds a category filter.
func (c sampleCatalog) generateSearchQuery(random *rand.Rand) url.Values {
	words := strings.Fields(chooseRandom(random, c).name)
	switch random.IntN(5) {
	case 0:
		common := strings.Fields("with and free black white bosch freezer washing machine smart tv camera 1 " +
			"베이커리 파리바게뜨 점")
		words = []string{chooseRandom(random, common), chooseRandom(random, common), chooseRandom(random, common)}
		words = words[random.IntN(3):]
	case 1:
	default:
		shuffleSlice(random, words)
		words = words[:min(len(words), 1+random.IntN(3))]
	}
	category := chooseRandom(random, []string{"", "", "", chooseRandom(random, c).category})
	return url.Values{"q": {strings.Join(words, " ")}, "category": {category}}
}
