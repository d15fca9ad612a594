package product

import (
	"context"
	"fmt"
	"math"
	"slices"
)

// HistoryEntry is one change, with the product before and after it. A product that did not exist has Deleted set,
// and empty fields.
type HistoryEntry struct {
	ChangeRecord
	ProductBefore, ProductAfter Product
}

// ListHistory returns the recorded changes of up to limit versions below beforeVersion, newest first. A beforeVersion
// of 0 starts at the latest version. It also works for a deleted product. The result nextVersion is the beforeVersion
// of the next page, or 0. The cost grows with the number of changes since the oldest one returned.
func (c *Catalog) ListHistory(
	ctx context.Context, productID, beforeVersion int64, limit int,
) (entries []HistoryEntry, nextVersion int64, err error) {
	products, err := c.loadJobProducts(ctx, c.db, []int64{productID}, noLock)
	if err != nil {
		return nil, 0, err
	}
	state := *products[0]
	if beforeVersion == 0 {
		beforeVersion = math.MaxInt64
	}
	// The extra record shows whether there is a next page. The version of a deleted product is 0, so all are read.
	afterVersion := max(min(beforeVersion-1, state.Version)-int64(limit)-1, 0)
	history, err := c.ReadHistory(ctx, &state, afterVersion)
	if err != nil {
		return nil, 0, err
	}
	if state.Deleted && len(history.Records) == 0 {
		return nil, 0, ErrNotFound
	}
	for _, record := range slices.Backward(history.Records) {
		if len(entries) == limit {
			return entries, entries[limit-1].Version, nil
		}
		after := state
		if err := record.revertProduct(&state); err != nil {
			return nil, 0, fmt.Errorf("revert change %d of product %d: %w", record.Version, productID, err)
		}
		if record.Version < beforeVersion {
			entries = append(entries, HistoryEntry{ChangeRecord: record, ProductBefore: state, ProductAfter: after})
		}
	}
	return entries, 0, nil
}
