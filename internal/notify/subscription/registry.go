package subscription

import (
	"context"
	"errors"

	"aftersave/internal/database"
	"aftersave/internal/search"
	"aftersave/internal/validation"
	"aftersave/jobs"
)

// MaxBatchSize is the maximum number of inputs of Registry.SubscribeAll and Store.BlockRecipients.
const MaxBatchSize = 500

// ErrOptedOut reports a request to mail an address that has unsubscribed.
var ErrOptedOut = validation.New(validation.CodeRecipientOptedOut, nil)

var errRollBack = errors.New("roll back the transaction")

// Result is the outcome of one Request.
type Result struct {
	Subscription Subscription
	// Created is false if the subscription already existed. The request's events were then added to it.
	Created bool
	// Err is nil, ErrOptedOut, or of type validation.Errors.
	Err error
}

// DeleteHook is called in the transaction that deletes a subscription.
type DeleteHook func(ctx context.Context, tx *database.Tx, deleted Subscription) error

// Registry creates, changes and deletes subscriptions.
type Registry struct {
	store        *Store
	validator    Validator
	queue        *jobs.Queue
	onDelete     DeleteHook
	writeBatcher *database.Batcher[parsedRequest, Result]
}

// NewRegistry returns a Registry that enqueues updates of product popularity in queue.
func NewRegistry(store *Store, validator Validator, queue *jobs.Queue, onDelete DeleteHook) *Registry {
	registry := &Registry{store: store, validator: validator, queue: queue, onDelete: onDelete}
	registry.writeBatcher = database.NewWriteBatcher(store.db, registry.writeRequests)
	return registry
}

// Subscribe creates or extends one subscription. If the request is rejected, the error is Result.Err.
func (r *Registry) Subscribe(ctx context.Context, request Request) (Result, error) {
	requests, err := r.validator.parseRequests(ctx, []Request{request})
	if err != nil {
		return Result{}, err
	}
	parsed := requests[0]
	if len(parsed.fieldErrors) > 0 {
		return Result{Err: parsed.fieldErrors}, parsed.fieldErrors
	}
	parsed.reactivates = true
	result, err := r.writeBatcher.Do(ctx, parsed)
	if err != nil {
		return Result{}, err
	}
	return result, result.Err
}

// SubscribeAll applies requests in one transaction. A rejected request sets Err in its Result, and does not affect
// the others. With dryRun, it returns the same results and rolls the transaction back.
func (r *Registry) SubscribeAll(ctx context.Context, requests []Request, dryRun bool) ([]Result, error) {
	parsed, err := r.validator.parseRequests(ctx, requests)
	if err != nil {
		return nil, err
	}
	var results []Result
	err = r.store.db.Write(ctx, func(tx *database.Tx) (err error) {
		results, err = r.writeRequests(ctx, tx, parsed)
		if err == nil && dryRun {
			return errRollBack
		}
		return err
	})
	if err != nil && !errors.Is(err, errRollBack) {
		return nil, err
	}
	return results, nil
}

// DeleteSubscription deletes a subscription, which stops the deliveries that no other subscription matches.
// The recipient's address is deleted with its last subscription; an opt-out remains, under the AddressKey.
func (r *Registry) DeleteSubscription(ctx context.Context, id int64) error {
	return r.store.db.Write(ctx, func(tx *database.Tx) error {
		if _, err := r.store.lockSubscriptions(ctx, tx); err != nil {
			return err
		}
		found, err := readSubscription(ctx, tx, id)
		if err != nil {
			return err
		}
		if err := r.removeSubscriptions(ctx, tx, []Subscription{found}); err != nil {
			return err
		}
		if err := deleteUnusedAddress(ctx, tx, found.GetRecipientID(), found.Status); err != nil {
			return err
		}
		return r.onDelete(ctx, tx, found)
	})
}

// removeSubscriptions deletes subscriptions and updates popularity. The caller must have called lockSubscriptions.
func (r *Registry) removeSubscriptions(ctx context.Context, tx *database.Tx, subscriptions []Subscription) error {
	if len(subscriptions) == 0 {
		return nil
	}
	if err := deleteSubscriptions(ctx, tx, subscriptions); err != nil {
		return err
	}
	return r.updatePopularity(ctx, tx, subscriptions, true)
}

// updatePopularity reports the created or removed subscriptions to single products to the search ranking.
func (r *Registry) updatePopularity(ctx context.Context, tx *database.Tx, changed []Subscription, removed bool) error {
	var changes []search.Subscription
	for _, s := range changed {
		if s.ProductID == 0 {
			continue
		}
		change := search.Subscription{ProductID: s.ProductID, CreatedAt: s.CreatedAt, IsRemoved: removed}
		changes = append(changes, change)
	}
	return search.RecordSubscriptions(ctx, tx, r.queue, changes)
}
