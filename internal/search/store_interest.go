package search

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"aftersave/internal/database"
)

// interestTable has one row for each product and day. The unranked column is 1 until RankProducts has read the row.
const interestTable = "aftersave_interest"

// interest is the score that one product received from views and subscriptions on one day.
type interest struct {
	ProductID int64 `db:"product_id"`
	// Day is the number of days since the Unix epoch.
	Day    int64 `db:"day"`
	Points int64 `db:"points"`
}

// addInterest adds increments to the stored points, and flags their rows as unranked. It sorts increments in place.
func addInterest(ctx context.Context, tx *database.Tx, increments []interest) error {
	// A consistent lock order prevents deadlocks between concurrent transactions.
	slices.SortFunc(increments, func(a, b interest) int {
		return cmp.Or(cmp.Compare(a.ProductID, b.ProductID), cmp.Compare(a.Day, b.Day))
	})
	rows := make(database.Rows, len(increments))
	for i, increment := range increments {
		rows[i] = []any{increment.ProductID, increment.Day, increment.Points, 1}
	}
	const into = interestTable + " (product_id, day, points, unranked)"
	if err := tx.Upsert(ctx, into, "points = points + new.points, unranked = 1", rows); err != nil {
		return fmt.Errorf("add interest: %w", err)
	}
	return nil
}

func deleteInterest(ctx context.Context, tx *database.Tx, productIDs []int64) error {
	return tx.DeleteByKey(ctx, interestTable, "product_id", productIDs)
}

// listUnrankedIDs returns the product ids of up to limit unranked rows, possibly with duplicates.
func listUnrankedIDs(ctx context.Context, reader database.Reader, limit int) ([]int64, error) {
	const query = "SELECT product_id FROM " + interestTable + " WHERE unranked = 1 LIMIT ?"
	var productIDs []int64
	if err := reader.SelectContext(ctx, &productIDs, query, limit); err != nil {
		return nil, fmt.Errorf("list unranked products: %w", err)
	}
	return productIDs, nil
}

// claimInterest returns the rows of productIDs and clears their unranked flag. It first deletes their rows
// that are older than oldestDay or have no positive points.
func claimInterest(ctx context.Context, tx *database.Tx, productIDs []int64, oldestDay int64) ([]interest, error) {
	where := " WHERE product_id IN " + database.FormatIDList(productIDs)
	deleteExpired := tx.Dialect.BuildDeleteByKey(interestTable) + where + " AND (day < ? OR points <= 0)"
	if _, err := tx.ExecContext(ctx, deleteExpired, oldestDay); err != nil {
		return nil, fmt.Errorf("delete expired interest: %w", err)
	}
	// The update locks the rows, so their points cannot change between the read and the commit.
	clearFlag := "UPDATE " + interestTable + tx.Dialect.ForcePrimaryKey() + " SET unranked = 0" + where
	if _, err := tx.ExecContext(ctx, clearFlag); err != nil {
		return nil, fmt.Errorf("clear unranked flag: %w", err)
	}
	var rows []interest
	if err := tx.SelectContext(ctx, &rows, "SELECT product_id, day, points FROM "+interestTable+where); err != nil {
		return nil, fmt.Errorf("read interest: %w", err)
	}
	return rows, nil
}
