package catalogio

import (
	"context"
	"encoding/json"
	"fmt"

	"aftersave/internal/database"
	"aftersave/internal/validation"
)

// importRecord is a decoded row of aftersave_imports.
type importRecord struct {
	Report
	nextChunk        int
	chunkCount       int
	hasUnkeyedRows   bool
	undoneChunkCount int
	request          Request
}

func newImportRecord(request Request) *importRecord {
	summary := Summary{
		Filename: truncateText(request.Filename, 200),
		Notify:   request.Notify,
		Warnings: []string{},
		Columns:  []Column{},
		Preview:  []PreviewRow{},
	}
	request.Filename = summary.Filename
	return &importRecord{Report: Report{DryRun: request.DryRun, Summary: summary}, request: request}
}

// storedSummary is the JSON in the summary column.
type storedSummary struct {
	Summary
	HasUnkeyedRows bool    `json:"has_unkeyed_rows"`
	Request        Request `json:"request"`
}

// storedImport is a result row of selectImports.
type storedImport struct {
	ID               int64  `db:"id"`
	State            State  `db:"state"`
	DryRun           bool   `db:"dry_run"`
	StartedAt        int64  `db:"started_at"`
	NextChunk        int    `db:"next_chunk"`
	ChunkCount       int    `db:"chunks"`
	CreatedCount     int    `db:"created"`
	UpdatedCount     int    `db:"updated"`
	UnchangedCount   int    `db:"unchanged"`
	RejectedCount    int    `db:"refused"`
	ConflictCount    int    `db:"conflicts"`
	KeptStockCount   int    `db:"kept_stock"`
	KeptStockRow     int    `db:"kept_stock_row"`
	UndoneChunkCount int    `db:"undone_chunks"`
	RevertedCount    int    `db:"reverted"`
	KeptCount        int    `db:"kept"`
	Failure          string `db:"failure"`
	SummaryJSON      []byte `db:"summary"`
}

const selectImports = `SELECT id, state, dry_run, started_at, next_chunk, chunks,
	created, updated, unchanged, refused, kept_stock, kept_stock_row, undone_chunks, reverted, kept, failure, summary,
	(SELECT COALESCE(SUM(conflict_count), 0) FROM aftersave_import_results WHERE import_id = id) AS conflicts
	FROM aftersave_imports WHERE state <> 'storing' `

func (s *storedImport) decodeRecord(now database.Time) (importRecord, error) {
	var summary storedSummary
	if err := json.Unmarshal(s.SummaryJSON, &summary); err != nil {
		return importRecord{}, fmt.Errorf("decode the summary of import %d: %w", s.ID, err)
	}
	report := Report{
		ID:        s.ID,
		State:     s.State,
		DryRun:    s.DryRun,
		StartedAt: database.Time(s.StartedAt),
		Done:      s.CreatedCount + s.UpdatedCount + s.UnchangedCount + s.RejectedCount,
		Counts: Counts{
			Created:   s.CreatedCount,
			Updated:   s.UpdatedCount,
			Unchanged: s.UnchangedCount,
			Refused:   s.RejectedCount,
			Conflicts: s.ConflictCount,
		},
		Errors:      []RowError{},
		Changes:     []ProductChange{},
		Summary:     summary.Summary,
		ImageReport: ImageReport{ImageErrors: []ImageError{}},
	}
	if s.Failure != "" {
		report.Errors = append(report.Errors, RowError{Message: s.Failure})
	}
	if s.KeptStockCount > 0 {
		warning := rowWarning{
			warning:  validation.New(validation.CodeWarningKeptSoldOut, nil),
			firstRow: s.KeptStockRow, rowCount: s.KeptStockCount,
		}
		report.Warnings = append(report.Warnings, warning.formatMessage())
	}
	if s.State == StateUndoing || s.UndoneChunkCount > 0 {
		report.Undo = &UndoCounts{Reverted: s.RevertedCount, Kept: s.KeptCount}
	}
	report.CanRemap = summary.Request.KeepFile && s.DryRun && now.Sub(report.StartedAt) < confirmTimeout
	return importRecord{
		Report:           report,
		undoneChunkCount: s.UndoneChunkCount,
		request:          summary.Request,
		nextChunk:        s.NextChunk,
		chunkCount:       s.ChunkCount,
		hasUnkeyedRows:   summary.HasUnkeyedRows,
	}, nil
}

