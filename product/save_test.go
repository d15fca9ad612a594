package product

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/testenv"
)

func TestConcurrentProcessesCreateOneProductPerKey(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		catalogs := []*Catalog{openCatalog(t, backend), openCatalog(t, backend)}
		var clients sync.WaitGroup
		for i := range 40 {
			change := Change{Input: parseInput(t, `{"name": "Mug", "category": "New > Path"}`)}
			if i%4 < 2 {
				change.Op = Replace
				change.Target.ExternalID = fmt.Sprint(i / 8)
			} else {
				change.IdempotencyKey = fmt.Sprint("key", i/8)
			}
			clients.Go(func() {
				_, err := catalogs[i%2].Save(t.Context(), change)
				assert.NoError(t, err)
			})
		}
		clients.Wait()
		assert.Len(t, loadCategory(t, catalogs[0], "New"), 10)
	})
}

// loadCategory returns the products whose first category starts with path, in order of id.
func loadCategory(t require.TestingT, c *Catalog, path string) []Product {
	products, err := c.LoadRange(context.Background(), 0, math.MaxInt64, math.MaxInt32)
	require.NoError(t, err)
	return slices.DeleteFunc(products, func(p Product) bool { return !strings.HasPrefix(p.Category, path) })
}

// changeSpec describes a change independently of the namespace in which it is saved.
type changeSpec struct {
	op          Op
	targetIndex int
	nameIndex   int
	// valueIndex selects the new external id of a Patch, and the digest of the upload.
	valueIndex int
	// imageMode is 0 for no upload, 1 to append an image, and 2 to replace the images.
	imageMode int
}

func drawChangeSpec(t *rapid.T) changeSpec {
	index := rapid.IntRange(0, 2)
	return changeSpec{
		op:          rapid.SampledFrom([]Op{Upsert, Patch, Delete}).Draw(t, "op"),
		targetIndex: index.Draw(t, "target"),
		nameIndex:   index.Draw(t, "name"),
		valueIndex:  index.Draw(t, "value"),
		imageMode:   index.Draw(t, "image mode"),
	}
}

// buildChanges uses namespace as the category, and as the prefix of all external ids and image ids.
func buildChanges(specs []changeSpec, namespace string) []Change {
	changes := make([]Change, len(specs))
	for i, spec := range specs {
		change := Change{
			Op:        spec.op,
			Target:    Target{ExternalID: fmt.Sprint(namespace, spec.targetIndex)},
			Input:     Input{Name: NewField(fmt.Sprint("name ", spec.nameIndex)), Category: NewField(namespace)},
			AddImages: spec.imageMode == 1,
		}
		if spec.op == Patch {
			change.Input.ExternalID = NewField(fmt.Sprint(namespace, spec.valueIndex))
		}
		if spec.imageMode > 0 {
			change.Uploads = []Upload{{ID: fmt.Sprint(namespace, i), Digest: fmt.Sprint(spec.valueIndex)}}
		}
		changes[i] = change
	}
	return changes
}

// saveAndDescribe saves the first singleCount specs one by one, and the rest as one batch. It returns
// descriptions of the results and of the stored products that do not depend on namespace.
func saveAndDescribe(
	t *rapid.T, c *Catalog, specs []changeSpec, singleCount int, namespace string,
) (outcomes, states []string) {
	changes := buildChanges(specs, namespace)
	batches := slices.Collect(slices.Chunk(changes[:singleCount], 1))
	batches = append(batches, changes[singleCount:])
	for _, batch := range batches {
		results, err := c.SaveAll(t.Context(), batch, nil)
		require.NoError(t, err)
		for _, result := range results {
			outcomes = append(outcomes, fmt.Sprint(result.Outcome, result.Err, result.Product.Version))
		}
	}
	for _, p := range loadCategory(t, c, namespace) {
		state := fmt.Sprint(p.ExternalID[len(namespace):], p.Name, p.Version)
		for _, image := range p.Images {
			state += " " + image.ID[len(namespace):]
		}
		states = append(states, state)
	}
	return outcomes, states
}

func TestBatchedSavesEqualSequentialSaves(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		c := openCatalog(t, backend)
		runCount := 0
		testenv.CheckProperty(t, 25, func(t *rapid.T) {
			specs := rapid.SliceOfN(rapid.Custom(drawChangeSpec), 1, 12).Draw(t, "changes")
			singleCount := rapid.IntRange(0, len(specs)).Draw(t, "saved before the batch")
			runCount++
			expectedOutcomes, expectedStates := saveAndDescribe(t, c, specs, len(specs), fmt.Sprint(runCount, "s-"))
			actualOutcomes, actualStates := saveAndDescribe(t, c, specs, singleCount, fmt.Sprint(runCount, "b-"))
			require.Equal(t, expectedOutcomes, actualOutcomes)
			require.Equal(t, expectedStates, actualStates)
		})
	})
}
