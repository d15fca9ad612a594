package database

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Rows holds the values of several rows, each in the order of the statement's columns.
type Rows [][]any

// maxStatementBytes is well below the smallest max_allowed_packet in common use.
const maxStatementBytes = 1 << 20

// Insert adds rows. The into parameter has the form "table (column, column)".
func (tx *Tx) Insert(ctx context.Context, into string, rows Rows) error {
	return tx.insertRows(ctx, into, "", rows)
}

// InsertMissing is like Insert, but skips each row whose key exists.
func (tx *Tx) InsertMissing(ctx context.Context, into string, rows Rows) error {
	if tx.Dialect == SQLite {
		return tx.insertRows(ctx, into, " ON CONFLICT DO NOTHING", rows)
	}
	// INSERT IGNORE would also suppress errors other than a duplicate key.
	firstColumn := parseColumnNames(into)[0]
	return tx.insertRows(ctx, into, " ON DUPLICATE KEY UPDATE "+firstColumn+" = "+firstColumn, rows)
}

// Upsert is like Insert, but applies assignments to each row whose key exists. In assignments, new.column is
// the value from rows. MySQL assigns from left to right, so read a column only before assigning it.
func (tx *Tx) Upsert(ctx context.Context, into, assignments string, rows Rows) error {
	if tx.Dialect == SQLite {
		assignments = strings.ReplaceAll(assignments, "new.", "excluded.")
		return tx.insertRows(ctx, into, " ON CONFLICT DO UPDATE SET "+assignments, rows)
	}
	parts := strings.Split(assignments, "new.")
	for i, part := range parts[1:] {
		rest := strings.TrimLeft(part, "abcdefghijklmnopqrstuvwxyz0123456789_")
		column := strings.TrimSuffix(part, rest)
		parts[i+1] = "VALUES(" + column + ")" + rest
	}
	return tx.insertRows(ctx, into, " ON DUPLICATE KEY UPDATE "+strings.Join(parts, ""), rows)
}

// Replace is like Insert, but overwrites the listed columns of each row whose key exists.
// The first column must be the key, or part of it.
func (tx *Tx) Replace(ctx context.Context, into string, rows Rows) error {
	var assignments []string
	for _, column := range parseColumnNames(into)[1:] {
		assignments = append(assignments, column+" = new."+column)
	}
	return tx.Upsert(ctx, into, strings.Join(assignments, ", "), rows)
}

// InsertWithIDs is like Insert, and returns the generated id of each row.
func (tx *Tx) InsertWithIDs(ctx context.Context, into string, rows Rows) ([]int64, error) {
	ids := make([]int64, 0, len(rows))
	if tx.Dialect == SQLite {
		err := tx.insertPrepared(ctx, into, "", rows, func(id int64) { ids = append(ids, id) })
		return ids, err
	}
	for chunk := range splitByStatementSize(rows) {
		// The ids of one statement are evenly spaced, but a cluster sets an increment other than 1, and changes it.
		var generated struct {
			FirstID   int64 `db:"first_id"`
			Increment int64 `db:"increment"`
		}
		query := buildInsertStatement(into, chunk) +
			";SELECT LAST_INSERT_ID() AS first_id, @@auto_increment_increment AS increment"
		if err := tx.GetContext(ctx, &generated, query, slices.Concat(chunk...)...); err != nil {
			return nil, err
		}
		for i := range int64(len(chunk)) {
			ids = append(ids, generated.FirstID+i*generated.Increment)
		}
	}
	return ids, nil
}

// insertRows uses the faster method of each database: multi-row statements on MySQL,
// and one prepared statement on SQLite.
func (tx *Tx) insertRows(ctx context.Context, into, suffix string, rows Rows) error {
	if tx.Dialect == SQLite {
		return tx.insertPrepared(ctx, into, suffix, rows, func(int64) {})
	}
	for chunk := range splitByStatementSize(rows) {
		text := buildInsertStatement(into, chunk) + suffix
		if err := tx.ExecDeferred(ctx, text, slices.Concat(chunk...)...); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) insertPrepared(ctx context.Context, into, suffix string, rows Rows, onInsert func(id int64)) error {
	if len(rows) == 0 {
		return nil
	}
	insert := statement{text: buildInsertStatement(into, rows[:1]) + suffix}
	return tx.sendAfterDeferred(ctx, insert, func(request statement) error {
		prepared, err := tx.conn.PrepareContext(ctx, request.text)
		if err != nil {
			return err
		}
		defer prepared.Close()
		// The driver starts a goroutine for each call whose context can be cancelled.
		uncancellable := context.WithoutCancel(ctx)
		for _, row := range rows {
			result, err := prepared.ExecContext(uncancellable, row...)
			if err != nil {
				return err
			}
			id, err := result.LastInsertId()
			if err != nil {
				return fmt.Errorf("read the inserted id: %w", err)
			}
			onInsert(id)
		}
		return nil
	})
}

func buildInsertStatement(into string, rows Rows) string {
	placeholders := BuildPlaceholders(len(rows[0]))
	return "INSERT INTO " + into + " VALUES " + placeholders + strings.Repeat(","+placeholders, len(rows)-1)
}

// splitByStatementSize splits rows into chunks of at most maxStatementBytes, or of one larger row.
func splitByStatementSize(rows Rows) iter.Seq[Rows] {
	return func(yield func(Rows) bool) {
		start := 0
		chunkBytes := 0
		for i, row := range rows {
			rowBytes := estimateSize(row)
			if chunkBytes+rowBytes > maxStatementBytes && i > start {
				if !yield(rows[start:i]) {
					return
				}
				start = i
				chunkBytes = 0
			}
			chunkBytes += rowBytes
		}
		if start < len(rows) {
			yield(rows[start:])
		}
	}
}

// estimateSize returns the approximate number of bytes that values take in a statement.
func estimateSize(values []any) int {
	size := 20 * len(values)
	for _, value := range values {
		switch text := value.(type) {
		case string:
			size += len(text)
		case []byte:
			size += len(text)
		}
	}
	return size
}

func parseColumnNames(into string) []string {
	_, list, _ := strings.Cut(into, "(")
	return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(",) \n\t", r) })
}
