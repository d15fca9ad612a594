package payload

import (
	"context"
	"fmt"
	"slices"

	"aftersave/internal/database"
)

const keysInto = "aftersave_step_keys (key_hash, payload_id)"

// lockKeysDeferred locks the row of each of keyHashes, and creates a missing one with the head id 0.
// The transaction must then pass each of keyHashes to writeHeads.
func lockKeysDeferred(ctx context.Context, tx *database.Tx, keyHashes []int64) error {
	var rows database.Rows
	for _, keyHash := range slices.Compact(slices.Sorted(slices.Values(keyHashes))) {
		rows = append(rows, []any{keyHash, 0})
	}
	return tx.InsertMissing(ctx, keysInto, rows)
}

// lockKeys calls lockKeysDeferred, and returns the id of each key's head, by key hash.
func lockKeys(ctx context.Context, tx *database.Tx, keyHashes []int64) (map[int64]int64, error) {
	headIDs := make(map[int64]int64, len(keyHashes))
	if len(keyHashes) == 0 {
		return headIDs, nil
	}
	if err := lockKeysDeferred(ctx, tx, keyHashes); err != nil {
		return nil, err
	}
	var rows []struct {
		KeyHash   int64 `db:"key_hash"`
		PayloadID int64 `db:"payload_id"`
	}
	query := "SELECT key_hash, payload_id FROM aftersave_step_keys WHERE key_hash IN " +
		database.FormatIDList(keyHashes)
	if err := tx.SelectContext(ctx, &rows, query); err != nil {
		return nil, fmt.Errorf("read job keys: %w", err)
	}
	for _, row := range rows {
		headIDs[row.KeyHash] = row.PayloadID
	}
	return headIDs, nil
}

// writeHeads stores headIDs, and deletes the keys whose head id is 0.
func writeHeads(ctx context.Context, tx *database.Tx, headIDs map[int64]int64) error {
	var rows database.Rows
	var emptyHashes []int64
	for keyHash, headID := range headIDs {
		if headID == 0 {
			emptyHashes = append(emptyHashes, keyHash)
		} else {
			rows = append(rows, []any{keyHash, headID})
		}
	}
	if err := tx.DeleteByKey(ctx, "aftersave_step_keys", "key_hash", emptyHashes); err != nil {
		return err
	}
	return tx.Replace(ctx, keysInto, rows)
}