// readRecords runs selectImports with clauses appended to its WHERE condition.
func (im *Importer) readRecords(ctx context.Context, clauses string, args ...any) ([]importRecord, error) {
	var rows []storedImport
	if err := im.db.SelectContext(ctx, &rows, selectImports+clauses, args...); err != nil {
		return nil, fmt.Errorf("read imports: %w", err)
	}
	records := make([]importRecord, len(rows))
	for i := range rows {
		record, err := rows[i].decodeRecord(im.db.Now())
		if err != nil {
			return nil, err
		}
		records[i] = record
	}
	return records, nil
}

// readRecord returns ErrNotFound if no committed import has that id.
func (im *Importer) readRecord(ctx context.Context, id int64) (*importRecord, error) {
	records, err := im.readRecords(ctx, "AND id = ?", id)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, ErrNotFound
	}
	return &records[0], nil
}

func (im *Importer) readRecentRecords(ctx context.Context) ([]importRecord, error) {
	return im.readRecords(ctx, "ORDER BY id DESC LIMIT 20")
}

func (im *Importer) readRunningRecords(ctx context.Context, startedBefore database.Time) ([]importRecord, error) {
	return im.readRecords(ctx, "AND state = 'running' AND started_at < ?", int64(startedBefore))
}

// readEarlierRecords returns the running imports that started before record, excluding dry runs.
func (im *Importer) readEarlierRecords(ctx context.Context, record *importRecord) ([]importRecord, error) {
	const clauses = "AND state = 'running' AND dry_run = 0 AND (started_at < ? OR started_at = ? AND id < ?)"
	startedAt := int64(record.StartedAt)
	return im.readRecords(ctx, clauses, startedAt, startedAt, record.ID)
}

// insertRecord inserts an import in stateStoring, and sets record.ID.
func (im *Importer) insertRecord(ctx context.Context, record *importRecord) error {
	return im.db.Write(ctx, func(tx *database.Tx) error {
		rows := database.Rows{{string(stateStoring), record.DryRun, int64(im.db.Now()), "", ""}}
		ids, err := tx.InsertWithIDs(ctx, "aftersave_imports (state, dry_run, started_at, failure, summary)", rows)
		if err != nil {
			return err
		}
		record.ID = ids[0]
		return nil
	})
}

// writeUploadResult moves the import from stateStoring to state, and stores its summary and chunk count.
func (im *Importer) writeUploadResult(
	ctx context.Context, tx *database.Tx, record *importRecord, state State, failure string,
) error {
	stored := storedSummary{Summary: record.Summary, HasUnkeyedRows: record.hasUnkeyedRows, Request: record.request}
	summary, err := json.Marshal(stored)
	if err != nil {
		return fmt.Errorf("encode summary: %w", err)
	}
	_, err = tx.ExecContext(ctx,
		"UPDATE aftersave_imports SET state = ?, started_at = ?, chunks = ?, failure = ?, summary = ? WHERE id = ?",
		string(state), int64(im.db.Now()), record.chunkCount, failure, string(summary), record.ID)
	return err
}

// restartDryRun resets a finished dry run to a running import without results, or returns ErrNotConfirmable.
func restartDryRun(ctx context.Context, tx *database.Tx, id int64, now database.Time) error {
	err := updateOneRow(ctx, tx, ErrNotConfirmable, `UPDATE aftersave_imports
		SET state = 'running', dry_run = 0, started_at = ?, next_chunk = 0,
			created = 0, updated = 0, unchanged = 0, refused = 0
		WHERE id = ? AND state = 'done' AND dry_run = 1 AND started_at > ?`,
		int64(now), id, int64(now.Add(-confirmTimeout)))
	if err != nil {
		return err
	}
	for _, table := range []string{errorsTable, resultsTable, matchesTable, changesTable} {
		if err := tx.DeleteByKey(ctx, table, "import_id", []int64{id}); err != nil {
			return fmt.Errorf("delete from %s: %w", table, err)
		}
	}
	return nil
}

