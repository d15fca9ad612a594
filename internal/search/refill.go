package search

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/redisconn"
	"aftersave/internal/search/prefixindex"
	"aftersave/jobs"
)

// The checkpoint of a prefixindex.Set is the epoch, followed by the last product id that the refill has added,
// or by completeSuffix after the refill has finished.
const completeSuffix = "whole"

const (
	refillBatchSize       = 2000
	refillSliceDuration   = time.Second
	refillRequestInterval = time.Second
)

// startEpoch makes keySet the active set, and invalidates its content.
func (x *Index) startEpoch(ctx context.Context, keySet prefixindex.Set) error {
	return x.db.Write(ctx, func(tx *database.Tx) error {
		return tx.SetSetting(ctx, epochSetting, generateEpoch(keySet))
	})
}

func generateEpoch(keySet prefixindex.Set) string {
	return keySet.GetKind() + ":" + rand.Text()[:10] + ":"
}

// initializeEpoch stores the first epoch if there is none, and switches to the table if Redis is no longer configured.
func (x *Index) initializeEpoch(ctx context.Context) error {
	var initialSet prefixindex.Set = x.table
	if x.redis != nil && !x.isRedisUnusable() {
		initialSet = x.sortedSet
	}
	epoch, err := x.db.LoadOrStoreSetting(ctx, epochSetting, initialSet.GetKind()+":first:")
	if err != nil {
		return err
	}
	if x.redis == nil && !x.isTableEpoch(epoch) {
		return x.startEpoch(ctx, x.table)
	}
	lastID, err := x.catalog.ReadMaxID(ctx)
	if err != nil {
		return err
	}
	if lastID == 0 {
		// Complete the empty set now, so that products saved before a worker starts need no refill.
		// If this fails, the refill job completes it.
		_, _ = x.refillBatch(ctx)
	}
	return nil
}

// checkKeySet reports whether the active set is complete. If it is not, and Redis is not down, checkKeySet enqueues
// a refill. For prefixes, limit and scans, see prefixindex.Set.ReadCheckpoint.
func (x *Index) checkKeySet(
	ctx context.Context, current settings, prefixes []string, limit int,
) (isComplete bool, scans [][]prefixindex.Member) {
	checkpoint, scans, err := x.getKeySet(current).ReadCheckpoint(ctx, prefixes, limit)
	isComplete = checkpoint == current.epoch+completeSuffix
	needsRefill := errors.Is(err, redisconn.ErrNoCapacity) || (err == nil && !isComplete)
	if needsRefill && x.refillThrottle.Allow(x.db.Now(), refillRequestInterval) {
		// If the enqueue fails, a later request retries it. The job also runs every minute.
		_ = x.queue.EnqueueAndCommit(ctx, jobs.Request{Kind: RefillKind, Source: jobs.SourceRebuild})
	}
	return isComplete, scans
}

// RefillSuggestions is the job step that rebuilds the prefix index after Redis has lost data or missed a write.
// It also moves the index between Redis and the table. If the index is complete, it only performs a few reads.
func (x *Index) RefillSuggestions(ctx context.Context, job *jobs.Job) error {
	err := job.RunInSlices(refillSliceDuration, func() (bool, error) { return x.advanceRefill(ctx) })
	if errors.Is(err, redisconn.ErrDown) {
		return nil
	}
	return err
}

// advanceRefill refills one batch, and switches the active set if Redis lacks or has regained capacity.
func (x *Index) advanceRefill(ctx context.Context) (done bool, err error) {
	done, err = x.refillBatch(ctx)
	if errors.Is(err, redisconn.ErrNoCapacity) {
		return false, x.moveToTable(ctx)
	}
	if err != nil || !done {
		return false, err
	}
	return x.updatePlacement(ctx)
}

// refillBatch adds the next refillBatchSize names to the active set, concurrently with saves. The checkpoint is stored
// in the set itself, so another data loss restarts the refill. The result is true if the set was already complete.
func (x *Index) refillBatch(ctx context.Context) (done bool, err error) {
	current, err := x.readSettings(ctx)
	if err != nil {
		return false, err
	}
	keySet := x.getKeySet(current)
	checkpoint, _, err := keySet.ReadCheckpoint(ctx, nil, 0)
	if err != nil {
		return false, err
	}
	if checkpoint == current.epoch+completeSuffix {
		return true, nil
	}
	lastID, err := strconv.ParseInt(strings.TrimPrefix(checkpoint, current.epoch), 10, 64)
	if err != nil {
		// The checkpoint is missing or belongs to another epoch, so restart the refill.
		checkpoint = current.epoch + "0"
		if err := keySet.ClearMembers(ctx, checkpoint); err != nil {
			return false, err
		}
	}
	rows, err := x.catalog.ListPublishedNames(ctx, lastID, refillBatchSize)
	if err != nil {
		return false, err
	}
	names := make([]prefixindex.Name, len(rows))
	for i, row := range rows {
		names[i] = prefixindex.NewName(row.ID, row.Version, joinNames(&row))
	}
	progress := completeSuffix
	if len(rows) == refillBatchSize {
		progress = strconv.FormatInt(rows[len(rows)-1].ID, 10)
	}
	return false, keySet.FillNames(ctx, names, checkpoint, current.epoch+progress)
}
