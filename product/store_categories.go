package product

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"aftersave/internal/database"
)

const categoryIndex = "aftersave_products_by_category"

// categoryRow is a stored category. A row is never deleted: its id stays valid in every process's categoryCache and
// in concurrent saves, and a path that is used again keeps its id.
type categoryRow struct {
	Category
	// InUse is true if the category has a product, or counts one in a subcategory.
	InUse bool `db:"in_use"`
}

// hashCategoryPath returns the value of the column path_key. The longest paths exceed the size of an index key.
func hashCategoryPath(path string) []byte {
	sum := sha256.Sum256([]byte(path))
	return sum[:16]
}

func (c *Catalog) readCategoryRows(ctx context.Context) ([]categoryRow, error) {
	buildExistsCondition := func(published int) string {
		return fmt.Sprintf("EXISTS (SELECT 1 FROM aftersave_products%s WHERE published = %d AND category_id = c.id)",
			c.db.Dialect.ForceIndex(categoryIndex), published)
	}
	const isOtherCategory = "EXISTS (SELECT 1 FROM " + otherCategoriesTable + " WHERE category_id = c.id)"
	query := "SELECT id, path, direct, total, group_count, CASE WHEN total > 0 THEN 1 WHEN " +
		buildExistsCondition(0) + " THEN 1 WHEN " + buildExistsCondition(1) + " THEN 1 ELSE " + isOtherCategory +
		" END AS in_use FROM aftersave_categories c"
	var rows []categoryRow
	if err := c.db.SelectContext(ctx, &rows, query); err != nil {
		return nil, fmt.Errorf("read categories: %w", err)
	}
	return rows, nil
}

func (c *Catalog) hasCategories(ctx context.Context) (bool, error) {
	var exists bool
	if err := c.db.GetContext(ctx, &exists, "SELECT EXISTS (SELECT 1 FROM aftersave_categories)"); err != nil {
		return false, fmt.Errorf("check for categories: %w", err)
	}
	return exists, nil
}

// readCategoryPaths returns the categories of ids, with only ID and Path set.
func readCategoryPaths(ctx context.Context, reader database.Reader, ids []int64) ([]Category, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var categories []Category
	query := "SELECT id, path FROM aftersave_categories WHERE id IN " + database.FormatIDList(ids)
	if err := reader.SelectContext(ctx, &categories, query); err != nil {
		return nil, fmt.Errorf("read category paths: %w", err)
	}
	return categories, nil
}

// insertMissingCategories inserts those of paths that do not exist, and returns all with only ID and Path set.
func insertMissingCategories(ctx context.Context, tx *database.Tx, paths []string) ([]Category, error) {
	const pathsPerStatement = 150
	var categories []Category
	for chunk := range slices.Chunk(paths, pathsPerStatement) {
		rows := make(database.Rows, len(chunk))
		pathKeys := make([]any, len(chunk))
		for i, path := range chunk {
			pathKeys[i] = hashCategoryPath(path)
			rows[i] = []any{path, pathKeys[i]}
		}
		if err := tx.InsertMissing(ctx, "aftersave_categories (path, path_key)", rows); err != nil {
			return nil, err
		}
		var stored []Category
		query := "SELECT id, path FROM aftersave_categories WHERE path_key IN " + database.BuildPlaceholders(len(chunk))
		if err := tx.SelectContext(ctx, &stored, query, pathKeys...); err != nil {
			return nil, err
		}
		categories = append(categories, stored...)
	}
	return categories, nil
}

// countPublishedProducts returns the number of published products by the id of their first category,
// where 0 means no category.
// It uses a plain SELECT, which takes no lock that could block a save.
func (c *Catalog) countPublishedProducts(ctx context.Context) (map[int64]int64, error) {
	var rows []struct {
		CategoryID   int64 `db:"category_id"`
		ProductCount int64 `db:"product_count"`
	}
	query := "SELECT category_id, COUNT(*) AS product_count FROM aftersave_products" +
		c.db.Dialect.ForceIndex(categoryIndex) + " WHERE published = 1 GROUP BY category_id"
	if err := c.db.SelectContext(ctx, &rows, query); err != nil {
		return nil, fmt.Errorf("count published products: %w", err)
	}
	countsByCategory := make(map[int64]int64, len(rows))
	for _, row := range rows {
		countsByCategory[row.CategoryID] = row.ProductCount
	}
	return countsByCategory, nil
}

func writeCategoryCounts(ctx context.Context, tx *database.Tx, categories []Category) error {
	rows := make(database.Rows, len(categories))
	for i, category := range categories {
		rows[i] = []any{
			category.ID, category.Path, hashCategoryPath(category.Path),
			category.Direct, category.Total, category.GroupCount,
		}
	}
	const into = "aftersave_categories (id, path, path_key, direct, total, group_count)"
	return tx.Upsert(ctx, into, "direct = new.direct, total = new.total, group_count = new.group_count", rows)
}
