package catalogio

import (
	"context"
	"fmt"
	"iter"

	"aftersave/internal/database"
)

// storedChunk is a row of changesTable or of filesTable.
type storedChunk struct {
	Chunk   int    `db:"chunk"`
	Content []byte `db:"content"`
}

// readStoredChunks iterates over the rows of table from firstChunk, with one in each page.
func (im *Importer) readStoredChunks(
	ctx context.Context, table string, importID int64, firstChunk int,
) iter.Seq2[[]storedChunk, error] {
	getChunk := func(stored storedChunk) int { return stored.Chunk }
	return database.ReadPages(firstChunk-1, getChunk, func(afterChunk int) ([]storedChunk, error) {
		return im.selectStoredChunk(ctx, table, "chunk > ? ORDER BY chunk", importID, afterChunk)
	})
}

// readChangesBefore returns the last row of changesTable before beforeChunk, or none.
func (im *Importer) readChangesBefore(ctx context.Context, importID int64, beforeChunk int) ([]storedChunk, error) {
	return im.selectStoredChunk(ctx, changesTable, "chunk < ? ORDER BY chunk DESC", importID, beforeChunk)
}

func (im *Importer) selectStoredChunk(
	ctx context.Context, table, clauses string, importID int64, chunk int,
) ([]storedChunk, error) {
	var page []storedChunk
	query := "SELECT chunk, content FROM " + table + " WHERE import_id = ? AND " + clauses + " LIMIT 1"
	if err := im.db.SelectContext(ctx, &page, query, importID, chunk); err != nil {
		return nil, fmt.Errorf("read %s of import %d: %w", table, importID, err)
	}
	return page, nil
}

// startUndo sets the state of a finished or cancelled import to StateUndoing, or returns ErrNotUndoable.
func startUndo(ctx context.Context, tx *database.Tx, id int64) error {
	return updateOneRow(ctx, tx, ErrNotUndoable, `UPDATE aftersave_imports SET state = 'undoing'
		WHERE id = ? AND dry_run = 0 AND state IN ('done', 'cancelled', 'failed')`, id)
}

// completeUndoChunk stores result, and marks the chunks from result.chunk as undone. It returns errStaleAttempt if
// another worker has done so, or if the undo was cancelled.
func completeUndoChunk(ctx context.Context, tx *database.Tx, record *importRecord, result *undoResult) error {
	err := updateOneRow(ctx, tx, errStaleAttempt, `UPDATE aftersave_imports
		SET undone_chunks = ?, reverted = reverted + ?, kept = kept + ?
		WHERE id = ? AND state = 'undoing' AND undone_chunks = ?`,
		record.chunkCount-result.chunk, result.counts.Reverted, result.counts.Kept, record.ID, record.undoneChunkCount)
	if err != nil {
		return err
	}
	if err := deleteOrigins(ctx, tx, result.deletedIDs); err != nil {
		return err
	}
	// These errors follow those of the import's own chunks.
	return writeRowErrors(ctx, tx, record.ID, record.chunkCount+result.chunk, result.errors)
}

func (im *Importer) finishUndo(ctx context.Context, id int64) error {
	return im.db.Write(ctx, func(tx *database.Tx) error {
		const statement = "UPDATE aftersave_imports SET state = 'undone' WHERE id = ? AND state = 'undoing'"
		return tx.ExecDeferred(ctx, statement, id)
	})
}
