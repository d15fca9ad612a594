package product

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

func TestVersionsOfAnExternalIDNeverRepeat(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		c := openCatalog(t, backend)
		lastVersions := map[string]int64{}
		externalID := rapid.SampledFrom([]string{"a", "b", "c"})
		change := rapid.Custom(func(t *rapid.T) Change {
			drawn := Change{
				Op:     rapid.SampledFrom([]Op{Upsert, Patch, Delete}).Draw(t, "op"),
				Target: Target{ExternalID: externalID.Draw(t, "target")},
				Input:  Input{Name: NewField("Mug"), Stock: NewField(new(rapid.Int64Range(0, 9).Draw(t, "stock")))},
			}
			if drawn.Op == Patch {
				drawn.Input.ExternalID = NewField(externalID.Draw(t, "new external id"))
			}
			return drawn
		})
		testenv.CheckProperty(t, 40, func(t *rapid.T) {
			results, err := c.SaveAll(t.Context(), rapid.SliceOfN(change, 1, 6).Draw(t, "batch"), nil)
			require.NoError(t, err)
			for _, result := range results {
				p := result.Product
				if result.Outcome != Rejected && result.Outcome != Unchanged {
					require.Greater(t, p.Version, lastVersions[p.ExternalID])
					lastVersions[p.ExternalID] = p.Version
				}
			}
		})
	})
}

func TestExternalIDReleasedDuringASaveRaisesItsVersion(t *testing.T) {
	t.Parallel()
	backend := testenv.NewMySQLBackend(t)
	first := openCatalog(t, backend)
	second := openCatalog(t, backend)
	put := Change{Op: Replace, Target: Target{ExternalID: "m-1"}, Input: parseInput(t, `{"name": "Mug"}`)}
	var released []Result
	delayed := put
	// AdjustInput runs between the save's reads and its writes.
	delayed.AdjustInput = func(_ Product, in Input) (_ Input, err error) {
		if released == nil {
			released, err = second.SaveAll(t.Context(), []Change{put, {Op: Delete, Target: put.Target}}, nil)
		}
		return in, err
	}
	saved := mustSave(t, first, delayed)
	assert.Greater(t, saved.Version, released[1].Product.Version)
}
