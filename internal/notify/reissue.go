package notify

import (
	"context"
	"slices"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/product"
)

// retractionWindow is how long before a product is unpublished a delivery may have been cancelled or skipped,
// and still be reissued. It covers an operator who cancels the mail first and unpublishes the product afterwards.
const retractionWindow = time.Hour

// reissueFinder finds the notices that must be issued again.
type reissueFinder struct {
	latestNotices *database.Batcher[int64, []noticeProgress]
}

func newReissueFinder(store *deliveryStore) *reissueFinder {
	return &reissueFinder{latestNotices: database.NewBatcher(store.readLatestNotices)}
}

// findUndelivered returns the notices of productID that records invalidate before all of their deliveries are sent.
// Each is reissued, because the product was unpublished or the price in its body has increased.
func (f *reissueFinder) findUndelivered(
	ctx context.Context, productID int64, records []product.ChangeRecord,
) ([]occurrence, error) {
	unpublishIndex := slices.IndexFunc(records, func(record product.ChangeRecord) bool {
		return record.Before.Visible && !record.After.Visible
	})
	hasPriceIncrease := slices.ContainsFunc(records, func(record product.ChangeRecord) bool {
		return record.Before.Visible && record.Before.Price.Less(record.After.Price)
	})
	if unpublishIndex < 0 && !hasPriceIncrease {
		return nil, nil
	}
	latestNotices, err := f.latestNotices.Do(ctx, productID)
	if err != nil {
		return nil, err
	}
	var undelivered []occurrence
	for _, latest := range latestNotices {
		needsReissue := latest.IsPending && latest.Event == subscription.EventPriceDropped
		if unpublishIndex >= 0 {
			windowStart := records[unpublishIndex].SavedAt.Add(-retractionWindow)
			needsReissue = latest.IsPending || latest.LastDroppedAt > windowStart
		}
		if needsReissue {
			reissue := latest.occurrence
			reissue.OriginID = latest.getOriginID()
			reissue.SupersededID = latest.ID
			undelivered = append(undelivered, reissue)
		}
	}
	return undelivered, nil
}
