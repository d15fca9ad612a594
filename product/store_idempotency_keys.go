package product

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

// ReadIdempotencyRecords returns the stored records of keys, by key.
func ReadIdempotencyRecords(
	ctx context.Context, reader database.Reader, keys []string,
) (map[string]IdempotencyRecord, error) {
	recordsByKey := map[string]IdempotencyRecord{}
	if len(keys) == 0 {
		return recordsByKey, nil
	}
	query := "SELECT name, fingerprint, product_id FROM aftersave_idempotency_keys WHERE name IN " +
		database.BuildPlaceholders(len(keys))
	var records []IdempotencyRecord
	if err := reader.SelectContext(ctx, &records, query, database.BuildArgs(keys)...); err != nil {
		return nil, fmt.Errorf("read idempotency keys: %w", err)
	}
	for _, record := range records {
		recordsByKey[record.Key] = record
	}
	return recordsByKey, nil
}

// writeIdempotencyRecords inserts the records that the batch has added to set.
func writeIdempotencyRecords(ctx context.Context, tx *database.Tx, set *workingSet) error {
	var added []IdempotencyRecord
	for key, record := range set.idempotencyRecords {
		if record.entry != nil {
			record.Key = key
			record.ID = record.entry.current.ID
			added = append(added, record)
		}
	}
	return InsertIdempotencyRecords(ctx, tx, added, set.now)
}

// InsertIdempotencyRecords fails with a duplicate key error if another transaction has inserted one of the keys.
func InsertIdempotencyRecords(
	ctx context.Context, tx *database.Tx, records []IdempotencyRecord, now database.Time,
) error {
	rows := make(database.Rows, len(records))
	for i, record := range records {
		rows[i] = []any{record.Key, record.Fingerprint, record.ID, int64(now)}
	}
	return tx.Insert(ctx, "aftersave_idempotency_keys (name, fingerprint, product_id, created_at)", rows)
}

// deleteIdempotencyKeys deletes up to limit keys that are older than createdBefore, and returns their number.
func (c *Catalog) deleteIdempotencyKeys(ctx context.Context, createdBefore database.Time, limit int) (int, error) {
	var keys []string
	const query = "SELECT name FROM aftersave_idempotency_keys WHERE created_at < ? LIMIT ?"
	err := c.db.SelectContext(ctx, &keys, query, int64(createdBefore), limit)
	if err != nil || len(keys) == 0 {
		return 0, err
	}
	statement := "DELETE FROM aftersave_idempotency_keys WHERE name IN " + database.BuildPlaceholders(len(keys))
	err = c.db.Write(ctx, func(tx *database.Tx) error {
		_, err := tx.ExecContext(ctx, statement, database.BuildArgs(keys)...)
		return err
	})
	return len(keys), err
}
