package payload

import (
	"context"

	"aftersave/internal/database"
)

// EndJobs implements jobs.Kind.OnEnd. It deletes the payloads of ids unless their jobs have failed, and enqueues
// the next job of each of their keys.
func (s *Store) EndJobs(ctx context.Context, tx *database.Tx, ids []int64, hasFailed bool) error {
	keyHashes, err := readKeyHashes(ctx, tx, ids)
	if err != nil {
		return err
	}
	if err := lockKeysDeferred(ctx, tx, keyHashes); err != nil {
		return err
	}
	removeFromSequence := deletePayloads
	if hasFailed {
		removeFromSequence = markFailed
	}
	if err := removeFromSequence(ctx, tx, ids); err != nil {
		return err
	}
	nextPayloads, err := readFirstPayloads(ctx, tx, keyHashes)
	if err != nil {
		return err
	}
	headIDs := buildEmptyHeads(keyHashes)
	for _, payload := range nextPayloads {
		headIDs[payload.KeyHash] = payload.ID
		s.enqueueJob(tx, payload)
	}
	return writeHeads(ctx, tx, headIDs)
}

// CancelJobs implements jobs.Kind.OnCancel. It deletes the payloads of ids, and all that wait behind them.
func (s *Store) CancelJobs(ctx context.Context, tx *database.Tx, ids []int64) error {
	keyHashes, err := readKeyHashes(ctx, tx, ids)
	if err != nil {
		return err
	}
	if err := writeHeads(ctx, tx, buildEmptyHeads(keyHashes)); err != nil {
		return err
	}
	if err := deleteSequences(ctx, tx, keyHashes); err != nil {
		return err
	}
	return deletePayloads(ctx, tx, ids)
}

func buildEmptyHeads(keyHashes []int64) map[int64]int64 {
	headIDs := make(map[int64]int64, len(keyHashes))
	for _, keyHash := range keyHashes {
		headIDs[keyHash] = 0
	}
	return headIDs
}
