package shopview

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"
)

const (
	// queryTimeout also ends the wait for a table that the shop has locked.
	queryTimeout = 30 * time.Second
	// raiseAggregateLimit precedes each query of values. GROUP_CONCAT, and MariaDB's JSON_ARRAYAGG, truncate at 1 KB
	// or 1 MB by default. This limit is above that of every field, so a value that reaches it is rejected as too long.
	raiseAggregateLimit = "SET group_concat_max_len = 8388608;"
	// maxResultBytes limits the memory for the rows of several keys.
	maxResultBytes = 16 << 20
)

// ErrResultTooLarge asks the caller to read fewer keys at once.
var ErrResultTooLarge = errors.New("the rows of these keys exceed the memory limit of one batch")

// Row holds the values of the selected columns, as UTF-8 text unless the column is binary. NULL is the empty string.
type Row []string

// runQuery calls read with the result of query. It returns a *ReadError for any failure.
func (v *View) runQuery(ctx context.Context, query string, args []any, read func(*sql.Rows) error) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	conn, err := v.db.Conn(ctx)
	if err != nil {
		return &ReadError{Cause: err}
	}
	defer conn.Close()
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return &ReadError{Cause: err}
	}
	readErr := read(rows)
	if err := cmp.Or(rows.Err(), readErr, rows.Close()); err != nil {
		// The server skips the COMMIT of a query that fails after its first row, and the open transaction would
		// block the shop's schema changes.
		_, _ = conn.ExecContext(ctx, "ROLLBACK")
		return &ReadError{Cause: err}
	}
	return nil
}

// scanValues returns the rows of the current result set. A maxBytes of 0 means no limit.
func scanValues(rows *sql.Rows, columns []Column, maxBytes int) ([]Row, error) {
	values := make([]sql.RawBytes, len(columns))
	targets := make([]any, len(columns))
	classes := make([]Class, len(columns))
	for i, column := range columns {
		targets[i] = &values[i]
		classes[i] = column.GetClass()
	}
	var result []Row
	resultBytes := 0
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		row := make(Row, len(values))
		for i, value := range values {
			row[i] = formatValue(classes[i], value)
			resultBytes += len(value)
		}
		if maxBytes > 0 && resultBytes > maxBytes {
			return nil, ErrResultTooLarge
		}
		result = append(result, row)
	}
	return result, nil
}

func (v *View) buildSelect(columns []Column, condition string) string {
	expressions := make([]string, len(columns))
	for i, column := range columns {
		expressions[i] = column.buildExpression()
	}
	return v.formatSelect(strings.Join(expressions, ", "), condition)
}

// formatSelect adds a hint that MariaDB ignores. Without it, MySQL copies a view that selects a subquery into
// a temporary table, so that listing one page of keys would evaluate every later row.
func (v *View) formatSelect(selectList, condition string) string {
	return "SELECT /*+ MERGE(source) */ " + selectList + " FROM " + v.name.Quote() + " source WHERE " + condition
}

// ReadColumns returns the view's columns, without reading a row.
func (v *View) ReadColumns(ctx context.Context) ([]Column, error) {
	var columns []Column
	err := v.runQuery(ctx, v.formatSelect("*", "FALSE"), nil, func(rows *sql.Rows) error {
		types, err := rows.ColumnTypes()
		for _, columnType := range types {
			name := strings.ToLower(columnType.Name())
			columns = append(columns, Column{Name: name, Type: columnType.DatabaseTypeName()})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return columns, v.readCollations(ctx, columns)
}

// readCollations sets the character set and collation of each text column. The metadata of a result has only
// those of the connection.
func (v *View) readCollations(ctx context.Context, columns []Column) error {
	var expressions []string
	var targets []any
	for i, column := range columns {
		if column.isText() {
			// The aggregate makes a query that matches no row return one.
			value := "(MAX(" + QuoteIdentifier(column.Name) + "))"
			expressions = append(expressions, "CHARSET"+value, "COLLATION"+value)
			targets = append(targets, &columns[i].charset, &columns[i].collation)
		}
	}
	if len(targets) == 0 {
		return nil
	}
	query := v.formatSelect(strings.Join(expressions, ", "), "FALSE")
	return v.runQuery(ctx, query, nil, func(rows *sql.Rows) error {
		rows.Next()
		return rows.Scan(targets...)
	})
}

// ListKeys returns the next limit values of key after the value after, in the column's order. If after is nil,
// it starts with the first value that is not NULL. A value that several rows have is returned once.
func (v *View) ListKeys(ctx context.Context, key Column, after *string, limit int) ([]string, error) {
	name := QuoteIdentifier(key.Name)
	condition := filter{text: name + " IS NOT NULL"}
	if after != nil {
		condition = buildComparison(key, " > ", *after)
	}
	query := v.buildSelect([]Column{key}, condition.text) + " ORDER BY " + name + " LIMIT ?"
	var keys []string
	err := v.runQuery(ctx, query, append(condition.args, limit), func(rows *sql.Rows) error {
		result, err := scanValues(rows, []Column{key}, 0)
		for _, row := range result {
			keys = append(keys, row[0])
		}
		return err
	})
	return slices.Compact(keys), err
}

// Selection identifies rows by the values of one column.
type Selection struct {
	Column Column
	Values []string
	// IsRange is true if Values is a consecutive part of a result of ListKeys. A range is faster to read.
	IsRange bool
}

// ReadRows returns the values of columns in the rows of selection. The server compares by the column's collation, so
// a returned value can differ from the selected one in case or accents. Unless selection has one value, it returns
// ErrResultTooLarge for a large result.
func (v *View) ReadRows(ctx context.Context, columns []Column, selection Selection) ([]Row, error) {
	return v.readRows(ctx, columns, selection, "", func(*sql.Rows) error { return nil })
}

// readRows appends trailingStatements to the query, and passes their results to readTrailing.
func (v *View) readRows(
	ctx context.Context, columns []Column, selection Selection,
	trailingStatements string, readTrailing func(*sql.Rows) error,
) ([]Row, error) {
	if len(selection.Values) == 0 {
		return nil, nil
	}
	condition := selection.buildFilter()
	maxBytes := maxResultBytes
	if len(selection.Values) == 1 {
		maxBytes = 0
	}
	var result []Row
	query := raiseAggregateLimit + v.buildSelect(columns, condition.text) + trailingStatements
	err := v.runQuery(ctx, query, condition.args, func(rows *sql.Rows) (err error) {
		result, err = scanValues(rows, columns, maxBytes)
		if err != nil {
			return err
		}
		return readTrailing(rows)
	})
	return result, err
}

// ReadKeys is ReadRows for short columns, whose result needs no limit. It omits rows in which the first is NULL.
func (v *View) ReadKeys(ctx context.Context, columns []Column, selection Selection) ([]Row, error) {
	condition := selection.buildFilter()
	query := v.buildSelect(columns, condition.text+" AND "+QuoteIdentifier(columns[0].Name)+" IS NOT NULL")
	var result []Row
	err := v.runQuery(ctx, query, condition.args, func(rows *sql.Rows) (err error) {
		result, err = scanValues(rows, columns, 0)
		return err
	})
	return result, err
}
