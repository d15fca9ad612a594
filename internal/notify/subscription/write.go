package subscription

import (
	"cmp"
	"context"

	"aftersave/internal/database"
	"aftersave/internal/notify/webhook"
)

// pendingWrite is the state of one valid request during one attempt of a transaction.
type pendingWrite struct {
	parsedRequest
	recipient *Recipient
	result    *Result
}

func (w *pendingWrite) getKey() uniqueKey {
	return uniqueKey{recipientID: w.recipient.ID, topic: w.topic}
}

func listAddressKeys(writes []*pendingWrite) []AddressKey {
	keys := make([]AddressKey, len(writes))
	for i, write := range writes {
		keys[i] = write.addressKey
	}
	return keys
}

// writeRequests stores the valid requests, and returns a result for every request. It does not modify requests,
// so an attempt that is rolled back cannot affect the next attempt.
func (r *Registry) writeRequests(ctx context.Context, tx *database.Tx, requests []parsedRequest) ([]Result, error) {
	results := make([]Result, len(requests))
	var writes []*pendingWrite
	for i, request := range requests {
		results[i].Err = request.fieldErrors.Err()
		if results[i].Err == nil {
			writes = append(writes, &pendingWrite{parsedRequest: request, result: &results[i]})
		}
	}
	if len(writes) == 0 {
		return results, nil
	}
	revision, err := r.store.lockSubscriptions(ctx, tx)
	if err != nil {
		return nil, err
	}
	if err := r.rotateRequestedSecrets(ctx, tx, writes); err != nil {
		return nil, err
	}
	accepted, err := r.resolveRecipients(ctx, tx, writes)
	if err != nil {
		return nil, err
	}
	if err := reuseCategoryTopics(ctx, tx, accepted); err != nil {
		return nil, err
	}
	if err := r.writeSubscriptions(ctx, tx, accepted, revision); err != nil {
		return nil, err
	}
	return results, nil
}

// resolveRecipients finds or creates the recipient of each of writes, and returns the writes that are accepted.
// It sets ErrOptedOut in the results of the others.
func (r *Registry) resolveRecipients(
	ctx context.Context, tx *database.Tx, writes []*pendingWrite,
) ([]*pendingWrite, error) {
	candidates := make([]Recipient, len(writes))
	for i, write := range writes {
		secret := write.Secret
		if write.WebhookURL != "" && secret == "" {
			secret = webhook.NewSecret()
		}
		candidates[i] = Recipient{
			Key: write.addressKey, Address: write.getAddress(), Secret: secret, Language: write.Language,
			Status: StatusActive,
		}
	}
	if err := insertMissingRecipients(ctx, tx, candidates); err != nil {
		return nil, err
	}
	recipients, err := readRecipientsByKey(ctx, tx, listAddressKeys(writes))
	if err != nil {
		return nil, err
	}
	var accepted []*pendingWrite
	for _, write := range writes {
		write.recipient = recipients[write.addressKey]
		if write.recipient.Status == StatusUnsubscribed && !write.Resubscribe {
			write.result.Err = ErrOptedOut
			continue
		}
		if err := r.mergeRecipient(ctx, tx, write); err != nil {
			return nil, err
		}
		accepted = append(accepted, write)
	}
	return accepted, nil
}

// mergeRecipient applies the address, secret and language of write to write.recipient and its row.
func (r *Registry) mergeRecipient(ctx context.Context, tx *database.Tx, write *pendingWrite) error {
	stored := *write.recipient
	merged := stored
	merged.Address = cmp.Or(stored.Address, write.getAddress())
	merged.Secret = cmp.Or(write.Secret, stored.Secret)
	merged.Language = cmp.Or(write.Language, stored.Language)
	if write.reactivates {
		merged.Status = StatusActive
	}
	if merged == stored {
		return nil
	}
	if stored.Status == StatusUnsubscribed && merged.Status == StatusActive {
		// The new consent covers only the requested subscription, so those from before the opt-out are deleted.
		previous, err := readRecipientSubscriptions(ctx, tx, stored.ID)
		if err != nil {
			return err
		}
		if err := r.removeSubscriptions(ctx, tx, previous); err != nil {
			return err
		}
	}
	*write.recipient = merged
	return updateRecipient(ctx, tx, write.recipient)
}

// writeSubscriptions creates or extends the subscription of each of writes, and sets its result.
func (r *Registry) writeSubscriptions(
	ctx context.Context, tx *database.Tx, writes []*pendingWrite, revision int64,
) error {
	keys := make([]uniqueKey, len(writes))
	for i, write := range writes {
		keys[i] = write.getKey()
	}
	existing, err := readSubscriptionsByKey(ctx, tx, keys)
	if err != nil {
		return err
	}
	var creations []*pendingWrite
	for _, write := range writes {
		if _, exists := existing[write.getKey()]; exists {
			continue
		}
		existing[write.getKey()] = Subscription{} // A later write with the same key only extends the subscription.
		write.result.Created = true
		creations = append(creations, write)
	}
	if err := upsertSubscriptions(ctx, tx, writes, r.store.db.Now()); err != nil {
		return err
	}
	if err := insertMissingTopics(ctx, tx, creations, revision); err != nil {
		return err
	}
	stored, err := readSubscriptionsByKey(ctx, tx, keys)
	if err != nil {
		return err
	}
	var created []Subscription
	for _, write := range writes {
		write.result.Subscription = stored[write.getKey()]
		if write.result.Created {
			write.result.Subscription.Secret = write.recipient.Secret
			created = append(created, write.result.Subscription)
		}
	}
	return r.updatePopularity(ctx, tx, created, false)
}
