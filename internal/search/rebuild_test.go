package search

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/search/prefixindex"
	"aftersave/internal/testenv"
	"aftersave/product"
)

func TestVerifyDetectsCorruptionAndRepairFixesIt(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend)
		ids := f.addNames("Amber vase", "Blue vase", "Coral vase")
		for _, testCase := range []struct {
			corruptingSQL string
			expected      []int64
		}{
			{corruptingSQL: "DELETE FROM aftersave_search_entries WHERE product_id = 2", expected: ids[1:2]},
			{
				corruptingSQL: "UPDATE aftersave_search_entries SET version = 9, document = 'z' WHERE product_id = 1",
				expected:      ids[:1],
			},
			{corruptingSQL: "DELETE FROM aftersave_products WHERE id = 3", expected: ids[2:]},
		} {
			f.execSQL(testCase.corruptingSQL)
			require.Equal(t, testCase.expected, f.findInconsistentIDs(), testCase.corruptingSQL)
			require.NoError(t, f.RepairEntries(t.Context(), testCase.expected))
			require.Empty(t, f.findInconsistentIDs(), testCase.corruptingSQL)
		}
		require.NoError(t, f.getCurrentKeySet().PruneMembers(t.Context(), []prefixindex.Member{"Wvase\x00\x01\x01"}))
		f.execSQL("DELETE FROM aftersave_suggestions WHERE member = x'5776617365000100'")
		require.Equal(t, ids[:1], f.findInconsistentIDs())
		require.NoError(t, f.RepairEntries(t.Context(), ids[:1]))
		require.Equal(t, []string{"Blue vase", "Amber vase"}, f.searchNames("vase"))
		require.Equal(t, []string{"Blue vase", "Amber vase"}, f.suggestNames("vas"))
	})
}

func TestConcurrentRebuildsPreserveEdits(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend)
		ids := f.addNames("Jug first", "Mug first", "Cup first", "Pot steady")
		var rebuilds sync.WaitGroup
		for range 2 {
			rebuilds.Go(func() {
				for range 8 {
					assert.NoError(t, f.RebuildRange(t.Context(), 0, 100))
				}
			})
		}
		for round := range 12 {
			f.saveChanges(newPatch(ids[round%3], newNamedInput(fmt.Sprint("Edited ", round))))
			require.Equal(t, []string{"Pot steady"}, f.searchNames("steady"))
		}
		rebuilds.Wait()
		f.waitForIndexing()
		require.ElementsMatch(t, []string{"Edited 9", "Edited 10", "Edited 11"}, f.searchNames("edited"))
		require.Len(t, f.suggestNames("edi"), 3)
		require.Empty(t, f.findInconsistentIDs())
	})
}

func TestMaximumLengthTextIsFullyIndexed(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend)
		long := newNamedInput(strings.Repeat("뷁 ", product.MaxLineLength/2) + "끝")
		long.Description = product.NewField(
			strings.Repeat("incomprehensibilities ", product.MaxTextBytes/23) + "colophon",
		)
		f.addProducts(long)
		require.Len(t, f.searchNames("colophon"), 1)
		require.Len(t, f.searchNames(long.Name.Value), 1)
		require.Len(t, f.suggestNames(long.Name.Value), 1)
	})
}
