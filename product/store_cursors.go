package product

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

const cursorsTable = "aftersave_change_cursors"

type cursorRow struct {
	ProductID int64  `db:"product_id"`
	Consumer  string `db:"consumer"`
	Version   int64  `db:"version"`
	State     string `db:"state"`
}

// readCursors returns the cursors of each of productIDs, by consumer.
func (c *Catalog) readCursors(ctx context.Context, productIDs []int64) ([]map[string]Cursor, error) {
	query := "SELECT product_id, consumer, version, state FROM " + cursorsTable +
		" WHERE product_id IN " + database.FormatIDList(productIDs)
	var rows []cursorRow
	if err := c.db.SelectContext(ctx, &rows, query); err != nil {
		return nil, err
	}
	cursorsByProduct := map[int64]map[string]Cursor{}
	for _, row := range rows {
		if cursorsByProduct[row.ProductID] == nil {
			cursorsByProduct[row.ProductID] = map[string]Cursor{}
		}
		cursorsByProduct[row.ProductID][row.Consumer] = Cursor{Version: row.Version, State: row.State}
	}
	outputs := make([]map[string]Cursor, len(productIDs))
	for i, id := range productIDs {
		outputs[i] = cursorsByProduct[id]
	}
	return outputs, nil
}

func writeCursors(ctx context.Context, tx *database.Tx, cursors []cursorRow) error {
	rows := make(database.Rows, len(cursors))
	for i, cursor := range cursors {
		rows[i] = []any{cursor.ProductID, cursor.Consumer, cursor.Version, cursor.State}
	}
	const into = cursorsTable + " (product_id, consumer, version, state)"
	return tx.Upsert(ctx, into, "version = new.version, state = new.state", rows)
}

// DeleteCursors deletes all cursors of consumer, so that they no longer keep change records from being pruned.
func (c *Catalog) DeleteCursors(ctx context.Context, consumer string) error {
	readPage := func(afterID int64) (ids []int64, err error) {
		const query = "SELECT product_id FROM " + cursorsTable +
			" WHERE product_id > ? AND consumer = ? ORDER BY product_id LIMIT 500"
		err = c.db.SelectContext(ctx, &ids, query, afterID, consumer)
		return ids, err
	}
	for ids, err := range database.ReadKeyPages(0, readPage) {
		if err != nil {
			return fmt.Errorf("list the cursors of %s: %w", consumer, err)
		}
		statement := c.db.Dialect.BuildDeleteByKey(cursorsTable) +
			" WHERE product_id IN " + database.FormatIDList(ids) + " AND consumer = ?"
		err := c.db.Write(ctx, func(tx *database.Tx) error { return tx.ExecDeferred(ctx, statement, consumer) })
		if err != nil {
			return fmt.Errorf("delete the cursors of %s: %w", consumer, err)
		}
	}
	return nil
}
