package product

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"aftersave/internal/database"
	"aftersave/jobs"
)

// LoadProducts returns the products of ids that exist, in the order of ids.
func (c *Catalog) LoadProducts(ctx context.Context, ids []int64) ([]Product, error) {
	products, err := c.readProductsWithImages(ctx, c.db, ids, noLock)
	return reorderProducts(products, ids), err
}

// LoadWithoutText returns the products of ids that exist, in the order of ids, without the fields that
// Product.DropText clears.
func (c *Catalog) LoadWithoutText(ctx context.Context, ids []int64) ([]Product, error) {
	products, err := c.readProductsWithoutText(ctx, ids)
	if err != nil {
		return nil, err
	}
	return c.completeProducts(ctx, productChunk{ids: ids, products: products})
}

// LoadRange returns up to limit products with ids from firstID to lastID, sorted by id.
func (c *Catalog) LoadRange(ctx context.Context, firstID, lastID int64, limit int) ([]Product, error) {
	products, err := c.readProductsInRange(ctx, firstID, lastID, limit)
	if err != nil {
		return nil, err
	}
	return products, readImages(ctx, c.db, products)
}

// LoadForJob returns the current state of the product whose id is job.Key. Concurrent jobs share one query.
// If the product no longer exists, the result has Deleted set.
func (c *Catalog) LoadForJob(ctx context.Context, job *jobs.Job) (*Product, error) {
	p, err := c.loadBatcher.Do(ctx, job.Key)
	if err == nil && p.Deleted && c.db.Dialect == database.MySQL {
		// A proxy can send a plain SELECT to a replica that lacks the row. Only the primary serves a locking read.
		p, err = c.lockingLoadBatcher.Do(ctx, job.Key)
	}
	if err != nil {
		return nil, fmt.Errorf("load product %d: %w", job.Key, err)
	}
	if p.Deleted {
		job.DeleteTimeline()
	}
	return p, nil
}

// loadJobProducts returns a separate Product for each of ids, with Deleted set if reader has no row for it.
func (c *Catalog) loadJobProducts(
	ctx context.Context, reader database.Reader, ids []int64, lockClause string,
) ([]*Product, error) {
	stored, err := c.readProductsWithImages(ctx, reader, ids, lockClause)
	if err != nil {
		return nil, err
	}
	products := make([]*Product, len(ids))
	for i, id := range ids {
		p := Product{ID: id, Deleted: true}
		if match := findProduct(stored, id); match != nil {
			p = *match
			p.Images = slices.Clone(p.Images)
		}
		products[i] = &p
	}
	return products, nil
}

func (c *Catalog) lockJobProducts(ctx context.Context, tx *database.Tx, ids []int64) ([]*Product, error) {
	return c.loadJobProducts(ctx, tx, ids, tx.ForUpdate())
}

// readProductsWithImages returns the products of ids that exist, sorted by id.
func (c *Catalog) readProductsWithImages(
	ctx context.Context, reader database.Reader, ids []int64, lockClause string,
) ([]Product, error) {
	products, err := c.readProducts(ctx, reader, ids, lockClause)
	if err != nil {
		return nil, err
	}
	return products, readImages(ctx, reader, products)
}

// findProduct returns the element of sortedProducts, which is sorted by id, that has id, or nil.
func findProduct(sortedProducts []Product, id int64) *Product {
	compareID := func(p Product, id int64) int { return cmp.Compare(p.ID, id) }
	index, found := slices.BinarySearchFunc(sortedProducts, id, compareID)
	if !found {
		return nil
	}
	return &sortedProducts[index]
}

// reorderProducts returns the elements of sortedProducts, which is sorted by id, that are in ids, in that order.
func reorderProducts(sortedProducts []Product, ids []int64) []Product {
	reordered := make([]Product, 0, len(sortedProducts))
	for _, id := range ids {
		if p := findProduct(sortedProducts, id); p != nil {
			reordered = append(reordered, *p)
		}
	}
	return reordered
}
