package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/search/memindex"
	"aftersave/internal/search/text"
	"aftersave/internal/testenv"
	"aftersave/product"
)

func TestSearchOrdersByRelevanceThenPopularityThenAge(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend)
		described := newNamedInput("Blanket")
		described.Description = product.NewField("<p>Goes with any <b>wool</b> scarf</p>")
		tagged := newNamedInput("Tartan scarf")
		tagged.Tags = product.NewField([]string{"wool"})
		ids := f.addProducts(
			newNamedInput("Wool scarf"), newNamedInput("Wool scarf, old"), newNamedInput("Wool scarf, fav"),
			newNamedInput("Wool scarf, new"), tagged, described, newNamedInput("Wool hat"))
		f.recordViews(ViewCount{ProductID: ids[2], Count: 1}, ViewCount{ProductID: ids[5], Count: 1000})
		expected := []string{
			"Wool scarf", "Wool scarf, fav", "Wool scarf, new", "Wool scarf, old", "Tartan scarf", "Blanket",
		}
		request := newExactSearch("wool scarf")
		for _, request.Limit = range []int{1, 2, 6} {
			require.Equal(t, expected, f.findAllPages(request))
		}
		require.Empty(t, f.findPage(request).NextCursor)
		request.Cursor = "newest.0.1.0.1"
		_, err := f.FindProducts(t.Context(), request)
		require.ErrorContains(t, err, "cursor")
	})
}

func TestSavesShowInListsAtOnceAndInSearchAfterTheirJob(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend)
		draft := newNamedInput("Oak bench")
		draft.Status = product.NewField(product.Draft)
		ids := f.addNames("Oak stool", "Oak table", "Oak shelf", "Oak chair")
		ids = append(ids, f.addProducts(draft)...)
		f.stopWorkers()
		ids = append(ids, f.saveChanges(
			newPatch(ids[0], newNamedInput("Pine stool")),
			newPatch(ids[1], product.Input{Status: product.NewField(product.Draft)}),
			newDeletion(ids[2]),
			newPatch(ids[4], product.Input{Status: product.NewField(product.Published)}),
			product.Change{Input: newNamedInput("Oak desk")})[4])

		startedLater := newFixtureWithoutWorkers(t, backend)
		for _, process := range []*fixture{f, startedLater} {
			listed := process.findAllPages(newList())
			require.Equal(t, []string{"Oak desk", "Oak bench", "Oak chair", "Pine stool"}, listed)
			require.Equal(t, []string{"Oak chair"}, process.searchNames("oak"))
			require.Equal(t, 1, process.findPage(newExactSearch("oak")).Total)
			require.Equal(t, []string{"Pine stool"}, process.searchNames("stool"))
			require.Empty(t, process.searchNames("pine"))
			require.Equal(t, []string{"Oak chair"}, process.suggestNames("oa"))
		}
		require.Equal(t, slices.Delete(ids, 3, 4), f.findInconsistentIDs())

		f.startWorkers()
		f.waitForIndexing()
		for _, process := range []*fixture{f, startedLater} {
			require.Equal(t, []string{"Pine stool"}, process.searchNames("pine"))
			require.Equal(t, []string{"Oak desk", "Oak bench", "Oak chair"}, process.searchNames("oak"))
			require.Equal(t, []string{"Pine stool"}, process.suggestNames("stoo"))
		}
		require.Empty(t, f.findInconsistentIDs())
		testenv.WaitUntil(t, "the removal of the outdated keys", func() bool {
			members, err := f.getCurrentKeySet().ScanPrefix(t.Context(), "W", "", 100)
			return err == nil && len(members) == 4
		})
	})
}

func TestEntriesOfAnotherFormatAreSearchedAndRebuilt(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend)
		f.addNames("Oak stool", "Pine table")
		f.stopWorkers()
		f.execSQL("UPDATE aftersave_search_entries SET document = ''")

		upgraded := newFixtureWithoutWorkers(t, backend)
		require.Equal(t, []string{"Oak stool"}, upgraded.searchNames("oak"))
		upgraded.startWorkers()
		testenv.WaitUntil(t, "the rebuild", func() bool { return len(f.findInconsistentIDs()) == 0 })
		require.Equal(t, []string{"Oak stool"}, upgraded.searchNames("oak"))
	})
}

func TestARestoredDatabaseIsLoadedAgain(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend)
		f.addNames("Oak stool", "Oak table")
		require.Equal(t, 2, f.findPage(newList()).Total)
		f.execSQL("DELETE FROM aftersave_products WHERE id = 2")
		f.execSQL("DELETE FROM aftersave_update_log WHERE id > 1")
		require.Equal(t, 1, f.findPage(newList()).Total)
	})
}

func TestGarbageIsCompactedWithoutLosingAnEdit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewSQLiteBackend(t))
	id := f.addNames("Oak stool")[0]
	original, err := f.follower.getCurrentMemory(t.Context())
	require.NoError(t, err)
	for i := 0; !original.NeedsCompaction(); i++ {
		original.PutDocuments([]memindex.Document{{ID: id + 1, ExternalID: fmt.Sprint(i)}})
	}
	editCount := 0
	testenv.WaitUntil(t, "the compaction", func() bool {
		current, err := f.follower.getCurrentMemory(t.Context())
		editCount++
		name := fmt.Sprint("Edit ", editCount)
		f.saveChanges(newPatch(id, newNamedInput(name)))
		f.waitForIndexing()
		require.Equal(t, []string{name}, f.searchNames(name))
		return err == nil && current != original
	})
}

// For a random sequence of saves and rebuilds, every process finds exactly the products that the query matches.
func TestSearchResultsEqualMatcherResults(t *testing.T) {
	t.Parallel()
	words := strings.Fields("red reds air max airmax 64 gb 64gb 만두 군만두 김치 dishwasher dish washer")
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		processes := []*fixture{newFixture(t, backend), newFixtureWithoutWorkers(t, backend)}
		f := processes[0]
		random := rand.New(rand.NewPCG(1, 2))
		generatePhrase := func(maxWords int, separator string) string {
			picked := make([]string, 1+random.IntN(maxWords))
			for i := range picked {
				picked[i] = words[random.IntN(len(words))]
			}
			return strings.Join(picked, separator)
		}
		generateInput := func() product.Input {
			statuses := []product.Status{product.Draft, product.Published, product.Published}
			return product.Input{
				Name:        product.NewField(generatePhrase(3, " ")),
				Description: product.NewField(generatePhrase(3, "-")),
				Status:      product.NewField(statuses[random.IntN(3)]),
			}
		}
		ids := f.addProducts(generateInput(), generateInput())
		for range 12 {
			f.saveChanges(
				newPatch(ids[random.IntN(len(ids))], generateInput()),
				newPatch(ids[random.IntN(len(ids))], generateInput()),
				newDeletion(ids[0]))
			ids = append(ids[1:], f.addProducts(generateInput(), generateInput(), generateInput())...)
			if random.IntN(4) == 0 {
				require.NoError(t, f.RebuildRange(t.Context(), ids[0], ids[len(ids)/2]))
			}
			products, err := f.catalog.LoadProducts(t.Context(), ids)
			require.NoError(t, err)
			for range 5 {
				query := generatePhrase(2, " ")
				var expected []string
				for _, p := range products {
					if p.Visible() && text.ParseQuery(query).Matches(text.AnalyseFields(ExtractFields(&p))) {
						expected = append(expected, p.Name)
					}
				}
				require.ElementsMatch(t, expected, processes[random.IntN(2)].searchNames(query), query)
			}
		}
		require.Empty(t, f.findInconsistentIDs())
	})
}
