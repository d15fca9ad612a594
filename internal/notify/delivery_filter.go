package notify

import (
	"context"

	"aftersave/internal/notify/subscription"
	"aftersave/internal/validation"
	"aftersave/product"
)

// fullProductLoader loads products with all of their fields, and omits those that do not exist.
type fullProductLoader interface {
	LoadProducts(ctx context.Context, ids []int64) ([]product.Product, error)
}

// deliveryFilter decides, directly before a delivery is sent, whether it is still valid.
type deliveryFilter struct {
	subscriptions *subscription.Store
	matcher       *Matcher
	products      fullProductLoader
}

// checkDelivery reports whether delivery should be sent. If not, it records the final state and reason in result.
func (f *deliveryFilter) checkDelivery(ctx context.Context, delivery *pendingDelivery, result *outcome) (bool, error) {
	switch {
	case delivery.notice == nil:
		result.recordState(delivery, StateExpired, formatReason(validation.CodeDeliveryPruned))
	case !delivery.notice.matchesProduct(delivery.product):
		result.recordState(delivery, StateSkipped, reasonChangeReverted)
	case delivery.isSuperseded():
		result.recordState(delivery, StateSkipped, formatReason(validation.CodeDeliverySuperseded))
	case delivery.isDuplicate(result.sentOriginIDs):
		result.recordState(delivery, StateSkipped, formatReason(validation.CodeDeliveryDuplicate))
	case delivery.SubscriptionExists:
		return true, nil
	default:
		return f.reassignSubscription(ctx, delivery, result)
	}
	return false, nil
}

// reassignSubscription replaces the deleted subscription of delivery with another matching subscription of
// its recipient. If there is none, it records the cancellation in result and returns false.
func (f *deliveryFilter) reassignSubscription(
	ctx context.Context, delivery *pendingDelivery, result *outcome,
) (bool, error) {
	// Categories and keywords match fields that delivery.product lacks.
	products, err := f.products.LoadProducts(ctx, []int64{delivery.product.ID})
	if err != nil {
		return false, err
	}
	p := delivery.product
	if len(products) > 0 {
		p = &products[0]
	}
	topics, err := f.matcher.FindTopics(ctx, p)
	if err != nil {
		return false, err
	}
	id, err := f.subscriptions.FindSubscriptionID(ctx, delivery.RecipientID, delivery.notice.Event, topics)
	if err != nil {
		return false, err
	}
	if id == 0 {
		result.recordState(delivery, StateCancelled, formatReason(validation.CodeDeliverySubscriptionDeleted))
		return false, nil
	}
	delivery.SubscriptionID = id
	return true, nil
}
