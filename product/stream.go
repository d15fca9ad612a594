package product

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"aftersave/internal/database"
)

const (
	// MaxChunkBytes limits the text (see CountTextBytes) that one query reads for a chunk, unless one product has more.
	MaxChunkBytes = 512 << 10
	// maxBufferedBytes limits the text in the large chunks of all readers of a Catalog. Further readers wait.
	maxBufferedBytes = 32 << 20
	// scanPageSize is the number of products whose text sizes a scan reads with one query.
	scanPageSize = 500
)

// productChunk is a consecutive part of the ids that a reader requested.
type productChunk struct {
	// ids is in the requested order.
	ids []int64
	// products is sorted by id, and has no images yet.
	products []Product
}

// StreamProducts yields the products of ids that exist, in the order of ids and in bounded memory. It holds no database
// connection while the loop body runs. The body must not retain the text of every product, nor start another
// stream, which could wait for the memory that this one holds.
func (c *Catalog) StreamProducts(ctx context.Context, ids []int64) iter.Seq2[Product, error] {
	return flattenChunks(ctx, c.readChunks(ctx, ids), c.completeProducts)
}

// ScanProducts yields the products with ids from firstID to lastID, sorted by id and in bounded memory. The loop body
// must not retain the text of every product, nor start another stream.
func (c *Catalog) ScanProducts(ctx context.Context, firstID, lastID int64) iter.Seq2[Product, error] {
	return flattenChunks(ctx, c.readChunksInRange(ctx, firstID, lastID), c.completeProducts)
}

// completeProducts returns chunk.products with their images, in the order of chunk.ids.
func (c *Catalog) completeProducts(ctx context.Context, chunk productChunk) ([]Product, error) {
	if err := readImages(ctx, c.db, chunk.products); err != nil {
		return nil, err
	}
	return reorderProducts(chunk.products, chunk.ids), nil
}

// flattenChunks yields the items that convert returns for each of chunks. It ends after the first error.
func flattenChunks[T any](
	ctx context.Context, chunks iter.Seq2[productChunk, error],
	convert func(context.Context, productChunk) ([]T, error),
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for chunk, err := range chunks {
			var items []T
			if err == nil {
				items, err = convert(ctx, chunk)
			}
			if err != nil {
				var zero T
				yield(zero, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

// readChunks first reads the products whose text is within an equal share of MaxChunkBytes. Usually that is all
// of ids, and no other query is needed.
func (c *Catalog) readChunks(ctx context.Context, ids []int64) iter.Seq2[productChunk, error] {
	return func(yield func(productChunk, error) bool) {
		if len(ids) == 0 {
			return
		}
		smallProducts, err := c.readSmallProducts(ctx, ids, MaxChunkBytes/len(ids))
		if err != nil || len(smallProducts) == len(ids) {
			yield(productChunk{ids: ids, products: smallProducts}, err)
			return
		}
		isSmall := func(id int64) bool { return findProduct(smallProducts, id) != nil }
		sizes, err := c.readTextSizes(ctx, slices.DeleteFunc(slices.Clone(ids), isSmall))
		// There are no sizes if none of the remaining products exists.
		if err != nil || len(sizes.ids) == 0 {
			yield(productChunk{ids: ids, products: smallProducts}, err)
			return
		}
		c.yieldLargeChunks(ctx, ids, sizes, smallProducts, yield)
	}
}

func (c *Catalog) readChunksInRange(ctx context.Context, firstID, lastID int64) iter.Seq2[productChunk, error] {
	return func(yield func(productChunk, error) bool) {
		var sizes textSizes
		readPage := func(afterID int64) (_ []int64, err error) {
			sizes, err = c.readTextSizesInRange(ctx, afterID+1, lastID, scanPageSize)
			return sizes.ids, err
		}
		for ids, err := range database.ReadKeyPages(firstID-1, readPage) {
			if err != nil {
				yield(productChunk{}, err)
				return
			}
			// A partial page is the last one, so the query for an empty page is skipped.
			if !c.yieldLargeChunks(ctx, ids, sizes, nil, yield) || len(ids) < scanPageSize {
				return
			}
		}
	}
}

// yieldLargeChunks splits ids into chunks by sizes, which covers each product that is not in preloaded.
// It reserves each chunk's size in c.bufferedText until yield returns, and reports whether to continue.
func (c *Catalog) yieldLargeChunks(
	ctx context.Context, ids []int64, sizes textSizes, preloaded []Product, yield func(productChunk, error) bool,
) bool {
	yieldChunk := func(chunkIDs []int64, chunkBytes int64) bool {
		reservedBytes := min(chunkBytes, maxBufferedBytes)
		if err := c.bufferedText.Acquire(ctx, reservedBytes); err != nil {
			yield(productChunk{}, fmt.Errorf("wait for %d bytes of read buffer: %w", reservedBytes, err))
			return false
		}
		defer c.bufferedText.Release(reservedBytes)
		unreadIDs := slices.DeleteFunc(slices.Clone(chunkIDs), func(id int64) bool { return sizes.bytesByID[id] == 0 })
		products, err := c.readProducts(ctx, c.db, unreadIDs, noLock)
		products = append(products, reorderProducts(preloaded, chunkIDs)...)
		slices.SortFunc(products, func(a, b Product) int { return cmp.Compare(a.ID, b.ID) })
		return yield(productChunk{ids: chunkIDs, products: products}, err) && err == nil
	}
	for len(ids) > 0 {
		idCount, chunkBytes := sizes.measureNextChunk(ids)
		if !yieldChunk(ids[:idCount], chunkBytes) {
			return false
		}
		ids = ids[idCount:]
	}
	return true
}

// measureNextChunk returns the length and text size of the longest prefix of ids that is within MaxChunkBytes.
// The length is at least 1.
func (s textSizes) measureNextChunk(ids []int64) (idCount int, chunkBytes int64) {
	for _, id := range ids {
		if idCount > 0 && chunkBytes+s.bytesByID[id] > MaxChunkBytes {
			break
		}
		idCount++
		chunkBytes += s.bytesByID[id]
	}
	return idCount, chunkBytes
}
