package product

import (
	"context"
	"fmt"
	"strings"

	"aftersave/internal/database"
)

const selectExternalKeys = "SELECT id, external_id, COALESCE(group_id, '') AS group_id FROM aftersave_products"

// ExternalKeys holds the keys of a product that has an external id.
type ExternalKeys struct {
	ID         int64  `db:"id"`
	ExternalID string `db:"external_id"`
	GroupID    string `db:"group_id"`
}

// ListExternalKeys returns the first limit products above afterID that have an external id, sorted by id.
func (c *Catalog) ListExternalKeys(ctx context.Context, afterID int64, limit int) ([]ExternalKeys, error) {
	return c.queryExternalKeys(ctx, c.buildExternalKeysQuery(afterID, limit))
}

func (c *Catalog) buildExternalKeysQuery(afterID int64, limit int) string {
	return fmt.Sprintf("%s%s WHERE id > %d AND external_id IS NOT NULL ORDER BY id LIMIT %d",
		selectExternalKeys, c.db.Dialect.ForcePrimaryKey(), afterID, limit)
}

// SampleExternalKeys returns up to 120 products that have an external id, from ten evenly spaced ranges of ids.
func (c *Catalog) SampleExternalKeys(ctx context.Context) ([]ExternalKeys, error) {
	const rangeCount, rangeLength = 10, 12
	var ids struct {
		Lowest  int64 `db:"lowest"`
		Highest int64 `db:"highest"`
	}
	const query = "SELECT COALESCE(MIN(id), 0) AS lowest, COALESCE(MAX(id), 0) AS highest FROM aftersave_products"
	if err := c.db.GetContext(ctx, &ids, query); err != nil {
		return nil, fmt.Errorf("read the range of product ids: %w", err)
	}
	queries := make([]string, rangeCount)
	for i := range queries {
		firstID := ids.Lowest + (ids.Highest-ids.Lowest)*int64(i)/rangeCount
		queries[i] = "SELECT * FROM (" + c.buildExternalKeysQuery(firstID-1, rangeLength) + ") head"
	}
	return c.queryExternalKeys(ctx, strings.Join(queries, " UNION "))
}

// ListGroupExternalKeys returns the products of groupIDs that have an external id.
func (c *Catalog) ListGroupExternalKeys(ctx context.Context, groupIDs []string) ([]ExternalKeys, error) {
	query := selectExternalKeys + c.db.Dialect.ForceIndex("aftersave_products_by_group") +
		" WHERE external_id IS NOT NULL AND group_id IN " + database.BuildPlaceholders(len(groupIDs))
	return c.queryExternalKeys(ctx, query, database.BuildArgs(groupIDs)...)
}

func (c *Catalog) queryExternalKeys(ctx context.Context, query string, args ...any) ([]ExternalKeys, error) {
	var products []ExternalKeys
	if err := c.db.SelectContext(ctx, &products, query, args...); err != nil {
		return nil, fmt.Errorf("list external ids: %w", err)
	}
	return products, nil
}

// CountExternalIDs counts the products that have an external id.
func (c *Catalog) CountExternalIDs(ctx context.Context) (int64, error) {
	var productCount int64
	if err := c.db.GetContext(ctx, &productCount, "SELECT COUNT(external_id) FROM aftersave_products"); err != nil {
		return 0, fmt.Errorf("count external ids: %w", err)
	}
	return productCount, nil
}

// viewDeletion is the record of a deletion by the source view.
type viewDeletion struct {
	ChangeRecord
	WasPublished bool `db:"announced"`
}

// readViewDeletions returns the deletions after savedAfter that last released one of externalIDs.
func readViewDeletions(
	ctx context.Context, reader database.Reader, externalIDs []string, savedAfter database.Time,
) ([]viewDeletion, error) {
	var deletions []viewDeletion
	for chunk := range chunkDistinctValues(externalIDs, maxLookupValues) {
		query := "SELECT c.product_id, c.version, c.saved_at, c.previous, r.announced FROM " + releasedIDsTable +
			" r JOIN aftersave_changes c ON c.product_id = r.product_id AND c.version = r.version" +
			" WHERE c.outcome = ? AND c.source = ? AND c.saved_at > ? AND r.external_id IN " +
			database.BuildPlaceholders(len(chunk))
		args := append([]any{int64(Deleted), string(SourceView), int64(savedAfter)}, database.BuildArgs(chunk)...)
		var chunkDeletions []viewDeletion
		if err := reader.SelectContext(ctx, &chunkDeletions, query, args...); err != nil {
			return nil, fmt.Errorf("read restorable products: %w", err)
		}
		deletions = append(deletions, chunkDeletions...)
	}
	return deletions, nil
}
