package product

import (
	"context"
	"fmt"
	"time"

	"aftersave/internal/database"
	"aftersave/jobs"
)

const (
	// PruneHistoryKind is the kind of job that runs PruneHistory.
	PruneHistoryKind = "history.prune"
	// HistoryRetention is the minimum time for which a change record is kept.
	HistoryRetention = 30 * 24 * time.Hour
	// pruneRangeSize is the number of product ids whose records one transaction prunes.
	pruneRangeSize = 500
)

// PruneHistory is the job step that deletes the change records that are older than HistoryRetention.
func (c *Catalog) PruneHistory(ctx context.Context, _ *jobs.Job) error {
	return c.pruneHistory(ctx, c.db.Now().Add(-HistoryRetention))
}

// pruneHistory scans all records, because an index on their time would slow every save.
func (c *Catalog) pruneHistory(ctx context.Context, savedBefore database.Time) error {
	lastID, err := c.readLastChangedID(ctx)
	if err != nil {
		return err
	}
	for firstID := int64(1); firstID <= lastID; firstID += pruneRangeSize {
		if err := c.pruneHistoryRange(ctx, firstID, savedBefore); err != nil {
			return fmt.Errorf("prune the changes of products from id %d: %w", firstID, err)
		}
	}
	return nil
}

func (c *Catalog) pruneHistoryRange(ctx context.Context, firstID int64, savedBefore database.Time) error {
	candidates, err := c.readExpiredChanges(ctx, firstID, firstID+pruneRangeSize-1, savedBefore)
	if err != nil || len(candidates) == 0 {
		return err
	}
	ids := make([]int64, len(candidates))
	for i, candidate := range candidates {
		ids[i] = candidate.ProductID
	}
	statuses, err := c.queue.ReadStatuses(ctx, PostprocessKind, ids)
	if err != nil {
		return err
	}
	cursors, err := c.readCursors(ctx, ids)
	if err != nil {
		return err
	}
	var prunable []expiredChanges
	for i, candidate := range candidates {
		// A step of an unfinished job may have no cursor yet.
		if statuses[candidate.ProductID].State != jobs.StateDone {
			continue
		}
		for _, cursor := range cursors[i] {
			candidate.LastVersion = min(candidate.LastVersion, cursor.Version)
		}
		prunable = append(prunable, candidate)
	}
	return c.db.Write(ctx, func(tx *database.Tx) error { return deleteExpiredChanges(ctx, tx, prunable) })
}
