package limit

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"

	"aftersave/internal/database"
)

const limitsInto = "aftersave_step_limits (name, next_call_at, permits)"

// lockUsage locks the row of each of names, which it creates if necessary, and returns their state by name.
func lockUsage(ctx context.Context, tx *database.Tx, names []string) (map[string]*usage, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	emptyRows := make(database.Rows, len(names))
	for i, name := range names {
		emptyRows[i] = []any{name, 0, "{}"}
	}
	// This statement also locks the rows that exist.
	if err := tx.InsertMissing(ctx, limitsInto, emptyRows); err != nil {
		return nil, err
	}
	var rows []struct {
		Name       string        `db:"name"`
		NextCallAt database.Time `db:"next_call_at"`
		Permits    []byte        `db:"permits"`
	}
	query := "SELECT name, next_call_at, permits FROM aftersave_step_limits WHERE name IN " +
		database.BuildPlaceholders(len(names))
	if err := tx.SelectContext(ctx, &rows, query, database.BuildArgs(names)...); err != nil {
		return nil, fmt.Errorf("read step limits: %w", err)
	}
	usageByName := make(map[string]*usage, len(rows))
	for _, row := range rows {
		stored := &usage{nextCallAt: row.NextCallAt}
		if err := json.Unmarshal(row.Permits, &stored.permits); err != nil {
			return nil, fmt.Errorf("decode the permits of %s: %w", row.Name, err)
		}
		usageByName[row.Name] = stored
	}
	return usageByName, nil
}

func writeUsage(ctx context.Context, tx *database.Tx, usageByName map[string]*usage) error {
	var rows database.Rows
	for name, usage := range usageByName {
		if !usage.isModified {
			continue
		}
		permits, err := json.Marshal(usage.permits)
		if err != nil {
			return fmt.Errorf("encode the permits of %s: %w", name, err)
		}
		rows = append(rows, []any{name, int64(usage.nextCallAt), string(permits)})
	}
	return tx.Replace(ctx, limitsInto, rows)
}
