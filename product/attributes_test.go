package product

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
	"aftersave/internal/validation"
)

// buildNestedObject returns an object that is nested depth levels deep. Its key has brackets, which do not count.
func buildNestedObject(depth int) string {
	return `{"[{":` + strings.Repeat("[", depth-1) + "1" + strings.Repeat("]", depth-1) + "}"
}

func TestAttributesDepthLimitAppliesToJSON(t *testing.T) {
	t.Parallel()
	c := openCatalog(t, testenv.NewSQLiteBackend(t))
	for _, depth := range []int{MaxAttributesDepth, MaxAttributesDepth + 1, 9998, 20000} {
		parsed, err := ParseJSON([]byte(`{"attributes":` + buildNestedObject(depth) + "}"))
		if err == nil {
			err = c.ValidateInput(parsed)
		}
		if depth <= MaxAttributesDepth {
			assert.NoError(t, err)
			continue
		}
		assert.ErrorAs(t, err, new(validation.Errors), "depth %d", depth)
		assert.ErrorContains(t, err, "the limit is 32 levels", "depth %d", depth)
	}
}

func TestStoredAttributesPastTheLimitAreReadAsText(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		c := openCatalog(t, backend)
		target := Target{ID: mustSave(t, c, Change{Input: parseInput(t, `{"name": "Mug"}`)}).ID}
		stored := buildNestedObject(9998)
		require.NoError(t, c.db.Write(t.Context(), func(tx *database.Tx) error {
			return tx.ExecDeferred(t.Context(), "UPDATE aftersave_products SET attributes = ?", stored)
		}))
		read := loadProduct(t, c, target.ID).Attributes
		var fields map[string]string
		require.NoError(t, json.Unmarshal(read, &fields))
		assert.Equal(t, map[string]string{"_json": stored}, fields)

		result, err := c.Save(t.Context(), Change{Op: Patch, Target: target, Input: Input{Attributes: NewField(read)}})
		require.NoError(t, err)
		assert.Equal(t, Unchanged, result.Outcome)
		mustSave(t, c, Change{Op: Patch, Target: target, Input: parseInput(t, `{"stock": 1}`)})
		assert.Equal(t, read, loadProduct(t, c, target.ID).Attributes)
	})
}
