package product

import (
	"context"
	"iter"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/images/storage"
	"aftersave/internal/testenv"
)

func collectItems[T any](t require.TestingT, stream iter.Seq2[T, error]) []T {
	items := []T{}
	for item, err := range stream {
		require.NoError(t, err)
		items = append(items, item)
	}
	return items
}

// saveWithDescriptions saves one product with an image for each of sizes, and returns their ids.
func saveWithDescriptions(t *testing.T, c *Catalog, sizes ...int) (ids []int64) {
	for _, size := range sizes {
		description := strings.Repeat("x", size)
		input := Input{Name: NewField("Mug"), Description: NewField(description), Tags: NewField([]string{"blue"})}
		ids = append(ids, mustSave(t, c, Change{Input: input, Uploads: []Upload{{ID: storage.NewID()}}}).ID)
	}
	return ids
}

func TestStreamReturnsTheLoadedProductsInBoundedChunks(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		c := openCatalog(t, backend)
		stored := saveWithDescriptions(t, c, 0, 200_000, 10, 200_000, 600_000, 70_000, 200_000, 5)
		const missingID = 999
		testenv.CheckProperty(t, 15, func(t *rapid.T) {
			ids := rapid.Permutation(append(stored, missingID)).Draw(t, "ids")
			ids = ids[:rapid.IntRange(0, len(ids)).Draw(t, "count")]
			products, err := c.LoadProducts(t.Context(), ids)
			require.NoError(t, err)
			require.Equal(t, products, collectItems(t, c.StreamProducts(t.Context(), ids)))
			snapshots, err := c.LoadSnapshots(t.Context(), ids)
			require.NoError(t, err)
			require.Equal(t, snapshots, collectItems(t, c.StreamSnapshots(t.Context(), ids)))
			for _, chunk := range collectItems(t, c.readChunks(t.Context(), ids)) {
				size := 0
				for _, p := range chunk.products {
					size += p.CountTextBytes()
				}
				// The bound is the small products' shares plus either one full chunk or the largest product.
				require.Less(t, size, MaxChunkBytes+600_100)
			}
		})

		products, err := c.LoadProducts(t.Context(), stored)
		require.NoError(t, err)
		assert.Equal(t, products[1:7], collectItems(t, c.ScanProducts(t.Context(), stored[1], stored[6])))
		withoutText, err := c.LoadWithoutText(t.Context(), stored)
		require.NoError(t, err)
		for i, p := range withoutText {
			assert.Zero(t, p.CountTextBytes())
			assert.Equal(t, products[i].Images, p.Images)
		}
		assert.True(t, c.bufferedText.TryAcquire(maxBufferedBytes), "every reservation is released")
	})
}

func TestScanReadsMoreThanOnePage(t *testing.T) {
	t.Parallel()
	c := openCatalog(t, testenv.NewSQLiteBackend(t))
	changes := make([]Change, scanPageSize+1)
	for i := range changes {
		changes[i].Input.Name = NewField("Mug")
	}
	_, err := c.SaveAll(t.Context(), changes, nil)
	require.NoError(t, err)
	assert.Len(t, collectItems(t, c.ScanProducts(t.Context(), 0, 1<<40)), len(changes))
}

func TestOnlyLargeReadsWaitForAFullReadBuffer(t *testing.T) {
	t.Parallel()
	c := openCatalog(t, testenv.NewSQLiteBackend(t))
	ids := saveWithDescriptions(t, c, 10, 600_000)
	require.True(t, c.bufferedText.TryAcquire(maxBufferedBytes))
	assert.Len(t, collectItems(t, c.StreamProducts(t.Context(), []int64{ids[0], 999})), 1)

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		// Even an empty reservation fails once a reader is waiting.
		testenv.WaitUntil(t, "a waiting reader", func() bool { return !c.bufferedText.TryAcquire(0) })
		cancel()
	}()
	var streamErr error
	for _, err := range c.StreamProducts(ctx, ids) {
		streamErr = err
	}
	assert.ErrorIs(t, streamErr, context.Canceled)
}
