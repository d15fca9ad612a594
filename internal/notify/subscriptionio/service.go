// Package subscriptionio imports and exports subscriptions and opt-outs as spreadsheets.
package subscriptionio

import (
	"aftersave/internal/notify"
	"aftersave/internal/notify/subscription"
	"aftersave/product"
)

// Service runs imports and exports.
type Service struct {
	catalog   *product.Catalog
	store     *subscription.Store
	registry  *subscription.Registry
	blocklist *notify.Blocklist
}

// NewService returns a Service that resolves product references in catalog.
func NewService(catalog *product.Catalog, notifications *notify.Services) *Service {
	return &Service{
		catalog:   catalog,
		store:     notifications.SubscriptionStore,
		registry:  notifications.Registry,
		blocklist: notifications.Blocklist,
	}
}
