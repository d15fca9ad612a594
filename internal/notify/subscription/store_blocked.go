package subscription

import (
	"context"
	"encoding/hex"
	"fmt"
	"iter"

	"aftersave/internal/database"
)

// BlockRecipients stores the status of each of addresses, and returns the recipient ids by their resulting status.
// The caller must cancel their pending deliveries in tx.
func (s *Store) BlockRecipients(
	ctx context.Context, tx *database.Tx, addresses []BlockedAddress,
) (map[Status][]int64, error) {
	if _, err := s.lockSubscriptions(ctx, tx); err != nil {
		return nil, err
	}
	rows := make(database.Rows, len(addresses))
	keys := make([]AddressKey, len(addresses))
	for i, address := range addresses {
		rows[i] = []any{[]byte(address.Key), address.Email, "", "", string(address.Status)}
		keys[i] = address.Key
	}
	// StatusDisabled never replaces StatusUnsubscribed, because only the latter requires new consent to revert.
	const assignment = "status = CASE WHEN status = 'unsubscribed' THEN status ELSE new.status END"
	if err := tx.Upsert(ctx, recipientInsertTarget, assignment, rows); err != nil {
		return nil, fmt.Errorf("block recipients: %w", err)
	}
	recipients, err := readRecipientsByKey(ctx, tx, keys)
	if err != nil {
		return nil, err
	}
	idsByStatus := map[Status][]int64{}
	for _, recipient := range recipients {
		idsByStatus[recipient.Status] = append(idsByStatus[recipient.Status], recipient.ID)
	}
	return idsByStatus, nil
}

// ListBlockedAddresses iterates over every mail address that is unsubscribed or disabled.
// An error ends the iteration. No connection is held while the caller handles an address.
func (s *Store) ListBlockedAddresses(ctx context.Context) iter.Seq2[BlockedAddress, error] {
	getID := func(recipient Recipient) int64 { return recipient.ID }
	readPage := func(afterID int64) (page []Recipient, err error) {
		const query = selectRecipients + " WHERE id > ? AND status <> 'active' AND secret = '' ORDER BY id LIMIT ?"
		err = s.db.SelectContext(ctx, &page, query, afterID, MaxBatchSize)
		return page, err
	}
	return func(yield func(BlockedAddress, error) bool) {
		for page, err := range database.ReadPages(0, getID, readPage) {
			if err != nil {
				yield(BlockedAddress{}, fmt.Errorf("read blocked addresses: %w", err))
				return
			}
			for _, r := range page {
				hash := hex.EncodeToString([]byte(r.Key))
				if !yield(BlockedAddress{Email: r.Address, SHA256: hash, Status: r.Status, Key: r.Key}, nil) {
					return
				}
			}
		}
	}
}
