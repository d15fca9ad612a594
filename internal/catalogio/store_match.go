package catalogio

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"aftersave/internal/database"
)

// origin maps a product of another installation to the local product that was imported from it. It is kept when
// the local product is deleted, so that importing the same export again does not recreate the product.
type origin struct {
	CatalogID       uint32 `db:"catalog_id"`
	SourceID        int64  `db:"source_id"`
	SourceCreatedAt int64  `db:"source_created_at"`
	SourceVersion   int64  `db:"source_version"`
	ProductID       int64  `db:"product_id"`
}

func (o origin) getSourceIdentity() productIdentity {
	return productIdentity{catalogID: o.CatalogID, productID: o.SourceID, createdAt: database.Time(o.SourceCreatedAt)}
}

const originColumns = "catalog_id, source_id, source_created_at, source_version, product_id"

func (im *Importer) readOrigins(ctx context.Context, sources []productIdentity) (map[productIdentity]origin, error) {
	sourceIDs := map[uint32][]int64{}
	for _, source := range sources {
		sourceIDs[source.catalogID] = append(sourceIDs[source.catalogID], source.productID)
	}
	origins := map[productIdentity]origin{}
	for catalogID, ids := range sourceIDs {
		var found []origin
		query := "SELECT " + originColumns + " FROM aftersave_import_origins WHERE catalog_id = ? AND source_id IN "
		if err := im.db.SelectContext(ctx, &found, query+database.FormatIDList(ids), int64(catalogID)); err != nil {
			return nil, fmt.Errorf("read import origins: %w", err)
		}
		for _, o := range found {
			origins[o.getSourceIdentity()] = o
		}
	}
	return origins, nil
}

func (im *Importer) listImportedProducts(ctx context.Context, catalogID int64) ([]int64, error) {
	var ids []int64
	err := im.db.SelectContext(ctx, &ids,
		"SELECT product_id FROM aftersave_import_origins WHERE catalog_id = ?", catalogID)
	if err != nil {
		return nil, fmt.Errorf("list the products imported from catalogue %d: %w", catalogID, err)
	}
	return ids, nil
}

func writeOrigins(ctx context.Context, tx *database.Tx, origins []origin) error {
	rows := make(database.Rows, len(origins))
	for i, o := range origins {
		rows[i] = []any{int64(o.CatalogID), o.SourceID, o.SourceCreatedAt, o.SourceVersion, o.ProductID}
	}
	return tx.Upsert(ctx, "aftersave_import_origins ("+originColumns+")",
		"source_version = new.source_version, product_id = new.product_id", rows)
}

// deleteOrigins lets the rows that productIDs were imported from create their products again.
func deleteOrigins(ctx context.Context, tx *database.Tx, productIDs []int64) error {
	if len(productIDs) == 0 {
		return nil
	}
	const statement = "DELETE FROM aftersave_import_origins WHERE product_id IN "
	return tx.ExecDeferred(ctx, statement+database.FormatIDList(productIDs))
}

// sharedName records that RowCount rows of an import had one name and no key, and that some were rejected.
// A later file with only the corrected rows must not overwrite the products of the others.
type sharedName struct {
	Key              int64         `db:"name_key"`
	RowCount         int           `db:"row_count"`
	RejectedRowsJSON []byte        `db:"refused_rows"`
	RejectedRows     []cellDigests `db:"-"`
}

func (im *Importer) readSharedNames(ctx context.Context) (map[int64]sharedName, error) {
	var found []sharedName
	err := im.db.SelectContext(ctx, &found,
		"SELECT name_key, row_count, refused_rows FROM aftersave_import_shared_names")
	if err != nil {
		return nil, fmt.Errorf("read shared names: %w", err)
	}
	byKey := make(map[int64]sharedName, len(found))
	for _, shared := range found {
		if err := json.Unmarshal(shared.RejectedRowsJSON, &shared.RejectedRows); err != nil {
			return nil, fmt.Errorf("decode shared name %d: %w", shared.Key, err)
		}
		byKey[shared.Key] = shared
	}
	return byKey, nil
}

func (im *Importer) deleteSharedNames(ctx context.Context, recordedBefore database.Time) error {
	return im.db.Write(ctx, func(tx *database.Tx) error {
		return tx.ExecDeferred(ctx, "DELETE FROM aftersave_import_shared_names WHERE recorded_at < ?",
			int64(recordedBefore))
	})
}

// readMatches returns the matches of the next chunk, and whether they are stored yet.
func (im *Importer) readMatches(ctx context.Context, record *importRecord) (chunkMatches, bool, error) {
	var stored []byte
	err := im.db.GetContext(ctx, &stored,
		"SELECT matches FROM aftersave_import_matches WHERE import_id = ? AND chunk = ?", record.ID, record.nextChunk)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, false, nil
	}
	var matches chunkMatches
	if err == nil {
		err = json.Unmarshal(stored, &matches)
	}
	if err != nil {
		return nil, false, fmt.Errorf("read the matches of chunk %d: %w", record.nextChunk, err)
	}
	return matches, true, nil
}

// writeMatches stores the matches of the remaining chunks, unless another worker has stored its own.
func (im *Importer) writeMatches(
	ctx context.Context, record *importRecord, matches []chunkMatches, names []sharedName,
) error {
	var matchRows, nameRows database.Rows
	for chunk := record.nextChunk; chunk < record.chunkCount; chunk++ {
		encoded, err := json.Marshal(matches[chunk])
		if err != nil {
			return fmt.Errorf("encode the matches of chunk %d: %w", chunk, err)
		}
		matchRows = append(matchRows, []any{record.ID, chunk, string(encoded)})
	}
	for _, shared := range names {
		encoded, err := json.Marshal(shared.RejectedRows)
		if err != nil {
			return fmt.Errorf("encode shared name %d: %w", shared.Key, err)
		}
		nameRows = append(nameRows, []any{shared.Key, int64(im.db.Now()), shared.RowCount, string(encoded)})
	}
	return im.db.Write(ctx, func(tx *database.Tx) error {
		var startedAt int64
		err := tx.GetContext(ctx, &startedAt,
			"SELECT started_at FROM aftersave_imports WHERE id = ?"+tx.ForUpdate(), record.ID)
		if err != nil {
			return fmt.Errorf("lock import %d: %w", record.ID, err)
		}
		if startedAt != int64(record.StartedAt) {
			return errStaleAttempt // The dry run was confirmed, and the confirmed import computes its own matches.
		}
		if err := tx.InsertMissing(ctx, "aftersave_import_matches (import_id, chunk, matches)", matchRows); err != nil {
			return err
		}
		return tx.Replace(ctx, "aftersave_import_shared_names (name_key, recorded_at, row_count, refused_rows)",
			nameRows)
	})
}
