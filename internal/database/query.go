package database

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
)

// Reader is implemented by *DB and *Tx. GetContext and SelectContext scan as sqlx does.
type Reader interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	GetContext(ctx context.Context, dest any, query string, args ...any) error
	SelectContext(ctx context.Context, dest any, query string, args ...any) error
}

// ScanRows runs query and calls scan for each row. Use it for a result that is too large to hold in memory,
// and Reader.SelectContext otherwise.
func ScanRows(ctx context.Context, reader Reader, query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := reader.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// FormatIDList formats ids as the operand of IN, such as "(1,2,3)". An empty list matches no row.
func FormatIDList[T ~int64](ids []T) string {
	if len(ids) == 0 {
		return "(NULL)"
	}
	text := make([]byte, 0, 8*len(ids))
	for _, id := range ids {
		text = append(text, ',')
		text = strconv.AppendInt(text, int64(id), 10)
	}
	text[0] = '('
	return string(append(text, ')'))
}

// BuildPlaceholders returns count placeholders as the operand of IN, such as "(?,?,?)".
// A count of 0 matches no row.
func BuildPlaceholders(count int) string {
	if count == 0 {
		return "(NULL)"
	}
	return "(?" + strings.Repeat(",?", count-1) + ")"
}

// BuildArgs converts values to the arguments of a query.
func BuildArgs[T any](values []T) []any {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
	}
	return args
}

// TruncateUTF8 returns text as valid UTF-8 of at most maxBytes bytes.
func TruncateUTF8(text string, maxBytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "?")
}

// ForceIndex returns the suffix of a table name that makes the query planner use the named index.
func (d Dialect) ForceIndex(name string) string {
	if d == MySQL {
		return " FORCE INDEX (" + name + ")"
	}
	return " INDEXED BY " + name
}

// ForcePrimaryKey returns the suffix of a table name for a locking statement that selects rows by primary key.
// Without it, MySQL scans a small table, and waits for locks on rows that the statement does not select.
func (d Dialect) ForcePrimaryKey() string {
	if d == MySQL {
		return " FORCE INDEX (PRIMARY)"
	}
	return ""
}

// BuildDeleteByKey returns the start of a DELETE that selects rows by primary key; see ForcePrimaryKey.
func (d Dialect) BuildDeleteByKey(table string) string {
	if d == MySQL {
		// MySQL accepts an index hint only in the multiple-table syntax.
		return "DELETE " + table + " FROM " + table + d.ForcePrimaryKey()
	}
	return "DELETE FROM " + table
}

// DeleteByKey deletes the rows of table whose primary key, or its first column, is in keys.
func (tx *Tx) DeleteByKey(ctx context.Context, table, column string, keys []int64) error {
	if len(keys) == 0 {
		return nil
	}
	return tx.ExecDeferred(ctx, tx.Dialect.BuildDeleteByKey(table)+" WHERE "+column+" IN "+FormatIDList(keys))
}
