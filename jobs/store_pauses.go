package jobs

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

func readPausedKinds(ctx context.Context, reader database.Reader) ([]string, error) {
	var names []string
	if err := reader.SelectContext(ctx, &names, "SELECT kind FROM aftersave_job_pauses"); err != nil {
		return nil, fmt.Errorf("read paused kinds: %w", err)
	}
	return names, nil
}

func writePaused(ctx context.Context, tx *database.Tx, kindName string, paused bool) error {
	if paused {
		return tx.InsertMissing(ctx, "aftersave_job_pauses (kind)", database.Rows{{kindName}})
	}
	return tx.ExecDeferred(ctx, "DELETE FROM aftersave_job_pauses WHERE kind = ?", kindName)
}
