package engine

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"slices"
)

// VerifyRange returns the ids in (afterID, lastID] whose documents are missing, outdated or superfluous.
// That includes products whose job is pending.
func (e *Engine) VerifyRange(ctx context.Context, afterID, lastID int64) ([]int64, error) {
	return e.VerifyEntries(ctx, listIDs(max(afterID+1, 1), lastID))
}

// VerifyEntries is like VerifyRange, for the given ids.
func (e *Engine) VerifyEntries(ctx context.Context, ids []int64) ([]int64, error) {
	var inconsistentIDs []int64
	for chunk := range slices.Chunk(ids, loadChunkSize) {
		expected, err := e.loadDocuments(ctx, chunk)
		if err != nil {
			return nil, err
		}
		storedBodies, err := e.client.readDocuments(ctx, chunk)
		if err != nil {
			return nil, e.wrapError(err)
		}
		for i, document := range expected {
			if !isSameJSON(document.body, storedBodies[document.id]) {
				inconsistentIDs = append(inconsistentIDs, chunk[i])
			}
		}
	}
	return inconsistentIDs, nil
}

// isSameJSON ignores the order of members and the escaping of strings, and modifies its arguments.
func isSameJSON(a, b jsontext.Value) bool {
	return bytes.Equal(a, b) || a.Canonicalize() == nil && b.Canonicalize() == nil && bytes.Equal(a, b)
}
