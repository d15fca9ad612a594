package product

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"aftersave/internal/database"
)

const changeColumns = "product_id, version, saved_at, outcome, source, actor, silent, skip_steps, previous, " +
	"notifiable, first_publication, last_state"

// buildRow returns the values of changeColumns.
func (r *ChangeRecord) buildRow(productID int64, adapter Adapter) ([]any, error) {
	var lastState []byte
	if r.deletedProduct != nil {
		deleted := *r.deletedProduct
		// A product that one batch both created and deleted had no id when the record was built.
		deleted.ID = productID
		var err error
		lastState, err = adapter.EncodeProduct(&deleted)
		if err != nil {
			return nil, err
		}
	}
	return []any{
		productID, r.Version, int64(r.SavedAt), int64(r.Outcome), string(r.Source), r.Actor, r.Silent, r.SkipSteps,
		string(r.Previous), r.Notifiable, r.FirstPublication, convertZeroToNull(string(lastState)),
	}, nil
}

func writeChangeRecords(ctx context.Context, tx *database.Tx, set *workingSet) error {
	rows := make(database.Rows, 0, len(set.acceptedChanges))
	for _, accepted := range set.acceptedChanges {
		if accepted.record.Version == 0 {
			continue
		}
		productID := accepted.entry.current.ID
		row, err := accepted.record.buildRow(productID, set.adapter)
		if err != nil {
			return fmt.Errorf("encode the change of product %d: %w", productID, err)
		}
		rows = append(rows, row)
	}
	return tx.Insert(ctx, "aftersave_changes ("+changeColumns+")", rows)
}

// readChangeRecords returns the records of each of ranges, sorted by version.
func (c *Catalog) readChangeRecords(ctx context.Context, ranges []versionRange) ([][]ChangeRecord, error) {
	// Most products of a batch have the same lower bound, and share a condition.
	idsByVersion := map[int64][]int64{}
	for _, versions := range ranges {
		idsByVersion[versions.afterVersion] = append(idsByVersion[versions.afterVersion], versions.productID)
	}
	var conditions []string
	for version, ids := range idsByVersion {
		condition := fmt.Sprintf("product_id IN %s AND version > %d", database.FormatIDList(ids), version)
		conditions = append(conditions, condition)
	}
	query := "SELECT " + changeColumns + " FROM aftersave_changes" + c.db.Dialect.ForcePrimaryKey() +
		" WHERE " + strings.Join(conditions, " OR ")
	var records []ChangeRecord
	if err := c.db.SelectContext(ctx, &records, query); err != nil {
		return nil, err
	}
	slices.SortFunc(records, func(a, b ChangeRecord) int { return cmp.Compare(a.Version, b.Version) })
	recordsByProduct := make(map[int64][]ChangeRecord, len(ranges))
	for _, record := range records {
		recordsByProduct[record.ProductID] = append(recordsByProduct[record.ProductID], record)
	}
	outputs := make([][]ChangeRecord, len(ranges))
	for i, versions := range ranges {
		outputs[i] = slices.DeleteFunc(slices.Clone(recordsByProduct[versions.productID]), func(r ChangeRecord) bool {
			return r.Version <= versions.afterVersion || r.Version > versions.lastVersion
		})
	}
	return outputs, nil
}

// readLastChangedID returns the highest product id that has a change record, or 0.
func (c *Catalog) readLastChangedID(ctx context.Context) (int64, error) {
	var id int64
	if err := c.db.GetContext(ctx, &id, "SELECT COALESCE(MAX(product_id), 0) FROM aftersave_changes"); err != nil {
		return 0, fmt.Errorf("read the highest changed product id: %w", err)
	}
	return id, nil
}

// expiredChanges identifies the records of one product up to LastVersion.
type expiredChanges struct {
	ProductID   int64 `db:"product_id"`
	LastVersion int64 `db:"last_version"`
	// DeletionVersion is the version of the last expired deletion, or 0.
	DeletionVersion int64 `db:"deletion_version"`
}

func (c *Catalog) readExpiredChanges(
	ctx context.Context, firstID, lastID int64, savedBefore database.Time,
) ([]expiredChanges, error) {
	const query = "SELECT product_id, MAX(version) AS last_version, " +
		"MAX(CASE WHEN outcome = ? THEN version ELSE 0 END) AS deletion_version FROM aftersave_changes " +
		"WHERE product_id BETWEEN ? AND ? AND saved_at < ? GROUP BY product_id"
	var expired []expiredChanges
	err := c.db.SelectContext(ctx, &expired, query, int64(Deleted), firstID, lastID, int64(savedBefore))
	return expired, err
}

// deleteExpiredChanges also deletes the cursors that point at a deleted record of a deletion.
func deleteExpiredChanges(ctx context.Context, tx *database.Tx, expired []expiredChanges) error {
	const filter = " WHERE product_id = ? AND version <= ?"
	for _, changes := range expired {
		tables := []string{"aftersave_changes"}
		if changes.DeletionVersion == changes.LastVersion {
			tables = append(tables, cursorsTable)
		}
		for _, table := range tables {
			statement := tx.Dialect.BuildDeleteByKey(table) + filter
			if err := tx.ExecDeferred(ctx, statement, changes.ProductID, changes.LastVersion); err != nil {
				return err
			}
		}
	}
	return nil
}
