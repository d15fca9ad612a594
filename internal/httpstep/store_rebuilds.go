package httpstep

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

const rebuildsTable = "aftersave_step_rebuilds"

// rebuildRow requests a call of one step for one product, even if the product has not changed.
type rebuildRow struct {
	ProductID   int64         `db:"product_id"`
	Step        string        `db:"step"`
	RequestedAt database.Time `db:"requested_at"`
}

// readRebuilds returns the rows of each of productIDs.
func (s *Service) readRebuilds(ctx context.Context, productIDs []int64) ([][]rebuildRow, error) {
	var rows []rebuildRow
	query := "SELECT product_id, step, requested_at FROM " + rebuildsTable +
		" WHERE product_id IN " + database.FormatIDList(productIDs)
	if err := s.DB.SelectContext(ctx, &rows, query); err != nil {
		return nil, fmt.Errorf("read step rebuilds: %w", err)
	}
	rowsByProduct := map[int64][]rebuildRow{}
	for _, row := range rows {
		rowsByProduct[row.ProductID] = append(rowsByProduct[row.ProductID], row)
	}
	outputs := make([][]rebuildRow, len(productIDs))
	for i, id := range productIDs {
		outputs[i] = rowsByProduct[id]
	}
	return outputs, nil
}

func writeRebuilds(ctx context.Context, tx *database.Tx, productIDs []int64, step string, now database.Time) error {
	rows := make(database.Rows, len(productIDs))
	for i, id := range productIDs {
		rows[i] = []any{id, step, int64(now)}
	}
	return tx.Replace(ctx, rebuildsTable+" (product_id, step, requested_at)", rows)
}

// deleteRebuilds keeps a row that a later rebuild has replaced since it was read.
func deleteRebuilds(ctx context.Context, tx *database.Tx, rows []rebuildRow) error {
	idsByRequest := map[rebuildRow][]int64{}
	for _, row := range rows {
		request := rebuildRow{Step: row.Step, RequestedAt: row.RequestedAt}
		idsByRequest[request] = append(idsByRequest[request], row.ProductID)
	}
	for request, ids := range idsByRequest {
		statement := tx.Dialect.BuildDeleteByKey(rebuildsTable) +
			" WHERE product_id IN " + database.FormatIDList(ids) + " AND step = ? AND requested_at = ?"
		if err := tx.ExecDeferred(ctx, statement, request.Step, int64(request.RequestedAt)); err != nil {
			return err
		}
	}
	return nil
}
