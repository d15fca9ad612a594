package product

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"aftersave/internal/database"
)

// otherCategoriesTable has the categories of each product after its first, so that they can be counted.
// Reads of a product take them from the column packed_fields.
const otherCategoriesTable = "aftersave_product_categories"

// writeOtherCategories updates otherCategoriesTable. It must run after writeProducts.
func writeOtherCategories(ctx context.Context, tx *database.Tx, entries []*entry, idsByPath map[string]int64) error {
	var clearedIDs []int64
	var rows database.Rows
	for _, e := range entries {
		var previous, current []string
		if e.stored != nil {
			previous = getOtherCategories(e.stored.Categories)
		}
		if !e.current.Deleted {
			current = getOtherCategories(e.current.Categories)
		}
		if slices.Equal(previous, current) {
			continue
		}
		if len(previous) > 0 {
			clearedIDs = append(clearedIDs, e.current.ID)
		}
		for _, path := range current {
			rows = append(rows, []any{e.current.ID, idsByPath[path]})
		}
	}
	if err := tx.DeleteByKey(ctx, otherCategoriesTable, "product_id", clearedIDs); err != nil {
		return err
	}
	return tx.Insert(ctx, otherCategoriesTable+" (product_id, category_id)", rows)
}

// multiCategoryProduct is a published product that has more than one category.
type multiCategoryProduct struct {
	id               int64
	groupID          string
	firstCategoryID  int64
	otherCategoryIDs []int64
}

func (c *Catalog) scanMultiCategoryProducts(ctx context.Context, visit func(multiCategoryProduct)) error {
	// Both keywords fix the order of the join, so that a catalogue without such products reads no row.
	join := " CROSS JOIN "
	if c.db.Dialect == database.MySQL {
		join = " STRAIGHT_JOIN "
	}
	query := "SELECT o.product_id, COALESCE(p.group_id, ''), p.category_id, o.category_id FROM " +
		otherCategoriesTable + " o" + c.db.Dialect.ForcePrimaryKey() + join + "aftersave_products p" +
		c.db.Dialect.ForcePrimaryKey() + " ON p.id = o.product_id WHERE p.published + 0 = 1 ORDER BY o.product_id"
	var pending multiCategoryProduct
	err := database.ScanRows(ctx, c.db, query, nil, func(rows *sql.Rows) error {
		var row multiCategoryProduct
		var categoryID int64
		if err := rows.Scan(&row.id, &row.groupID, &row.firstCategoryID, &categoryID); err != nil {
			return err
		}
		if row.id != pending.id {
			visit(pending)
			pending = row
		}
		pending.otherCategoryIDs = append(pending.otherCategoryIDs, categoryID)
		return nil
	})
	if err != nil {
		return fmt.Errorf("read the products that have several categories: %w", err)
	}
	visit(pending)
	return nil
}

// scanGroups calls visit with the number of published variants of each group in each of their first categories.
func (c *Catalog) scanGroups(ctx context.Context, visit func(groupID string, categoryID, productCount int64)) error {
	query := "SELECT group_id, category_id, COUNT(*) FROM aftersave_products" +
		c.db.Dialect.ForceIndex("aftersave_products_by_group") +
		" WHERE group_id IS NOT NULL AND published = 1 GROUP BY group_id, published, category_id"
	err := database.ScanRows(ctx, c.db, query, nil, func(rows *sql.Rows) error {
		var groupID string
		var categoryID, productCount int64
		if err := rows.Scan(&groupID, &categoryID, &productCount); err != nil {
			return err
		}
		visit(groupID, categoryID, productCount)
		return nil
	})
	if err != nil {
		return fmt.Errorf("count the variants of each group: %w", err)
	}
	return nil
}
