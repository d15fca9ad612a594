package source

import (
	"context"
	"encoding/json/v2"
	"fmt"

	"aftersave/internal/database"
	"aftersave/jobs"
)

func readState(ctx context.Context, reader database.Reader) (stateRow, error) {
	var stored struct {
		Revision            int64  `db:"revision"`
		State               []byte `db:"state"`
		LastRequest         int64  `db:"last_request"`
		AllowDeletesRequest int64  `db:"allow_deletes_request"`
		HasRejections       bool   `db:"has_rejections"`
	}
	const query = "SELECT revision, state, last_request, allow_deletes_request, " +
		"EXISTS (SELECT 1 FROM aftersave_source_rejections) AS has_rejections FROM aftersave_source_state WHERE id = 1"
	if err := reader.GetContext(ctx, &stored, query); err != nil {
		return stateRow{}, fmt.Errorf("read the state of the source: %w", err)
	}
	row := stateRow{
		revision:            stored.Revision,
		lastRequest:         stored.LastRequest,
		allowDeletesRequest: stored.AllowDeletesRequest,
		hasRejections:       stored.HasRejections,
	}
	if err := json.Unmarshal(stored.State, &row.state); err != nil {
		return stateRow{}, fmt.Errorf("decode the state of the source: %w", err)
	}
	return row, nil
}

// fence identifies one attempt of the job.
type fence struct {
	// firstRevision is the revision that the attempt read when it started.
	firstRevision int64
	// writer is random, and never 0.
	writer int64
}

// checkFence returns jobs.ErrLeaseLost if another attempt has committed since f's started. Every save from the view
// calls it, so a worker that was frozen after it read the view cannot overwrite a product with those older values.
func checkFence(ctx context.Context, tx *database.Tx, f fence) error {
	const statement = "UPDATE aftersave_source_state SET revision = revision + 1, writer = ? " +
		"WHERE id = 1 AND (revision = ? OR writer = ?)"
	result, err := tx.ExecContext(ctx, statement, f.writer, f.firstRevision, f.writer)
	if err != nil {
		return fmt.Errorf("check the fence of the source: %w", err)
	}
	updatedCount, err := result.RowsAffected()
	if err == nil && updatedCount == 0 {
		return jobs.ErrLeaseLost
	}
	return err
}

// writeState must share its transaction with checkFence.
func writeState(ctx context.Context, tx *database.Tx, encodedState string) error {
	return tx.ExecDeferred(ctx, "UPDATE aftersave_source_state SET state = ? WHERE id = 1", encodedState)
}

// writeReconcileRequest returns the number of the new request.
func writeReconcileRequest(ctx context.Context, tx *database.Tx, allowDeletes bool) (int64, error) {
	// The server assigns from left to right, so the second assignment reads the new last_request.
	const statement = "UPDATE aftersave_source_state SET last_request = last_request + 1, " +
		"allow_deletes_request = IF(?, last_request, allow_deletes_request) WHERE id = 1"
	if err := tx.ExecDeferred(ctx, statement, allowDeletes); err != nil {
		return 0, err
	}
	var request int64
	err := tx.GetContext(ctx, &request, "SELECT last_request FROM aftersave_source_state WHERE id = 1")
	return request, err
}
