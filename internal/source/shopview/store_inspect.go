package shopview

import (
	"context"
	"database/sql"
)

// IsTruncationWarning reports whether number means that GROUP_CONCAT or JSON_ARRAYAGG has truncated its result.
func IsTruncationWarning(number int) bool {
	const mysqlCutValueGroupConcat = 1260
	return number == mysqlCutValueGroupConcat
}

// ReadRowsWithWarnings is ReadRows that also returns the numbers of the server's warnings.
func (v *View) ReadRowsWithWarnings(ctx context.Context, columns []Column, selection Selection) ([]Row, []int, error) {
	var warningNumbers []int
	result, err := v.readRows(ctx, columns, selection, ";SHOW WARNINGS", func(rows *sql.Rows) error {
		rows.NextResultSet()
		for rows.Next() {
			var level, message string
			var number int
			if err := rows.Scan(&level, &number, &message); err != nil {
				return err
			}
			warningNumbers = append(warningNumbers, number)
		}
		return nil
	})
	return result, warningNumbers, err
}

// CountNullKeys counts the rows in which key is NULL.
func (v *View) CountNullKeys(ctx context.Context, key Column) (int64, error) {
	query := v.formatSelect("COUNT(*)", QuoteIdentifier(key.Name)+" IS NULL")
	var rowCount int64
	err := v.runQuery(ctx, query, nil, func(rows *sql.Rows) error {
		rows.Next()
		return rows.Scan(&rowCount)
	})
	return rowCount, err
}

// LookupCost describes one query.
type LookupCost struct {
	ReturnedCount int64
	// ExaminedCount counts the rows and index entries that the server read, in all tables.
	ExaminedCount int64
}

// MeasureLookup runs the query of ReadRows, and returns its cost. It reads the session's counters, because EXPLAIN
// needs privileges on the tables under the view.
func (v *View) MeasureLookup(ctx context.Context, columns []Column, selection Selection) (LookupCost, error) {
	condition := selection.buildFilter()
	const showCounters = "SHOW SESSION STATUS LIKE 'Handler_read%'"
	query := showCounters + ";" + showCounters + ";" + v.buildSelect(columns, condition.text) + ";" + showCounters
	var cost LookupCost
	err := v.runQuery(ctx, query, condition.args, func(rows *sql.Rows) error {
		var totals [3]int64
		for i := range totals {
			if i == len(totals)-1 {
				cost.ReturnedCount = skipResultSet(rows)
			}
			total, err := sumCounters(rows)
			if err != nil {
				return err
			}
			totals[i] = total
		}
		// The first difference is the cost of SHOW STATUS itself.
		cost.ExaminedCount = (totals[2] - totals[1]) - (totals[1] - totals[0])
		return nil
	})
	return cost, err
}

// skipResultSet advances to the next result set, and returns the number of rows that it skipped.
func skipResultSet(rows *sql.Rows) (rowCount int64) {
	for rows.Next() {
		rowCount++
	}
	rows.NextResultSet()
	return rowCount
}

// sumCounters adds the values of a result of SHOW STATUS, and advances to the next result set.
func sumCounters(rows *sql.Rows) (total int64, err error) {
	for rows.Next() {
		var name string
		var value int64
		if err := rows.Scan(&name, &value); err != nil {
			return 0, err
		}
		total += value
	}
	rows.NextResultSet()
	return total, nil
}
