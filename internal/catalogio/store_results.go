package catalogio

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"aftersave/internal/database"
)

// writeChunkResult stores the parts of result that have no column in aftersave_imports.
func writeChunkResult(ctx context.Context, tx *database.Tx, record *importRecord, result *chunkResult) error {
	if err := writeOrigins(ctx, tx, result.origins); err != nil {
		return err
	}
	if err := writeRowErrors(ctx, tx, record.ID, record.nextChunk, result.errors); err != nil {
		return err
	}
	if result.changes != nil {
		rows := database.Rows{{record.ID, record.nextChunk, result.changes}}
		if err := tx.Insert(ctx, changesTable+" (import_id, chunk, content)", rows); err != nil {
			return err
		}
	}
	if result.counts.Conflicts == 0 && result.imageRows == nil {
		return nil
	}
	encoded, err := json.Marshal(result.imageRows)
	if err != nil {
		return fmt.Errorf("encode image rows: %w", err)
	}
	return tx.Insert(ctx, "aftersave_import_results (import_id, chunk, conflict_count, image_rows)",
		database.Rows{{record.ID, record.nextChunk, result.counts.Conflicts, string(encoded)}})
}

func writeRowErrors(ctx context.Context, tx *database.Tx, importID int64, chunk int, rowErrors []RowError) error {
	if rowErrors == nil {
		return nil
	}
	encoded, err := json.Marshal(rowErrors)
	if err != nil {
		return fmt.Errorf("encode row errors: %w", err)
	}
	return tx.Insert(ctx, errorsTable+" (import_id, chunk, errors)", database.Rows{{importID, chunk, string(encoded)}})
}

// chunkImageRows holds the image rows of one chunk.
type chunkImageRows struct {
	Chunk    int        `db:"chunk"`
	RowsJSON []byte     `db:"image_rows"`
	Rows     []imageRow `db:"-"`
}

// readImageRows iterates over the image rows of an import, with one chunk in each page.
func (im *Importer) readImageRows(ctx context.Context, importID int64) iter.Seq2[[]chunkImageRows, error] {
	getChunk := func(stored chunkImageRows) int { return stored.Chunk }
	return database.ReadPages(-1, getChunk, func(afterChunk int) ([]chunkImageRows, error) {
		var page []chunkImageRows
		err := im.db.SelectContext(ctx, &page, `SELECT chunk, image_rows FROM aftersave_import_results
			WHERE import_id = ? AND chunk > ? ORDER BY chunk LIMIT 1`, importID, afterChunk)
		if err == nil && len(page) > 0 {
			err = json.Unmarshal(page[0].RowsJSON, &page[0].Rows)
		}
		if err != nil {
			return nil, fmt.Errorf("read the image rows of import %d: %w", importID, err)
		}
		return page, nil
	})
}

// appendRowErrors appends the errors of whole chunks to record.Errors, starting at firstChunk, until there are
// at least 1,000. It sets record.NextCursor if more remain. It streams the result, because each row can be large.
func (im *Importer) appendRowErrors(ctx context.Context, record *importRecord, firstChunk int) error {
	const pageSize = 1000
	const query = `SELECT chunk, errors FROM aftersave_import_errors
		WHERE import_id = ? AND chunk >= ? AND chunk < ? ORDER BY chunk LIMIT ?`
	errPageFull := errors.New("the page is full")
	// The bound keeps the errors consistent with the counts of record, which was read earlier.
	endChunk := record.nextChunk
	if record.Undo != nil {
		endChunk = 2 * record.chunkCount
	}
	args := []any{record.ID, firstChunk, endChunk, pageSize + 1}
	err := database.ScanRows(ctx, im.db, query, args, func(rows *sql.Rows) error {
		var chunk int
		var encoded sql.RawBytes
		if err := rows.Scan(&chunk, &encoded); err != nil {
			return err
		}
		if len(record.Errors) >= pageSize {
			record.NextCursor = chunk
			return errPageFull
		}
		var rowErrors []RowError
		err := json.Unmarshal(encoded, &rowErrors)
		record.Errors = append(record.Errors, rowErrors...)
		return err
	})
	if err != nil && !errors.Is(err, errPageFull) {
		return fmt.Errorf("read the row errors of import %d: %w", record.ID, err)
	}
	return nil
}
