package outbox

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/validation"
	"aftersave/jobs"
)

const (
	fromByQueue  = " FROM aftersave_outbox FORCE INDEX (aftersave_outbox_by_queue) WHERE queue = "
	createdAtSQL = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', created_at)"
	// The lengths of actor and request_id are those of the tables to which they are copied.
	rowColumns = "id, COALESCE(record_key, '') AS record_key, COALESCE(group_key, '') AS group_key, " +
		"COALESCE(old_key, '') AS old_key, COALESCE(kind, '') AS kind, " +
		"COALESCE(notify, 1) <> 0 AS notify, COALESCE(LEFT(actor, 255), '') AS actor, " +
		"COALESCE(LEFT(request_id, 128), '') AS request_id, COALESCE(" + createdAtSQL + ", 0) AS created_at, " +
		"COALESCE(OCTET_LENGTH(data), 0) AS data_bytes, COALESCE(error, '') AS error"
	maxErrorBytes = 2000
)

// ReadRows returns the first limit rows of queue whose id is above afterID. Ids are not in commit order, so a
// consumer must return to afterID 0 to find a row that committed late.
func ReadRows(ctx context.Context, reader database.Reader, queue Queue, afterID int64, limit int) ([]Row, error) {
	var rows []Row
	query := "SELECT " + rowColumns + fromByQueue + "? AND id > ? ORDER BY id LIMIT ?"
	if err := reader.SelectContext(ctx, &rows, query, int(queue), afterID, limit); err != nil {
		return nil, fmt.Errorf("read the outbox: %w", err)
	}
	return rows, nil
}

// joinByID returns a table reference, with the alias o, that reads each row of ids by its primary key. With an IN list,
// even under FORCE INDEX, MySQL can prefer a scan, which waits for the shop's uncommitted rows.
func joinByID(ids []int64) string {
	// Marshal cannot fail for integers.
	list, _ := json.Marshal(ids)
	return "JSON_TABLE('" + string(list) + "', '$[*]' COLUMNS (listed_id BIGINT PATH '$')) listed " +
		"STRAIGHT_JOIN aftersave_outbox o FORCE INDEX (PRIMARY) ON o.id = listed_id"
}

// DeleteRows deletes the rows of ids, and locks no other.
func DeleteRows(ctx context.Context, tx *database.Tx, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	return tx.ExecDeferred(ctx, "DELETE o FROM "+joinByID(ids))
}

// deleteEveryRow is DeleteRows that returns jobs.ErrLeaseLost if another transaction has deleted one of the rows.
func deleteEveryRow(ctx context.Context, tx *database.Tx, ids []int64) error {
	result, err := tx.ExecContext(ctx, "DELETE o FROM "+joinByID(ids))
	if err != nil {
		return fmt.Errorf("delete outbox rows: %w", err)
	}
	deletedCount, err := result.RowsAffected()
	if err == nil && deletedCount != int64(len(ids)) {
		return jobs.ErrLeaseLost
	}
	return err
}

// RejectRow moves a row to QueueRejected, with cause as its error.
func RejectRow(ctx context.Context, tx *database.Tx, id int64, cause error) error {
	message := database.TruncateUTF8(validation.LocalizeError(cause, validation.English), maxErrorBytes)
	return tx.ExecDeferred(ctx, "UPDATE aftersave_outbox SET error = ? WHERE id = ?", message, id)
}

func clearErrors(ctx context.Context, tx *database.Tx, ids []int64) error {
	return tx.ExecDeferred(ctx, "UPDATE "+joinByID(ids)+" SET error = NULL")
}

// rowWithData adds the column data to a Row. Data is nil for NULL.
type rowWithData struct {
	Row
	Data []byte `db:"data"`
}

// readRowsWithData returns those of ids that are still in queue, in order of id.
func readRowsWithData(ctx context.Context, reader database.Reader, queue Queue, ids []int64) ([]rowWithData, error) {
	var rows []rowWithData
	query := "SELECT " + rowColumns + ", data FROM " + joinByID(ids) + " WHERE queue = ?"
	if err := reader.SelectContext(ctx, &rows, query, int(queue)); err != nil {
		return nil, fmt.Errorf("read the data of outbox rows: %w", err)
	}
	// The server could run out of sort memory on large data.
	slices.SortFunc(rows, func(a, b rowWithData) int { return cmp.Compare(a.ID, b.ID) })
	return rows, nil
}

// readWaitingQueues returns those of QueueProducts and QueueJobs that have a row.
func readWaitingQueues(ctx context.Context, reader database.Reader) ([]Queue, error) {
	const query = "(SELECT queue" + fromByQueue + "0 LIMIT 1) UNION ALL (SELECT queue" + fromByQueue + "1 LIMIT 1)"
	var queues []Queue
	if err := reader.SelectContext(ctx, &queues, query); err != nil {
		return nil, fmt.Errorf("poll the outbox: %w", err)
	}
	return queues, nil
}

// ReadStats counts the rows of the outbox.
func ReadStats(ctx context.Context, reader database.Reader) (Stats, error) {
	var queues []struct {
		Queue     Queue         `db:"queue"`
		RowCount  int64         `db:"row_count"`
		CreatedAt database.Time `db:"created_at"`
	}
	const query = "SELECT q.queue, q.row_count, COALESCE(" + createdAtSQL + ", 0) AS created_at FROM " +
		"(SELECT queue, COUNT(*) AS row_count, MIN(id) AS first_id FROM aftersave_outbox GROUP BY queue) q " +
		"JOIN aftersave_outbox o ON o.id = q.first_id"
	if err := reader.SelectContext(ctx, &queues, query); err != nil {
		return Stats{}, fmt.Errorf("count the rows of the outbox: %w", err)
	}
	var stats Stats
	for _, queue := range queues {
		if queue.Queue == QueueRejected {
			stats.RejectedCount = queue.RowCount
			continue
		}
		if stats.Length == 0 || queue.CreatedAt < stats.OldestCreatedAt {
			stats.OldestCreatedAt = queue.CreatedAt
		}
		stats.Length += queue.RowCount
	}
	return stats, nil
}

// CheckPrivileges returns the server's error if this user may not read, update and delete the outbox's rows.
func CheckPrivileges(ctx context.Context, db *database.DB) error {
	const statements = "UPDATE aftersave_outbox SET error = error WHERE FALSE; DELETE FROM aftersave_outbox WHERE FALSE"
	return db.Write(ctx, func(tx *database.Tx) error { return tx.ExecDeferred(ctx, statements) })
}
