package product

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/database"
	"aftersave/internal/testenv"
)

// drawPatch returns a valid input that sets a random subset of the fields.
func drawPatch(t *rapid.T) Input {
	valuesByField := [][]string{
		{"name", `"a"`, `"b \"<>\\"`}, {"description", `""`, `"line\nline"`}, {"brand", `null`, `"Acme"`},
		{"price", `null`, `1`, `"2.50"`}, {"compare_at_price", `null`, `9`}, {"stock", `null`, `0`, `5`},
		{"backorder", `true`, `false`}, {"status", `"draft"`, `"published"`}, {"tags", `[]`, `["x", "y"]`},
		{"categories", `[]`, `["A > B"]`, `["A > C", "A > B", "D"]`, `["D", "A"]`}, {"group_id", `null`, `"g"`, `"h"`},
		{"options", `{}`, `{"Size": "M"}`}, {"translations", `null`, `{"en": {"name": "e"}}`},
		{"attributes", `{}`, `{"k": [1, {"k": null}]}`},
		{"image_urls", `[]`, `["https://example.com/1.jpg", "https://example.com/2.jpg"]`},
	}
	var input Input
	for _, values := range valuesByField {
		if rapid.Bool().Draw(t, "has "+values[0]) {
			value := rapid.SampledFrom(values[1:]).Draw(t, values[0])
			require.NoError(t, input.SetJSON(values[0], json.RawMessage(value)))
		}
	}
	return input
}

func TestHistoryReconstructsEveryVersion(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		c := openCatalog(t, backend)
		ctx := t.Context()
		testenv.CheckProperty(t, 40, func(t *rapid.T) {
			changes := []Change{{Op: Upsert, Input: parseInput(t, `{"name": "first"}`)}}
			for _, input := range rapid.SliceOfN(rapid.Custom(drawPatch), 0, 4).Draw(t, "patches") {
				changes = append(changes, Change{Op: Patch, Input: input, Silent: rapid.Bool().Draw(t, "silent")})
			}
			changes = append(changes, Change{Op: Delete})
			for i := range changes {
				changes[i].Target.ExternalID = "key"
				changes[i].Actor = "erp"
			}
			results, err := c.SaveAll(ctx, changes, nil)
			require.NoError(t, err)
			created := results[0].Product
			history, err := c.ReadHistory(ctx, &Product{ID: created.ID, Deleted: true}, 0)
			require.NoError(t, err)
			require.Equal(t, "erp", history.Records[0].Actor)
			for _, result := range results[:len(results)-1] {
				require.NoError(t, result.Err)
				reverted, err := history.RevertTo(result.Product.Version)
				require.NoError(t, err)
				require.Equal(t, formatFields(&result.Product), formatFields(reverted))
				require.Empty(t, ListChangedFields(&result.Product, reverted))
				require.Equal(t, result.Product.UpdatedAt, reverted.UpdatedAt)
			}
			for _, version := range []int64{created.Version - 1, history.Version} {
				reverted, err := history.RevertTo(version)
				require.NoError(t, err)
				require.Nil(t, reverted)
			}
		})
	})
}

func TestPruningKeepsWhatACursorOrAJobNeeds(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		c := openCatalog(t, backend)
		id := mustSave(t, c, Change{Input: parseInput(t, `{"name": "a"}`)}).ID
		mustSave(t, c, newPatch(t, id, `{"name": "b"}`))
		p := mustSave(t, c, newPatch(t, id, `{"name": "c"}`))
		countAfterPruning := func(savedBefore database.Time) int {
			require.NoError(t, c.pruneHistory(t.Context(), savedBefore))
			history, err := c.ReadHistory(t.Context(), &p, 0)
			require.NoError(t, err)
			return len(history.Records)
		}
		future := c.db.Now().Add(time.Hour)
		assert.Equal(t, 3, countAfterPruning(future), "the job has not run")

		require.NoError(t, c.db.Write(t.Context(), func(tx *database.Tx) error {
			require.NoError(t, tx.ExecDeferred(t.Context(), "DELETE FROM aftersave_jobs"))
			return writeCursors(t.Context(), tx, []cursorRow{{id, "notify", 3, ""}, {id, "step:purge", 1, ""}})
		}))
		assert.Equal(t, 3, countAfterPruning(p.CreatedAt), "no record has expired")
		assert.Equal(t, 2, countAfterPruning(future), "the lowest cursor is at version 1")
		require.NoError(t, c.DeleteCursors(t.Context(), "step:purge"))
		assert.Zero(t, countAfterPruning(future))
	})
}

func TestCountsEqualThoseOfAModel(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		c := openCatalog(t, backend)
		ctx := t.Context()
		productsByKey := map[string]Product{}
		testenv.CheckProperty(t, 40, func(t *rapid.T) {
			change := Change{Op: Upsert, Input: drawPatch(t)}
			change.Input.Name = NewField("n")
			change.Target.ExternalID = rapid.StringMatching("[a-f]").Draw(t, "key")
			result, err := c.Save(ctx, change)
			require.NoError(t, err)
			productsByKey[change.Target.ExternalID] = result.Product

			corrections, err := c.FindIncorrectCounts(ctx)
			require.NoError(t, err)
			require.NoError(t, c.db.Write(ctx, func(tx *database.Tx) error {
				return writeCategoryCounts(ctx, tx, corrections)
			}))
			rows, err := c.readCategoryRows(ctx)
			require.NoError(t, err)
			for _, row := range rows {
				require.Equal(t, countCategory(row.ID, row.Path, productsByKey), row.Category)
			}
		})
	})
}

func countCategory(id int64, path string, productsByKey map[string]Product) Category {
	category := Category{ID: id, Path: path}
	groups := map[[2]string]bool{}
	isWithin := func(other string) bool { return slices.Contains(slices.Collect(IterateAncestorPaths(other)), path) }
	for key, p := range productsByKey {
		if !p.Visible() || !slices.ContainsFunc(p.Categories, isWithin) {
			continue
		}
		category.Total++
		if slices.Contains(p.Categories, path) {
			category.Direct++
		}
		if p.GroupID != "" {
			key = ""
		}
		groups[[2]string{p.GroupID, key}] = true
	}
	category.GroupCount = int64(len(groups))
	return category
}
