package source

import (
	"context"
	"database/sql"
	"fmt"

	"aftersave/internal/database"
)

const digestsTable = "aftersave_source_digests"

// readDigests returns an entry for each of keys that has a product: the digest of the row from which its current
// version was saved, or 0 if something else has saved it since. Keys must be valid UTF-8.
//
// The read-only join with the products spares a reconcile a second query for each batch.
func readDigests(ctx context.Context, reader database.Reader, keys []string) (map[string]int64, error) {
	query := "SELECT p.external_id, COALESCE(d.digest, 0) FROM aftersave_products p " +
		"FORCE INDEX (aftersave_products_by_external_id) LEFT JOIN aftersave_source_digests d FORCE INDEX (PRIMARY) " +
		"ON d.product_id = p.id AND d.version = p.version WHERE p.external_id IN " +
		database.BuildPlaceholders(len(keys))
	digests := make(map[string]int64, len(keys))
	err := database.ScanRows(ctx, reader, query, database.BuildArgs(keys), func(rows *sql.Rows) error {
		var key string
		var digest int64
		err := rows.Scan(&key, &digest)
		digests[key] = digest
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the digests of source rows: %w", err)
	}
	return digests, nil
}

// productDigest ties the digest of a row to the version of the product that was saved from it.
type productDigest struct {
	productID int64
	version   int64
	digest    int64
}

func writeDigests(ctx context.Context, tx *database.Tx, digests []productDigest, deletedProductIDs []int64) error {
	rows := make(database.Rows, len(digests))
	for i, saved := range digests {
		rows[i] = []any{saved.productID, saved.version, saved.digest}
	}
	if err := tx.Replace(ctx, digestsTable+" (product_id, version, digest)", rows); err != nil {
		return err
	}
	return tx.DeleteByKey(ctx, digestsTable, "product_id", deletedProductIDs)
}
