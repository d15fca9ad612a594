package subscription

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

const (
	recipientInsertTarget = "aftersave_recipients (address_key, address, secret, language, status)"
	selectRecipients      = "SELECT id, address_key, address, secret, language, status, mailed_at, not_before, " +
		"retired_secrets FROM aftersave_recipients"
)

// ReadRecipient returns the recipient with the given id. If it does not exist, the result has only its ID.
// Concurrent calls share one query.
func (s *Store) ReadRecipient(ctx context.Context, id int64) (Recipient, error) {
	return s.recipientBatcher.Do(ctx, id)
}

// ReadAddresses returns the mail address or webhook URL of each of recipientIDs. It is empty for a deleted recipient.
func (s *Store) ReadAddresses(ctx context.Context, recipientIDs []int64) (map[int64]string, error) {
	recipients, err := s.readRecipients(ctx, recipientIDs)
	if err != nil {
		return nil, err
	}
	addresses := make(map[int64]string, len(recipients))
	for _, recipient := range recipients {
		addresses[recipient.ID] = recipient.Address
	}
	return addresses, nil
}

// readRecipients returns one recipient for each of ids, in the same order.
func (s *Store) readRecipients(ctx context.Context, ids []int64) ([]Recipient, error) {
	var rows []Recipient
	if err := s.db.SelectContext(ctx, &rows, selectRecipients+" WHERE id IN "+database.FormatIDList(ids)); err != nil {
		return nil, fmt.Errorf("read recipients: %w", err)
	}
	rowsByID := make(map[int64]Recipient, len(rows))
	for _, row := range rows {
		rowsByID[row.ID] = row
	}
	recipients := make([]Recipient, len(ids))
	for i, id := range ids {
		recipients[i] = rowsByID[id]
		recipients[i].ID = id
	}
	return recipients, nil
}

// FindRecipient returns the recipient with the given key, or the zero Recipient if there is none.
func (s *Store) FindRecipient(ctx context.Context, key AddressKey) (Recipient, error) {
	recipients, err := readRecipientsByKey(ctx, s.db, []AddressKey{key})
	if err != nil || recipients[key] == nil {
		return Recipient{}, err
	}
	return *recipients[key], nil
}

func readRecipientsByKey(
	ctx context.Context, reader database.Reader, keys []AddressKey,
) (map[AddressKey]*Recipient, error) {
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = []byte(key)
	}
	var rows []*Recipient
	query := selectRecipients + " WHERE address_key IN " + database.BuildPlaceholders(len(args))
	if err := reader.SelectContext(ctx, &rows, query, args...); err != nil {
		return nil, fmt.Errorf("read recipients by address: %w", err)
	}
	recipients := make(map[AddressKey]*Recipient, len(rows))
	for _, row := range rows {
		recipients[row.Key] = row
	}
	return recipients, nil
}

func insertMissingRecipients(ctx context.Context, tx *database.Tx, recipients []Recipient) error {
	rows := make(database.Rows, len(recipients))
	for i, r := range recipients {
		rows[i] = []any{[]byte(r.Key), r.Address, r.Secret, r.Language, string(r.Status)}
	}
	return tx.InsertMissing(ctx, recipientInsertTarget, rows)
}

func updateRecipient(ctx context.Context, tx *database.Tx, r *Recipient) error {
	const update = "UPDATE aftersave_recipients SET address = ?, secret = ?, language = ?, status = ? WHERE id = ?"
	return tx.ExecDeferred(ctx, update, r.Address, r.Secret, r.Language, string(r.Status), r.ID)
}

func updateSecrets(ctx context.Context, tx *database.Tx, r *Recipient) error {
	const update = "UPDATE aftersave_recipients SET secret = ?, retired_secrets = ? WHERE id = ?"
	return tx.ExecDeferred(ctx, update, r.Secret, string(r.RetiredSecrets), r.ID)
}

// deleteUnusedAddress deletes a recipient that has no subscription. If status is StatusUnsubscribed, it clears
// only the address, so that the opt-out remains.
func deleteUnusedAddress(ctx context.Context, tx *database.Tx, recipientID int64, status Status) error {
	const query = "SELECT EXISTS (SELECT 1 FROM aftersave_subscriptions WHERE recipient_id = ?)"
	var hasSubscriptions bool
	if err := tx.GetContext(ctx, &hasSubscriptions, query, recipientID); err != nil {
		return fmt.Errorf("check the subscriptions of recipient %d: %w", recipientID, err)
	}
	if hasSubscriptions {
		return nil
	}
	if status == StatusUnsubscribed {
		return tx.ExecDeferred(ctx, "UPDATE aftersave_recipients SET address = '' WHERE id = ?", recipientID)
	}
	return tx.DeleteByKey(ctx, "aftersave_recipients", "id", []int64{recipientID})
}

// EnableRecipient activates a recipient and clears its NotBefore, unless it has unsubscribed.
func (s *Store) EnableRecipient(ctx context.Context, tx *database.Tx, id int64) error {
	const clauses = "SET status = 'active', not_before = 0 WHERE id = ? AND status <> 'unsubscribed'"
	return updateRecipientsByID(ctx, tx, clauses, id)
}

// DisableRecipient disables a recipient and stores reason, if the recipient is active.
func (s *Store) DisableRecipient(ctx context.Context, tx *database.Tx, id int64, reason string) error {
	const clauses = "SET status = 'disabled', reason = ? WHERE id = ? AND status = 'active'"
	return updateRecipientsByID(ctx, tx, clauses, reason, id)
}

// SetNotBefore stores the earliest time of the next webhook request to a recipient.
func (s *Store) SetNotBefore(ctx context.Context, tx *database.Tx, id int64, notBefore database.Time) error {
	return updateRecipientsByID(ctx, tx, "SET not_before = ? WHERE id = ?", int64(notBefore), id)
}

// MarkMailed sets MailedAt of the recipients with the given ids to the current time.
func (s *Store) MarkMailed(ctx context.Context, tx *database.Tx, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	return updateRecipientsByID(ctx, tx, "SET mailed_at = ? WHERE id IN "+database.FormatIDList(ids), int64(s.db.Now()))
}

// updateRecipientsByID runs an UPDATE with the given SET and WHERE clauses, which must select rows by primary key.
func updateRecipientsByID(ctx context.Context, tx *database.Tx, clauses string, args ...any) error {
	update := "UPDATE aftersave_recipients" + tx.Dialect.ForcePrimaryKey() + " " + clauses
	if _, err := tx.ExecContext(ctx, update, args...); err != nil {
		return fmt.Errorf("update recipients: %w", err)
	}
	return nil
}
