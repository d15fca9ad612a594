package notify

import (
	"context"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
)

// Blocklist stops mail to addresses that have unsubscribed or bounced.
type Blocklist struct {
	store         *deliveryStore
	subscriptions *subscription.Store
}

// NewBlocklist returns a Blocklist that needs only db, so it can be used before any server starts.
func NewBlocklist(db *database.DB) *Blocklist {
	return &Blocklist{store: &deliveryStore{db: db}, subscriptions: subscription.NewStore(db)}
}

// BlockAddresses stops all mail to up to subscription.MaxBatchSize addresses, and cancels their pending deliveries.
func (b *Blocklist) BlockAddresses(ctx context.Context, addresses []subscription.BlockedAddress) error {
	if len(addresses) == 0 {
		return nil
	}
	return b.store.db.Write(ctx, func(tx *database.Tx) error {
		idsByStatus, err := b.subscriptions.BlockRecipients(ctx, tx, addresses)
		if err != nil {
			return err
		}
		for status, recipientIDs := range idsByStatus {
			if err := b.store.cancelPendingDeliveries(ctx, tx, recipientIDs, formatCancelReason(status)); err != nil {
				return err
			}
		}
		return nil
	})
}