// completeChunk stores result and advances the import to its next chunk. It returns errStaleAttempt if the stored
// position is no longer record.nextChunk, which rolls back the save of a worker that has lost its lease.
func completeChunk(ctx context.Context, tx *database.Tx, record *importRecord, result *chunkResult) error {
	counts := result.counts
	state := StateRunning
	if record.nextChunk+1 == record.chunkCount {
		state = StateDone
	}
	firstKeptRow := 0
	if len(result.keptStockRows) > 0 {
		firstKeptRow = result.keptStockRows[0]
	}
	err := updateOneRow(ctx, tx, errStaleAttempt, `UPDATE aftersave_imports
		SET state = ?, next_chunk = next_chunk + 1,
			kept_stock_row = CASE WHEN kept_stock_row = 0 THEN ? ELSE kept_stock_row END, kept_stock = kept_stock + ?,
			created = created + ?, updated = updated + ?, unchanged = unchanged + ?, refused = refused + ?
		WHERE id = ? AND state = 'running' AND started_at = ? AND next_chunk = ?`,
		string(state), firstKeptRow, len(result.keptStockRows),
		counts.Created, counts.Updated, counts.Unchanged, counts.Refused,
		record.ID, int64(record.StartedAt), record.nextChunk)
	if err != nil {
		return err
	}
	return writeChunkResult(ctx, tx, record, result)
}

// markFailed sets the state to Failed, unless the import has finished or been confirmed since record was read.
func (im *Importer) markFailed(ctx context.Context, record *importRecord, failure string) error {
	return im.db.Write(ctx, func(tx *database.Tx) error {
		return tx.ExecDeferred(ctx, `UPDATE aftersave_imports SET state = 'failed', failure = ?
			WHERE id = ? AND state = 'running' AND started_at = ?`, failure, record.ID, int64(record.StartedAt))
	})
}

const cancelImports = "UPDATE aftersave_imports SET state = 'cancelled' " +
	"WHERE state IN ('running', 'undoing') AND id IN "

// MarkCancelled is the OnCancel hook of ImportKind. It sets the state of each active import in ids to StateCancelled.
func MarkCancelled(ctx context.Context, tx *database.Tx, ids []int64) error {
	if _, err := tx.ExecContext(ctx, cancelImports+database.FormatIDList(ids)); err != nil {
		return fmt.Errorf("mark imports as cancelled: %w", err)
	}
	return nil
}

// cancelActiveImport is MarkCancelled for one import. It returns ErrNotCancellable if that is not active.
func cancelActiveImport(ctx context.Context, tx *database.Tx, id int64) error {
	return updateOneRow(ctx, tx, ErrNotCancellable, cancelImports+"(?)", id)
}

// deleteRecords deletes up to 500 imports that are not running.
func (im *Importer) deleteRecords(ctx context.Context, startedBefore database.Time) error {
	var ids []int64
	err := im.db.SelectContext(ctx, &ids,
		"SELECT id FROM aftersave_imports WHERE state NOT IN ('running', 'undoing') AND started_at < ? LIMIT 500",
		int64(startedBefore))
	if err != nil || len(ids) == 0 {
		return err
	}
	return im.db.Write(ctx, func(tx *database.Tx) error { return tx.DeleteByKey(ctx, "aftersave_imports", "id", ids) })
}

// updateOneRow executes statement, and returns noRowsErr if it affects no row.
func updateOneRow(ctx context.Context, tx *database.Tx, noRowsErr error, statement string, args ...any) error {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return fmt.Errorf("update import: %w", err)
	}
	rowCount, err := result.RowsAffected()
	if err == nil && rowCount == 0 {
		return noRowsErr
	}
	return err
}
