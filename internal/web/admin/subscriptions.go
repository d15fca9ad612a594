package admin

import (
	"fmt"
	"net/http"
	"time"

	"aftersave/internal/notify"
	"aftersave/internal/notify/subscription"
)

const subscriptionsPage = "/admin/subscriptions"

type subscriptionRow struct {
	subscription.Subscription
	// ProductName is empty unless the subscription's topic is an existing product.
	ProductName string
}

type subscriptionList struct {
	Subscriptions []subscriptionRow
	Next          string
}

type subscriptionPage struct {
	Subscription subscriptionRow
	Deliveries   []notify.Delivery
	Next         string
}

// CanRetry reports whether the page shows a retry button for delivery. It is false for sent mail and for
// unsubscribed recipients, which History.RetryDelivery rejects.
func (p subscriptionPage) CanRetry(delivery notify.Delivery) bool {
	if p.Subscription.Status == subscription.StatusUnsubscribed {
		return false
	}
	switch delivery.State {
	case notify.StateRetrying, notify.StateFailed, notify.StateExpired:
		return true
	case notify.StateSent:
		return p.Subscription.IsWebhook()
	default:
		return false
	}
}

func (s *Site) listSubscriptions(page *pageContext) error {
	filter := subscription.Filter{
		Address: page.GetParameter("address"),
		Before:  page.parseCursor(),
		Limit:   pageSize + 1,
	}
	found, err := s.services.Notifier.SubscriptionStore.ListSubscriptions(page.ctx, filter)
	if err != nil {
		return err
	}
	var list subscriptionList
	found, list.Next = splitPage(found, func(item subscription.Subscription) int64 { return item.ID })
	list.Subscriptions, err = s.buildSubscriptionRows(page, found...)
	if err != nil {
		return err
	}
	return page.renderTemplate(http.StatusOK, "subscriptions", list)
}

func (s *Site) buildSubscriptionRows(
	page *pageContext, subscriptions ...subscription.Subscription,
) ([]subscriptionRow, error) {
	var productIDs []int64
	for _, item := range subscriptions {
		productIDs = append(productIDs, item.ProductID)
	}
	names, err := s.loadProductNames(page, productIDs)
	if err != nil {
		return nil, err
	}
	var rows []subscriptionRow
	for _, item := range subscriptions {
		rows = append(rows, subscriptionRow{Subscription: item, ProductName: names[item.ProductID]})
	}
	return rows, nil
}

func (s *Site) showSubscription(page *pageContext) error {
	found, err := s.services.Notifier.SubscriptionStore.ReadSubscription(page.ctx, page.parsePathID("id"))
	if err != nil {
		return err
	}
	page.scheduleRefresh(2 * time.Second)
	return s.renderSubscription(page, found)
}

func (s *Site) renderSubscription(page *pageContext, shown subscription.Subscription) error {
	rows, err := s.buildSubscriptionRows(page, shown)
	if err != nil {
		return err
	}
	history := s.services.Notifier.History
	deliveries, err := history.ListDeliveries(page.ctx, shown.ID, page.parseCursor(), pageSize+1)
	if err != nil {
		return err
	}
	data := subscriptionPage{Subscription: rows[0]}
	data.Deliveries, data.Next = splitPage(deliveries, func(item notify.Delivery) int64 { return item.ID })
	return page.renderTemplate(http.StatusOK, "subscription", data)
}

func (s *Site) deleteSubscription(page *pageContext) error {
	if err := s.services.Notifier.Registry.DeleteSubscription(page.ctx, page.parsePathID("id")); err != nil {
		return err
	}
	return page.redirectTo(subscriptionsPage + "?notice=deleted")
}

func (s *Site) retryDelivery(page *pageContext) error {
	subscriptionID := page.parsePathID("id")
	deliveryID := page.parsePathID("delivery")
	if err := s.services.Notifier.History.RetryDelivery(page.ctx, subscriptionID, deliveryID); err != nil {
		return err
	}
	return page.redirectBack(fmt.Sprint(subscriptionsPage, "/", subscriptionID), "retried")
}
