package jobs

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

func readKindNumbers(ctx context.Context, reader database.Reader) (kindNumbers, error) {
	var rows []struct {
		Name   string `db:"name"`
		Number int64  `db:"number"`
	}
	if err := reader.SelectContext(ctx, &rows, "SELECT name, number FROM aftersave_job_kinds"); err != nil {
		return nil, fmt.Errorf("read the numbers of job kinds: %w", err)
	}
	numbers := make(kindNumbers, len(rows))
	for _, row := range rows {
		numbers[row.Name] = row.Number
	}
	return numbers, nil
}

// insertKindNumber does nothing if another transaction has taken name or number.
func insertKindNumber(ctx context.Context, tx *database.Tx, name string, number int64) error {
	return tx.InsertMissing(ctx, "aftersave_job_kinds (number, name)", database.Rows{{number, name}})
}
