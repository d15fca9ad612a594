package search

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"

	"aftersave/internal/database"
)

const entriesTable = "aftersave_search_entries"

// entry is what the index step stores for one version of a product.
type entry struct {
	ProductID int64 `db:"product_id"`
	Version   int64 `db:"version"`
	// SuggestedNames is the prefixindex.Name.Text of a published product.
	SuggestedNames string `db:"suggested"`
	// Document is a result of memindex.EncodeDocument, or empty for a deleted product.
	Document []byte `db:"document"`
}

func (e entry) isEqual(other entry) bool {
	return e.Version == other.Version && e.SuggestedNames == other.SuggestedNames &&
		bytes.Equal(e.Document, other.Document)
}

// lockEntries returns the entries of ids by product id, without Document.
func lockEntries(ctx context.Context, tx *database.Tx, ids []int64) (map[int64]entry, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	query := "SELECT product_id, version, suggested FROM " + entriesTable + tx.Dialect.ForcePrimaryKey() +
		" WHERE product_id IN " + database.FormatIDList(ids) + tx.ForUpdate()
	return selectEntries(ctx, tx, query)
}

// lockEntryRange is lockEntries for the ids in [firstID, lastID].
func lockEntryRange(ctx context.Context, tx *database.Tx, firstID, lastID int64) (map[int64]entry, error) {
	const query = "SELECT product_id, version, suggested FROM " + entriesTable + " WHERE product_id BETWEEN ? AND ?"
	return selectEntries(ctx, tx, query+tx.ForUpdate(), firstID, lastID)
}

func readEntryRange(ctx context.Context, reader database.Reader, firstID, lastID int64) (map[int64]entry, error) {
	const query = "SELECT product_id, version, suggested, document FROM " + entriesTable +
		" WHERE product_id BETWEEN ? AND ?"
	return selectEntries(ctx, reader, query, firstID, lastID)
}

func selectEntries(ctx context.Context, reader database.Reader, query string, args ...any) (map[int64]entry, error) {
	var entries []entry
	if err := reader.SelectContext(ctx, &entries, query, args...); err != nil {
		return nil, fmt.Errorf("read search entries: %w", err)
	}
	entriesByID := make(map[int64]entry, len(entries))
	for _, e := range entries {
		entriesByID[e.ProductID] = e
	}
	return entriesByID, nil
}

// writeEntries stores entries, and deletes those that have no Document. The caller has locked oldEntries.
func writeEntries(ctx context.Context, tx *database.Tx, oldEntries map[int64]entry, entries []entry) error {
	var deletedIDs []int64
	var added, replaced database.Rows
	for _, e := range entries {
		_, isLocked := oldEntries[e.ProductID]
		switch row := []any{e.ProductID, e.Version, e.SuggestedNames, e.Document}; {
		case len(e.Document) == 0:
			deletedIDs = append(deletedIDs, e.ProductID)
		case isLocked:
			replaced = append(replaced, row)
		default:
			added = append(added, row)
		}
	}
	// A missing entry cannot be locked, so a rebuild and a job can both insert it. The higher version is kept.
	const ifNotOlder = `suggested = CASE WHEN new.version < version THEN suggested ELSE new.suggested END,
		document = CASE WHEN new.version < version THEN document ELSE new.document END,
		version = CASE WHEN new.version < version THEN version ELSE new.version END`
	const into = entriesTable + " (product_id, version, suggested, document)"
	if err := tx.Upsert(ctx, into, ifNotOlder, added); err != nil {
		return fmt.Errorf("add search entries: %w", err)
	}
	if err := tx.Replace(ctx, into, replaced); err != nil {
		return fmt.Errorf("replace search entries: %w", err)
	}
	return tx.DeleteByKey(ctx, entriesTable, "product_id", deletedIDs)
}

// ReadLastIndexedID returns the highest product id that has a search entry, or 0 if there is none.
func (x *Index) ReadLastIndexedID(ctx context.Context) (int64, error) {
	var id int64
	if err := x.db.GetContext(ctx, &id, "SELECT COALESCE(MAX(product_id), 0) FROM "+entriesTable); err != nil {
		return 0, fmt.Errorf("read the highest indexed id: %w", err)
	}
	return id, nil
}

// productState is what a replica needs to know of one product that exists.
type productState struct {
	id, popularity int64
	// isIndexed is true if the entry is of the product's current version.
	isIndexed bool
	// document is null if the product has no entry.
	document sql.NullString
}

// stateQuery joins the products, which it only reads, so that one round trip shows whether an entry is current.
const stateQuery = "SELECT p.id, p.popularity, COALESCE(e.version = p.version, 0), e.document" +
	" FROM aftersave_products p LEFT JOIN " + entriesTable + " e ON e.product_id = p.id WHERE "

// scanStatesAfter calls visit for the first limit products whose id is above afterID, in order of id.
func scanStatesAfter(ctx context.Context, db *database.DB, afterID int64, limit int, visit func(productState)) error {
	return scanStates(ctx, db, fmt.Sprintf("p.id > %d ORDER BY p.id LIMIT %d", afterID, limit), visit)
}

// scanStatesByID calls visit for each of ids that exists.
func scanStatesByID(ctx context.Context, db *database.DB, ids []int64, visit func(productState)) error {
	return scanStates(ctx, db, "p.id IN "+database.FormatIDList(ids), visit)
}

// scanStates avoids sqlx's reflection, because a starting process scans every product.
func scanStates(ctx context.Context, db *database.DB, clauses string, visit func(productState)) error {
	var state productState
	destinations := []any{&state.id, &state.popularity, &state.isIndexed, &state.document}
	err := database.ScanRows(ctx, db, stateQuery+clauses, nil, func(rows *sql.Rows) error {
		if err := rows.Scan(destinations...); err != nil {
			return err
		}
		visit(state)
		return nil
	})
	if err != nil {
		return fmt.Errorf("read search documents: %w", err)
	}
	return nil
}
