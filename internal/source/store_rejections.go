package source

import (
	"context"
	"fmt"
	"slices"

	"aftersave/internal/database"
)

const (
	selectRejections = "SELECT record_key, group_key, errors, rejected_at FROM aftersave_source_rejections WHERE "
	// maxStoredKeyBytes is the size of the key columns. A valid key is shorter.
	maxStoredKeyBytes = 1024
)

// rejection is a row of the view that could not be saved.
type rejection struct {
	Key      string `db:"record_key"`
	GroupKey string `db:"group_key"`
	// Errors is the JSON of a []RowError.
	Errors     string        `db:"errors"`
	RejectedAt database.Time `db:"rejected_at"`
}

func truncateKey(key string) string { return key[:min(len(key), maxStoredKeyBytes)] }

// buildKeyArgs passes keys as binary strings, since the key of a rejected row need not be UTF-8.
func buildKeyArgs(keys []string) []any {
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = []byte(truncateKey(key))
	}
	return args
}

func selectRejectionRows(
	ctx context.Context, reader database.Reader, condition string, args ...any,
) ([]rejection, error) {
	var rows []rejection
	if err := reader.SelectContext(ctx, &rows, selectRejections+condition, args...); err != nil {
		return nil, fmt.Errorf("read the rejected source rows: %w", err)
	}
	return rows, nil
}

func readRejections(ctx context.Context, reader database.Reader, keys []string) ([]rejection, error) {
	condition := "record_key IN " + database.BuildPlaceholders(len(keys))
	return selectRejectionRows(ctx, reader, condition, buildKeyArgs(keys)...)
}

func readGroupRejections(ctx context.Context, reader database.Reader, groupKeys []string) ([]rejection, error) {
	condition := "group_key IN " + database.BuildPlaceholders(len(groupKeys))
	return selectRejectionRows(ctx, reader, condition, buildKeyArgs(groupKeys)...)
}

// listRejectionsFrom returns the first limit rejections whose key is at least firstKey.
func listRejectionsFrom(ctx context.Context, reader database.Reader, firstKey string, limit int) ([]rejection, error) {
	return selectRejectionRows(ctx, reader, "record_key >= ? ORDER BY record_key LIMIT ?", []byte(firstKey), limit)
}

func countRejections(ctx context.Context, reader database.Reader) (int64, error) {
	var rowCount int64
	if err := reader.GetContext(ctx, &rowCount, "SELECT COUNT(*) FROM aftersave_source_rejections"); err != nil {
		return 0, fmt.Errorf("count the rejected source rows: %w", err)
	}
	return rowCount, nil
}

func writeRejections(ctx context.Context, tx *database.Tx, rejections []rejection, clearedKeys []string) error {
	for keys := range slices.Chunk(clearedKeys, batchSize) {
		statement := "DELETE FROM aftersave_source_rejections WHERE record_key IN " +
			database.BuildPlaceholders(len(keys))
		if err := tx.ExecDeferred(ctx, statement, buildKeyArgs(keys)...); err != nil {
			return err
		}
	}
	rows := make(database.Rows, len(rejections))
	for i, row := range rejections {
		rows[i] = append(buildKeyArgs([]string{row.Key, row.GroupKey}), row.Errors, int64(row.RejectedAt))
	}
	return tx.Replace(ctx, "aftersave_source_rejections (record_key, group_key, errors, rejected_at)", rows)
}
