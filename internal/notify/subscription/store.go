package subscription

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

// Store queries the tables of recipients, subscriptions and topics.
type Store struct {
	db               *database.DB
	recipientBatcher *database.Batcher[int64, Recipient]
}

// NewStore returns a Store that uses db.
func NewStore(db *database.DB) *Store {
	store := &Store{db: db}
	store.recipientBatcher = database.NewBatcher(store.readRecipients)
	return store
}

// lockSubscriptions serializes changes to subscriptions, and returns a revision above every committed one.
// Unlike ids, revisions commit in order, so ReadTopics can select all topics after a known revision.
// Revisions follow the clock, so they continue to increase in a database that was restored from a backup.
func (s *Store) lockSubscriptions(ctx context.Context, tx *database.Tx) (revision int64, err error) {
	const assignment = "revision = CASE WHEN new.revision > revision THEN new.revision ELSE revision + 1 END"
	rows := database.Rows{{1, int64(s.db.Now())}}
	if err := tx.Upsert(ctx, "aftersave_subscription_lock (id, revision)", assignment, rows); err != nil {
		return 0, fmt.Errorf("lock subscriptions: %w", err)
	}
	if err := tx.GetContext(ctx, &revision, "SELECT revision FROM aftersave_subscription_lock"); err != nil {
		return 0, fmt.Errorf("read the subscription revision: %w", err)
	}
	return revision, nil
}
