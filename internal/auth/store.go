package auth

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"aftersave/internal/database"
)

type keyRow struct {
	ID   int64  `db:"id"`
	Name string `db:"name"`
	// Digest is the SHA-256 of the secret. The secret is random, so it needs neither a salt nor a slow hash.
	Digest []byte `db:"digest"`
	// Scopes is separated by spaces.
	Scopes     string         `db:"scopes"`
	CreatedAt  database.Time  `db:"created_at"`
	LastUsedAt *database.Time `db:"last_used_at"`
}

func (r keyRow) parseScopes() []Scope {
	var scopes []Scope
	for name := range strings.FieldsSeq(r.Scopes) {
		scopes = append(scopes, Scope(name))
	}
	return scopes
}

func readKeyRows(ctx context.Context, reader database.Reader) ([]keyRow, error) {
	const query = "SELECT id, name, digest, scopes, created_at, last_used_at FROM aftersave_api_keys ORDER BY id"
	var rows []keyRow
	if err := reader.SelectContext(ctx, &rows, query); err != nil {
		return nil, fmt.Errorf("read API keys: %w", err)
	}
	return rows, nil
}

func insertKey(ctx context.Context, db *database.DB, key Key) (int64, error) {
	secretDigest := sha256.Sum256([]byte(key.Secret))
	rows := database.Rows{{key.Name, secretDigest[:], JoinScopes(key.Scopes, " "), int64(key.CreatedAt)}}
	var ids []int64
	err := db.Write(ctx, func(tx *database.Tx) (err error) {
		ids, err = tx.InsertWithIDs(ctx, "aftersave_api_keys (name, digest, scopes, created_at)", rows)
		return err
	})
	if err != nil {
		return 0, err
	}
	return ids[0], nil
}

func deleteKey(ctx context.Context, db *database.DB, id int64) error {
	return db.Write(ctx, func(tx *database.Tx) error {
		result, err := tx.ExecContext(ctx, "DELETE FROM aftersave_api_keys WHERE id = ?", id)
		if err != nil {
			return fmt.Errorf("delete API key %d: %w", id, err)
		}
		deletedCount, err := result.RowsAffected()
		if err == nil && deletedCount == 0 {
			return ErrKeyNotFound
		}
		return err
	})
}

func writeLastUse(ctx context.Context, db *database.DB, id int64, usedAt database.Time) error {
	return db.Write(ctx, func(tx *database.Tx) error {
		return tx.ExecDeferred(ctx, "UPDATE aftersave_api_keys SET last_used_at = ? WHERE id = ?", int64(usedAt), id)
	})
}
