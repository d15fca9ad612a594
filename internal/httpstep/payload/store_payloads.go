package payload

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

const (
	payloadsTable = "aftersave_step_payloads"
	// headerColumns omits id, and data, which can be large.
	headerColumns = "kind, job_key, key_hash, source, request_id, due_at, mergeable"
	keyIndex      = "aftersave_step_payloads_by_key"
)

// readPayloads returns the payload of each of ids, or nil where there is none.
func readPayloads(ctx context.Context, reader database.Reader, ids []int64) ([]*Payload, error) {
	var rows []*Payload
	query := "SELECT id, data, " + headerColumns + " FROM " + payloadsTable +
		" WHERE id IN " + database.FormatIDList(ids)
	if err := reader.SelectContext(ctx, &rows, query); err != nil {
		return nil, fmt.Errorf("read payloads: %w", err)
	}
	rowsByID := make(map[int64]*Payload, len(rows))
	for _, row := range rows {
		rowsByID[row.ID] = row
	}
	payloads := make([]*Payload, len(ids))
	for i, id := range ids {
		payloads[i] = rowsByID[id]
	}
	return payloads, nil
}

// readSequenceEnds returns one payload, without its data, for each of keyHashes that has any. The order parameter
// is "ASC" for the first of each key, and "DESC" for the last.
func readSequenceEnds(ctx context.Context, tx *database.Tx, keyHashes []int64, order string) ([]Payload, error) {
	if len(keyHashes) == 0 {
		return nil, nil
	}
	query := fmt.Sprintf(`SELECT p.id, p.kind, p.job_key, p.key_hash, p.source, p.request_id, p.due_at, p.mergeable
		FROM aftersave_step_keys k CROSS JOIN %[1]s p
		WHERE k.key_hash IN %[2]s AND p.id = (
			SELECT id FROM %[1]s%[3]s WHERE key_hash = k.key_hash ORDER BY key_hash %[4]s, id %[4]s LIMIT 1)`,
		payloadsTable, database.FormatIDList(keyHashes), tx.Dialect.ForceIndex(keyIndex), order)
	var payloads []Payload
	if err := tx.SelectContext(ctx, &payloads, query); err != nil {
		return nil, fmt.Errorf("read the payloads of job keys: %w", err)
	}
	return payloads, nil
}

func readFirstPayloads(ctx context.Context, tx *database.Tx, keyHashes []int64) ([]Payload, error) {
	return readSequenceEnds(ctx, tx, keyHashes, "ASC")
}

// readMergeable returns the last payload of each of keyHashes, without its data, if it is mergeable.
func readMergeable(ctx context.Context, tx *database.Tx, keyHashes []int64) (map[int64]*Payload, error) {
	lastPayloads, err := readSequenceEnds(ctx, tx, keyHashes, "DESC")
	payloadsByHash := map[int64]*Payload{}
	for _, payload := range lastPayloads {
		if payload.IsMergeable {
			payloadsByHash[payload.KeyHash] = &payload
		}
	}
	return payloadsByHash, err
}

// readKeyHashes returns the key hashes of those payloads of ids that are in the sequence of a key.
func readKeyHashes(ctx context.Context, tx *database.Tx, ids []int64) ([]int64, error) {
	query := "SELECT key_hash FROM " + payloadsTable + tx.Dialect.ForcePrimaryKey() +
		" WHERE id IN " + database.FormatIDList(ids) + " AND key_hash NOT IN (?, ?)"
	var keyHashes []int64
	if err := tx.SelectContext(ctx, &keyHashes, query, unorderedHash, failedHash); err != nil {
		return nil, fmt.Errorf("read the keys of payloads: %w", err)
	}
	return keyHashes, nil
}

// insertPayloads sets the ID of each of payloads.
func insertPayloads(ctx context.Context, tx *database.Tx, payloads []*Payload) error {
	rows := make(database.Rows, len(payloads))
	for i, p := range payloads {
		rows[i] = []any{
			string(p.Data), p.Kind, p.Key, p.KeyHash, string(p.Source), p.RequestID, int64(p.DueAt), p.IsMergeable,
		}
	}
	ids, err := tx.InsertWithIDs(ctx, payloadsTable+" (data, "+headerColumns+")", rows)
	if err != nil {
		return fmt.Errorf("insert payloads: %w", err)
	}
	for i, id := range ids {
		payloads[i].ID = id
	}
	return nil
}

func replaceData(ctx context.Context, tx *database.Tx, payload *Payload) error {
	return tx.ExecDeferred(ctx, "UPDATE "+payloadsTable+" SET data = ? WHERE id = ?", string(payload.Data), payload.ID)
}

func markStarted(ctx context.Context, tx *database.Tx, id, keyHash int64) error {
	return tx.ExecDeferred(ctx, "UPDATE "+payloadsTable+" SET mergeable = 0, key_hash = ? WHERE id = ?", keyHash, id)
}

func markFailed(ctx context.Context, tx *database.Tx, ids []int64) error {
	statement := "UPDATE " + payloadsTable + tx.Dialect.ForcePrimaryKey() +
		" SET key_hash = ? WHERE id IN " + database.FormatIDList(ids) + " AND key_hash <> ?"
	return tx.ExecDeferred(ctx, statement, failedHash, unorderedHash)
}

func deletePayloads(ctx context.Context, tx *database.Tx, ids []int64) error {
	return tx.DeleteByKey(ctx, payloadsTable, "id", ids)
}

func deleteSequences(ctx context.Context, tx *database.Tx, keyHashes []int64) error {
	return tx.ExecDeferred(ctx, "DELETE FROM "+payloadsTable+" WHERE key_hash IN "+database.FormatIDList(keyHashes))
}

// ReadKinds returns the distinct kinds of the stored payloads.
func (s *Store) ReadKinds(ctx context.Context) ([]string, error) {
	var kinds []string
	if err := s.db.SelectContext(ctx, &kinds, "SELECT DISTINCT kind FROM "+payloadsTable); err != nil {
		return nil, fmt.Errorf("read the kinds of payloads: %w", err)
	}
	return kinds, nil
}
