package product

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/testenv"
)

func TestCategoryIsListedOnlyWhileItHasAProduct(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		first := openCatalog(t, backend)
		second := openCatalog(t, backend)
		listPaths := func() (paths []string) {
			categories, err := second.ListCategories(t.Context())
			require.NoError(t, err)
			for _, category := range categories {
				paths = append(paths, category.Path)
			}
			return paths
		}
		mug := mustSave(t, first, Change{Input: parseInput(t, `{"name": "Mug", "category": "Kitchen > Mgus"}`)})
		hoe := parseInput(t, `{"name": "Hoe", "category": "Garden > Tools", "status": "draft"}`)
		draft := mustSave(t, first, Change{Input: hoe})
		assert.Equal(t, []string{"Garden", "Garden > Tools", "Kitchen", "Kitchen > Mgus"}, listPaths())

		correction := parseInput(t, `{"category": "Kitchen > Mugs"}`)
		mustSave(t, second, Change{Op: Patch, Target: Target{ID: mug.ID}, Input: correction})
		mustSave(t, second, Change{Op: Delete, Target: Target{ID: draft.ID}})
		assert.Equal(t, []string{"Kitchen", "Kitchen > Mugs"}, listPaths())

		// The first catalogue still has the id of the unlisted category in its cache.
		rake := mustSave(t, first, Change{Input: parseInput(t, `{"name": "Rake", "category": "Garden > Tools"}`)})
		assert.Equal(t, []string{"Garden", "Garden > Tools", "Kitchen", "Kitchen > Mugs"}, listPaths())
		assert.Equal(t, "Garden > Tools", loadProduct(t, second, rake.ID).Category)
	})
}
