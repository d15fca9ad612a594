package catalogio

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

// Each of these tables has the primary key (import_id, chunk).
const (
	chunksTable  = "aftersave_import_chunks"
	matchesTable = "aftersave_import_matches"
	errorsTable  = "aftersave_import_errors"
	resultsTable = "aftersave_import_results"
	changesTable = "aftersave_import_changes"
	filesTable   = "aftersave_import_files"
)

// insertChunks stores contents as consecutive chunks, the first of which has the index firstChunk.
func (im *Importer) insertChunks(
	ctx context.Context, table string, importID int64, firstChunk int, contents [][]byte,
) error {
	rows := make(database.Rows, len(contents))
	for i, content := range contents {
		rows[i] = []any{importID, firstChunk + i, content}
	}
	return im.db.Write(ctx, func(tx *database.Tx) error {
		return tx.Insert(ctx, table+" (import_id, chunk, content)", rows)
	})
}

func (im *Importer) readNextChunk(ctx context.Context, record *importRecord) ([]row, error) {
	return im.readChunk(ctx, record.ID, record.nextChunk)
}

func (im *Importer) readChunk(ctx context.Context, importID int64, chunk int) ([]row, error) {
	var content []byte
	err := im.db.GetContext(ctx, &content,
		"SELECT content FROM aftersave_import_chunks WHERE import_id = ? AND chunk = ?", importID, chunk)
	if err != nil {
		return nil, fmt.Errorf("read chunk %d: %w", chunk, err)
	}
	return decodeChunk(content)
}

func replaceNextChunk(ctx context.Context, tx *database.Tx, record *importRecord, content []byte) error {
	return tx.ExecDeferred(ctx, "UPDATE aftersave_import_chunks SET content = ? WHERE import_id = ? AND chunk = ?",
		content, record.ID, record.nextChunk)
}

func deleteNextChunk(ctx context.Context, tx *database.Tx, record *importRecord) error {
	return tx.ExecDeferred(ctx, "DELETE FROM aftersave_import_chunks WHERE import_id = ? AND chunk = ?",
		record.ID, record.nextChunk)
}

// deleteChunkRows deletes from table the rows of the imports that are not running. It uses small transactions,
// so that a product save does not wait long for the write lock.
func (im *Importer) deleteChunkRows(ctx context.Context, table string, startedBefore database.Time) error {
	const chunksPerTransaction = 16
	var chunkRanges []struct {
		ImportID int64 `db:"id"`
		First    int   `db:"first_chunk"`
		Last     int   `db:"last_chunk"`
	}
	query := "SELECT id, MIN(chunk) AS first_chunk, MAX(chunk) AS last_chunk FROM aftersave_imports JOIN " + table +
		" ON import_id = id WHERE state NOT IN ('running', 'undoing') AND started_at < ? GROUP BY id"
	if err := im.db.SelectContext(ctx, &chunkRanges, query, int64(startedBefore)); err != nil {
		return err
	}
	statement := "DELETE FROM " + table + " WHERE import_id = ? AND chunk < ?"
	for _, chunkRange := range chunkRanges {
		for chunk := chunkRange.First; chunk <= chunkRange.Last; chunk += chunksPerTransaction {
			err := im.db.Write(ctx, func(tx *database.Tx) error {
				_, err := tx.ExecContext(ctx, statement, chunkRange.ImportID, chunk+chunksPerTransaction)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
