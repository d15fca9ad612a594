package view

import (
	"context"

	"aftersave/product"
)

// NewProductWithStatus returns the view of snapshot.Product, with Processing set.
func NewProductWithStatus(snapshot *product.Snapshot) Product {
	view := NewProduct(&snapshot.Product)
	view.Processing = NewProcessing(snapshot.JobStatus)
	return view
}

// LoadProducts returns the views of the products of ids that exist, in the order of ids and with Processing set.
func LoadProducts(ctx context.Context, catalog *product.Catalog, ids []int64) ([]Product, error) {
	snapshots, err := catalog.LoadSnapshots(ctx, ids)
	return convertSnapshots(snapshots), err
}

// LoadWithoutText omits the fields that Product.DropText clears, and sets Processing.
func LoadWithoutText(ctx context.Context, catalog *product.Catalog, ids []int64) ([]Product, error) {
	snapshots, err := catalog.LoadSnapshotsWithoutText(ctx, ids)
	return convertSnapshots(snapshots), err
}

func convertSnapshots(snapshots []product.Snapshot) []Product {
	views := make([]Product, len(snapshots))
	for i := range snapshots {
		views[i] = NewProductWithStatus(&snapshots[i])
	}
	return views
}
