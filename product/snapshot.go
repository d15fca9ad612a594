package product

import (
	"context"
	"fmt"
	"iter"

	"aftersave/jobs"
)

// Snapshot is a product with the status of its post-processing job.
type Snapshot struct {
	Product
	JobStatus jobs.Status
}

// LoadSnapshots returns a snapshot of each product of ids that exists, in the order of ids.
func (c *Catalog) LoadSnapshots(ctx context.Context, ids []int64) ([]Snapshot, error) {
	products, err := c.readProducts(ctx, c.db, ids, noLock)
	if err != nil {
		return nil, err
	}
	return c.buildSnapshots(ctx, productChunk{ids: ids, products: products})
}

// LoadSnapshotsWithoutText is like LoadSnapshots, but omits the fields that Product.DropText clears.
func (c *Catalog) LoadSnapshotsWithoutText(ctx context.Context, ids []int64) ([]Snapshot, error) {
	products, err := c.readProductsWithoutText(ctx, ids)
	if err != nil {
		return nil, err
	}
	return c.buildSnapshots(ctx, productChunk{ids: ids, products: products})
}

// StreamSnapshots yields the result of LoadSnapshots in bounded memory. The loop body must not retain the text
// of every product, nor start another stream.
func (c *Catalog) StreamSnapshots(ctx context.Context, ids []int64) iter.Seq2[Snapshot, error] {
	return flattenChunks(ctx, c.readChunks(ctx, ids), c.buildSnapshots)
}

// buildSnapshots returns the snapshots of chunk.products, with their images, in the order of chunk.ids.
func (c *Catalog) buildSnapshots(ctx context.Context, chunk productChunk) ([]Snapshot, error) {
	snapshots := make([]Snapshot, 0, len(chunk.products))
	if len(chunk.products) == 0 {
		return snapshots, nil
	}
	// Statuses are read after products and before images, so that the state "done" is never returned with a newer
	// version or with an image that is still pending.
	statuses, err := c.queue.ReadStatuses(ctx, PostprocessKind, chunk.ids)
	if err != nil {
		return nil, fmt.Errorf("read job statuses: %w", err)
	}
	products, err := c.completeProducts(ctx, chunk)
	for _, p := range products {
		snapshots = append(snapshots, Snapshot{Product: p, JobStatus: statuses[p.ID]})
	}
	return snapshots, err
}
