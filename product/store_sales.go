package product

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

type saleRow struct {
	ProductID int64         `db:"id"`
	EndsAt    database.Time `db:"sale_ends_at"`
}

// readEarliestSales returns the limit sales that end first, in that order.
func (c *Catalog) readEarliestSales(ctx context.Context, limit int) ([]saleRow, error) {
	query := "SELECT id, sale_ends_at FROM aftersave_products" +
		c.db.Dialect.ForceIndex("aftersave_products_by_sale_end") +
		" WHERE sale_ends_at IS NOT NULL ORDER BY sale_ends_at LIMIT ?"
	var sales []saleRow
	if err := c.db.SelectContext(ctx, &sales, query, limit); err != nil {
		return nil, fmt.Errorf("read the earliest sale ends: %w", err)
	}
	return sales, nil
}
