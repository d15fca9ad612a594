package notify

import (
	"context"
	"maps"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/product"
)

// pageSize is the number of deliveries that a job reads in one query.
const pageSize = 200

// pageRequest selects pending deliveries of one recipient. The default order is oldest first, with deferred ones last.
type pageRequest struct {
	recipientID   int64
	isWebhook     bool
	afterNoticeID int64
	limit         int
	newestFirst   bool
	// omitDetails leaves the notice, product and history fields of the deliveries nil.
	omitDetails bool
}

// productReader reads the parts of products that deliveries need.
type productReader interface {
	subscription.ProductLoader
	ReadNames(ctx context.Context, ids []int64) ([]product.Product, error)
}

// deliveryReader reads pending deliveries. Concurrent jobs share its queries.
type deliveryReader struct {
	store    *deliveryStore
	products productReader
	batcher  *database.Batcher[pageRequest, []pendingDelivery]
}

func newDeliveryReader(store *deliveryStore, products productReader) *deliveryReader {
	reader := &deliveryReader{store: store, products: products}
	reader.batcher = database.NewBatcher(reader.readPages)
	return reader
}

func (r *deliveryReader) readPage(ctx context.Context, request pageRequest) ([]pendingDelivery, error) {
	return r.batcher.Do(ctx, request)
}

func (r *deliveryReader) readPages(ctx context.Context, requests []pageRequest) ([][]pendingDelivery, error) {
	pages, err := r.store.readPendingDeliveries(ctx, requests)
	if err != nil {
		return nil, err
	}
	var mailDeliveries, webhookDeliveries []*pendingDelivery
	for i, request := range requests {
		if request.omitDetails {
			continue
		}
		for j := range pages[i] {
			if request.isWebhook {
				webhookDeliveries = append(webhookDeliveries, &pages[i][j])
			} else {
				mailDeliveries = append(mailDeliveries, &pages[i][j])
			}
		}
	}
	if err := r.attachDetails(ctx, mailDeliveries, false); err != nil {
		return nil, err
	}
	return pages, r.attachDetails(ctx, webhookDeliveries, true)
}

// attachDetails sets the notice, product and history fields of deliveries, which all use one channel.
func (r *deliveryReader) attachDetails(ctx context.Context, deliveries []*pendingDelivery, isWebhook bool) error {
	if len(deliveries) == 0 {
		return nil
	}
	noticeIDs := make([]int64, len(deliveries))
	for i, delivery := range deliveries {
		noticeIDs[i] = delivery.NoticeID
	}
	notices, err := r.store.readNotices(ctx, sortUnique(noticeIDs), isWebhook)
	if err != nil {
		return err
	}
	products, err := r.loadProducts(ctx, notices)
	if err != nil {
		return err
	}
	if !isWebhook {
		if err := r.attachTranslations(ctx, products); err != nil {
			return err
		}
	}
	var needingHistory []*pendingDelivery
	for _, delivery := range deliveries {
		delivery.notice = notices[delivery.NoticeID]
		if delivery.notice == nil {
			continue
		}
		delivery.product = products[delivery.notice.ProductID]
		if delivery.notice.needsHistory(isWebhook) {
			needingHistory = append(needingHistory, delivery)
		}
	}
	return r.store.attachHistory(ctx, needingHistory)
}

// attachTranslations sets the translated names of products, which LoadWithoutText omits.
func (r *deliveryReader) attachTranslations(ctx context.Context, productsByID map[int64]*product.Product) error {
	named, err := r.products.ReadNames(ctx, slices.Collect(maps.Keys(productsByID)))
	for _, p := range named {
		productsByID[p.ID].Translations = p.Translations
	}
	return err
}

// loadProducts returns the products of notices by id. One that no longer exists has only ID and Deleted set.
func (r *deliveryReader) loadProducts(
	ctx context.Context, notices map[int64]*notice,
) (map[int64]*product.Product, error) {
	products := map[int64]*product.Product{}
	for _, n := range notices {
		products[n.ProductID] = &product.Product{ID: n.ProductID, Deleted: true}
	}
	existing, err := r.products.LoadWithoutText(ctx, slices.Sorted(maps.Keys(products)))
	if err != nil {
		return nil, err
	}
	for i := range existing {
		products[existing[i].ID] = &existing[i]
	}
	return products, nil
}
