package httpstep

import (
	"context"
	"encoding/json/v2"
	"fmt"

	"aftersave/internal/database"
	"aftersave/jobs"
)

// declarationRow describes one process. Its column content holds the fields that have a JSON name.
type declarationRow struct {
	ProcessID int64         `db:"process_id" json:"-"`
	ExpiresAt database.Time `db:"expires_at" json:"-"`
	Content   []byte        `db:"content" json:"-"`

	Steps stepsByKind `db:"-" json:"steps"`
	// ForeignSteps holds the steps of other processes that this one has read, and lacks.
	ForeignSteps stepsByKind `db:"-" json:"foreign_steps"`
	// Failures has an entry for the resource of each endpoint, which is empty unless the endpoint is failing.
	Failures map[jobs.Resource]string `db:"-" json:"failures"`
}

func readDeclarations(ctx context.Context, db *database.DB, expiresAfter database.Time) ([]declarationRow, error) {
	var rows []declarationRow
	const query = "SELECT process_id, expires_at, content FROM aftersave_step_declarations WHERE expires_at > ?"
	if err := db.SelectContext(ctx, &rows, query, int64(expiresAfter)); err != nil {
		return nil, fmt.Errorf("read step declarations: %w", err)
	}
	for i := range rows {
		if err := json.Unmarshal(rows[i].Content, &rows[i]); err != nil {
			return nil, fmt.Errorf("decode the declaration of process %d: %w", rows[i].ProcessID, err)
		}
	}
	return rows, nil
}

func writeDeclaration(ctx context.Context, db *database.DB, row declarationRow) error {
	content, err := json.Marshal(row)
	if err != nil {
		return fmt.Errorf("encode the declared steps: %w", err)
	}
	rows := database.Rows{{row.ProcessID, int64(row.ExpiresAt), string(content)}}
	return db.Write(ctx, func(tx *database.Tx) error {
		return tx.Replace(ctx, "aftersave_step_declarations (process_id, expires_at, content)", rows)
	})
}

func deleteDeclarations(ctx context.Context, db *database.DB, expiredBefore database.Time) error {
	const statement = "DELETE FROM aftersave_step_declarations WHERE expires_at < ?"
	return db.Write(ctx, func(tx *database.Tx) error { return tx.ExecDeferred(ctx, statement, int64(expiredBefore)) })
}
