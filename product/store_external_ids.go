package product

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"aftersave/internal/database"
)

// releasedIDsTable has the last version of each external id whose product was deleted or given another one.
// The next product with that external id starts at a higher version, so that an old ETag never matches it.
const releasedIDsTable = "aftersave_released_external_ids"

// readExternalIDs returns the ids of the products that have one of externalIDs, and the last version of each of
// externalIDs that has ever been released.
func (c *Catalog) readExternalIDs(
	ctx context.Context, reader database.Reader, externalIDs []string,
) (productIDs []int64, releasedVersions map[string]int64, err error) {
	releasedVersions = map[string]int64{}
	for values := range chunkDistinctValues(externalIDs, maxLookupValues/2) {
		filter := " WHERE external_id IN " + database.BuildPlaceholders(len(values))
		query := "SELECT id, external_id, 0 AS version FROM aftersave_products" +
			c.db.Dialect.ForceIndex("aftersave_products_by_external_id") + filter +
			" UNION ALL SELECT 0, external_id, version FROM " + releasedIDsTable + filter
		var matches []struct {
			ProductID  int64  `db:"id"`
			ExternalID string `db:"external_id"`
			Version    int64  `db:"version"`
		}
		args := database.BuildArgs(slices.Concat(values, values))
		if err := reader.SelectContext(ctx, &matches, query, args...); err != nil {
			return nil, nil, fmt.Errorf("look up external ids: %w", err)
		}
		for _, match := range matches {
			if match.ProductID == 0 {
				releasedVersions[match.ExternalID] = match.Version
			} else {
				productIDs = append(productIDs, match.ProductID)
			}
		}
	}
	return productIDs, releasedVersions, nil
}

// writeReleasedIDs stores the external ids that the batch released. It must run after writeProducts.
func writeReleasedIDs(ctx context.Context, tx *database.Tx, set *workingSet) error {
	var rows database.Rows
	for _, externalID := range slices.Sorted(maps.Keys(set.newlyReleasedIDs)) {
		last := set.newlyReleasedIDs[externalID]
		rows = append(rows, []any{externalID, set.releasedVersions[externalID], last.ID, last.wasPublished})
	}
	const assignments = "version = CASE WHEN new.version > version THEN new.version ELSE version END, " +
		"product_id = new.product_id, announced = new.announced"
	return tx.Upsert(ctx, releasedIDsTable+" (external_id, version, product_id, announced)", assignments, rows)
}

// verifyAcquiredIDs makes tx fail with a duplicate key, which commitWithRetry retries, if one of entries took an
// external id that another transaction released after readExternalIDs. It must run after writeProducts, which waits
// for that transaction. The statement inserts nothing otherwise, and needs no round trip of its own.
func verifyAcquiredIDs(ctx context.Context, tx *database.Tx, entries []*entry) error {
	var ids []int64
	for _, e := range entries {
		if e.current.ExternalID != "" && (e.stored == nil || e.stored.ExternalID != e.current.ExternalID) {
			ids = append(ids, e.current.ID)
		}
	}
	// SQLite has one writer at a time, so no other transaction can have released an id.
	if len(ids) == 0 || tx.Dialect == database.SQLite {
		return nil
	}
	indexHint := tx.Dialect.ForcePrimaryKey()
	statement := "INSERT INTO " + releasedIDsTable + " (external_id, version) SELECT r.external_id, r.version" +
		" FROM aftersave_products p" + indexHint + " STRAIGHT_JOIN " + releasedIDsTable + " r" + indexHint +
		" ON r.external_id = p.external_id WHERE p.id IN " + database.FormatIDList(ids) + " AND r.version >= p.version"
	return tx.ExecDeferred(ctx, statement)
}
