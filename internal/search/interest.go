package search

import (
	"context"
	"strings"
	"time"

	"aftersave/internal/database"
	"aftersave/jobs"
)

const (
	// subscriptionPoints is the score of a subscription. A view scores 1.
	subscriptionPoints = 10
	// rankDelay lets one ranking job process many view reports.
	rankDelay = 2 * time.Second
)

// ViewCount is the number of views of one product since the previous report.
type ViewCount struct {
	ProductID int64
	// ExternalID identifies the product if ProductID is 0.
	ExternalID string
	Count      int64
}

// Subscription is a product subscription that a transaction adds or removes.
type Subscription struct {
	ProductID int64
	CreatedAt database.Time
	IsRemoved bool
}

// convertToDay returns the number of whole days from the Unix epoch to t.
func convertToDay(t database.Time) int64 { return int64(t) / (24 * time.Hour).Microseconds() }

// RecordViews adds views to today's interest, and returns how many elements identify an existing product.
func (x *Index) RecordViews(ctx context.Context, views []ViewCount) (acceptedCount int, err error) {
	idsByKey, err := x.resolveViewKeys(ctx, views)
	if err != nil {
		return 0, err
	}
	var increments []interest
	today := convertToDay(x.db.Now())
	for _, view := range views {
		if id, exists := idsByKey[view.buildKey()]; exists {
			increments = append(increments, interest{ProductID: id, Day: today, Points: view.Count})
		}
	}
	err = x.db.Write(ctx, func(tx *database.Tx) error { return recordInterest(ctx, tx, x.queue, increments) })
	return len(increments), err
}

// viewKey identifies a product by exactly one of its fields.
type viewKey struct {
	productID  int64
	externalID string
}

func (v ViewCount) buildKey() viewKey {
	return viewKey{productID: v.ProductID, externalID: strings.TrimSpace(v.ExternalID)}
}

// resolveViewKeys maps the key of each element of views whose product exists to the product id.
func (x *Index) resolveViewKeys(ctx context.Context, views []ViewCount) (map[viewKey]int64, error) {
	var ids []int64
	var externalIDs []string
	for _, view := range views {
		key := view.buildKey()
		if key.productID != 0 {
			ids = append(ids, key.productID)
		} else {
			externalIDs = append(externalIDs, key.externalID)
		}
	}
	targets, err := x.catalog.FindViewTargets(ctx, ids, externalIDs)
	if err != nil {
		return nil, err
	}
	idsByKey := map[viewKey]int64{}
	for _, target := range targets {
		idsByKey[viewKey{productID: target.ID}] = target.ID
		if target.ExternalID != "" {
			idsByKey[viewKey{externalID: target.ExternalID}] = target.ID
		}
	}
	return idsByKey, nil
}

// RecordSubscriptions adds subscriptionPoints to the interest of each subscription's product and creation day,
// or subtracts them if it is removed.
func RecordSubscriptions(ctx context.Context, tx *database.Tx, queue *jobs.Queue, subscriptions []Subscription) error {
	increments := make([]interest, len(subscriptions))
	for i, subscription := range subscriptions {
		points := int64(subscriptionPoints)
		if subscription.IsRemoved {
			points = -points
		}
		day := convertToDay(subscription.CreatedAt)
		increments[i] = interest{ProductID: subscription.ProductID, Day: day, Points: points}
	}
	return recordInterest(ctx, tx, queue, increments)
}

// recordInterest stores increments and enqueues the ranking job.
func recordInterest(ctx context.Context, tx *database.Tx, queue *jobs.Queue, increments []interest) error {
	if len(increments) == 0 {
		return nil
	}
	if err := addInterest(ctx, tx, increments); err != nil {
		return err
	}
	queue.Enqueue(tx, jobs.Request{Kind: RankKind, Source: jobs.SourceSave, Delay: rankDelay})
	return nil
}
