package search

import (
	"context"
	"database/sql"
	"encoding/json/v2"
	"errors"
	"fmt"

	"aftersave/internal/database"
)

// synonymsTable has at most one row, which holds all sets as JSON.
const synonymsTable = "aftersave_synonyms"

// ReadSynonyms returns the sets that ReplaceSynonyms stored last.
func (x *Index) ReadSynonyms(ctx context.Context) ([][]string, error) {
	var encoded []byte
	err := x.db.GetContext(ctx, &encoded, "SELECT items FROM "+synonymsTable)
	if errors.Is(err, sql.ErrNoRows) {
		return [][]string{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read synonyms: %w", err)
	}
	var sets [][]string
	if err := json.Unmarshal(encoded, &sets); err != nil {
		return nil, fmt.Errorf("decode synonyms: %w", err)
	}
	return sets, nil
}

func writeSynonyms(ctx context.Context, tx *database.Tx, sets [][]string) error {
	encoded, err := json.Marshal(sets)
	if err != nil {
		return fmt.Errorf("encode synonyms: %w", err)
	}
	if err := tx.Replace(ctx, synonymsTable+" (id, items)", database.Rows{{1, string(encoded)}}); err != nil {
		return fmt.Errorf("write synonyms: %w", err)
	}
	return nil
}
