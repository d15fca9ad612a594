package updatelog

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"
	"time"

	"aftersave/internal/database"
)

const (
	table = "aftersave_update_log"
	// retention is how long a process may stop reading, after which it gets ErrPositionLost.
	retention      = 10 * time.Minute
	pruneBatchSize = 5000
)

// row lists the products that one transaction changed.
type row struct {
	ID        int64         `db:"id"`
	CreatedAt database.Time `db:"created_at"`
	// ProductIDs holds the difference between each id and the previous one, as a varint.
	ProductIDs []byte `db:"product_ids"`
}

// Append records that tx changes productIDs. It takes no round trip, and locks no existing row.
func Append(ctx context.Context, tx *database.Tx, now database.Time, productIDs []int64) error {
	if len(productIDs) == 0 {
		return nil
	}
	rows := database.Rows{{int64(now), encodeIDs(productIDs)}}
	if err := tx.Insert(ctx, table+" (created_at, product_ids)", rows); err != nil {
		return fmt.Errorf("append to the update log: %w", err)
	}
	return nil
}

func encodeIDs(ids []int64) []byte {
	encoded := make([]byte, 0, len(ids)+binary.MaxVarintLen64)
	var previous int64
	for _, id := range ids {
		encoded = binary.AppendVarint(encoded, id-previous)
		previous = id
	}
	return encoded
}

func decodeIDs(encoded []byte) []int64 {
	var ids []int64
	var id int64
	for {
		difference, size := binary.Varint(encoded)
		if size <= 0 {
			return ids
		}
		id += difference
		ids = append(ids, id)
		encoded = encoded[size:]
	}
}

// readLastRows returns the limit rows with the highest ids, in descending order and without ProductIDs.
func readLastRows(ctx context.Context, reader database.Reader, limit int) ([]row, error) {
	var rows []row
	const query = "SELECT id, created_at FROM " + table + " ORDER BY id DESC LIMIT ?"
	if err := reader.SelectContext(ctx, &rows, query, limit); err != nil {
		return nil, fmt.Errorf("read the end of the update log: %w", err)
	}
	return rows, nil
}

// readRows returns the first limit rows whose id is in one of gaps, or is at least firstID.
func readRows(ctx context.Context, reader database.Reader, firstID int64, gaps []gap, limit int) ([]row, error) {
	var query strings.Builder
	fmt.Fprintf(&query, "SELECT id, created_at, product_ids FROM %s WHERE id >= %d", table, firstID)
	for _, g := range gaps {
		fmt.Fprintf(&query, " OR id BETWEEN %d AND %d", g.firstID, g.lastID)
	}
	fmt.Fprintf(&query, " ORDER BY id LIMIT %d", limit)
	var rows []row
	if err := reader.SelectContext(ctx, &rows, query.String()); err != nil {
		return nil, fmt.Errorf("read the update log: %w", err)
	}
	return rows, nil
}

// PruneBatch deletes some rows that are older than retention, and reports whether none remain to be deleted. It keeps
// the last of them, which is the position of every cursor if nothing has changed since.
func PruneBatch(ctx context.Context, db *database.DB) (done bool, err error) {
	const query = "SELECT id FROM (SELECT id, created_at FROM " + table + " ORDER BY id LIMIT ?) oldest" +
		" WHERE created_at < ? ORDER BY id"
	var ids []int64
	if err := db.SelectContext(ctx, &ids, query, pruneBatchSize, int64(db.Now().Add(-retention))); err != nil {
		return false, fmt.Errorf("find old rows of the update log: %w", err)
	}
	if len(ids) < 2 {
		return true, nil
	}
	err = db.Write(ctx, func(tx *database.Tx) error { return tx.DeleteByKey(ctx, table, "id", ids[:len(ids)-1]) })
	if err != nil {
		return false, fmt.Errorf("prune the update log: %w", err)
	}
	return len(ids) < pruneBatchSize, nil
}
