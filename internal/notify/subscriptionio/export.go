package subscriptionio

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"aftersave/internal/catalogio/spreadsheet"
	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/product"
)

// Export writes a row for each blocked address, and then one for each active subscription.
// Opt-outs come first, so that importing a truncated file cannot subscribe an address that has opted out.
func (s *Service) Export(ctx context.Context, out io.Writer, kind spreadsheet.Format) error {
	columns := make([]spreadsheet.Column, fieldSecret)
	for field := range fieldSecret {
		columns[field].Name = field.String()
	}
	return spreadsheet.Write(out, kind, columns, func(emit func([]string) error) error {
		if err := s.exportBlockedAddresses(ctx, emit); err != nil {
			return err
		}
		return s.exportSubscriptions(ctx, emit)
	})
}

func (s *Service) exportBlockedAddresses(ctx context.Context, emit func([]string) error) error {
	for blocked, err := range s.store.ListBlockedAddresses(ctx) {
		if err != nil {
			return err
		}
		row := record{fieldEmail: blocked.Email, fieldStatus: string(blocked.Status)}
		if blocked.Email == "" {
			row[fieldEmailHash] = blocked.SHA256
		}
		if err := emit(row[:fieldSecret]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Service) exportSubscriptions(ctx context.Context, emit func([]string) error) error {
	getID := func(entry subscription.Subscription) int64 { return entry.ID }
	readPage := func(beforeID int64) ([]subscription.Subscription, error) {
		return s.store.ListSubscriptions(ctx, subscription.Filter{Limit: subscription.MaxBatchSize, Before: beforeID})
	}
	for page, err := range database.ReadPages(0, getID, readPage) {
		if err != nil {
			return err
		}
		productsByID, err := s.loadProducts(ctx, page)
		if err != nil {
			return err
		}
		for _, entry := range page {
			target := productsByID[entry.ProductID]
			isProductDeleted := entry.ProductID != 0 && target == nil
			if entry.Status != subscription.StatusActive || isProductDeleted {
				continue
			}
			row := buildRecord(entry, target)
			if err := emit(row[:fieldSecret]); err != nil {
				return err
			}
		}
	}
	return nil
}

// loadProducts returns the products that the subscriptions in page refer to, by id.
func (s *Service) loadProducts(
	ctx context.Context, page []subscription.Subscription,
) (map[int64]*product.Product, error) {
	ids := make([]int64, len(page))
	for i, entry := range page {
		ids[i] = entry.ProductID
	}
	slices.Sort(ids)
	products, err := s.catalog.LoadWithoutText(ctx, slices.Compact(ids))
	if err != nil {
		return nil, fmt.Errorf("load subscribed products: %w", err)
	}
	productsByID := map[int64]*product.Product{}
	for i := range products {
		productsByID[products[i].ID] = &products[i]
	}
	return productsByID, nil
}

// buildRecord returns the exported row of entry. target is nil unless entry is a subscription to one product.
func buildRecord(entry subscription.Subscription, target *product.Product) record {
	row := record{
		fieldEmail:      entry.Email,
		fieldWebhookURL: entry.WebhookURL,
		fieldStatus:     string(entry.Status),
		fieldGroupID:    entry.GroupID,
		fieldCategory:   entry.Category,
		fieldKeyword:    entry.Keyword,
		fieldEvents:     strings.Join(entry.Events, ", "),
		fieldLanguage:   entry.Language,
	}
	if target != nil {
		row[fieldProductID] = strconv.FormatInt(target.ID, 10)
		row[fieldExternalID] = target.ExternalID
		row[fieldSKU] = target.SKU
		row[fieldProductName] = target.Name
	}
	return row
}
