package search

import (
	"context"
	"strings"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/redisconn"
	"aftersave/internal/search/prefixindex"
)

const (
	// The suggestions move back to Redis only if its capacity exceeds their size by 25% plus hysteresisBytes, so that
	// an index near the limit does not move repeatedly.
	hysteresisBytes = 256 << 10
	// measurementTTL is how long a measured size that exceeds the capacity is reused without counting the table.
	measurementTTL = time.Hour
)

// sizeMeasurement is the Redis capacity that the suggestions in the table required at measuredAt.
type sizeMeasurement struct {
	requiredBytes int64
	measuredAt    time.Time
}

func (x *Index) isTableEpoch(epoch string) bool { return strings.HasPrefix(epoch, x.table.GetKind()) }

// getKeySet returns the active set, which current.epoch selects.
func (x *Index) getKeySet(current settings) prefixindex.Set {
	if x.redis == nil || x.isTableEpoch(current.epoch) {
		return x.table
	}
	return x.sortedSet
}

// isRedisUnusable reports whether Redis is up, but is full or has an unknown memory limit.
func (x *Index) isRedisUnusable() bool {
	memory := x.redis.GetMemory()
	return x.redis.IsUp() && (!memory.Known || memory.IsFull())
}

// prepareNames writes names to Redis, and reports whether that succeeded. While the table is active, the sorted set
// does not exist and the write fails. A save therefore does not read the epoch while Redis is active.
func (x *Index) prepareNames(ctx context.Context, names []prefixindex.Name) bool {
	return x.redis != nil && x.sortedSet.PrepareNames(ctx, names) == nil
}

// applyUnpreparedRenames handles renames that were not written to Redis. If the table is active, it applies them to
// the table. Otherwise it starts a new epoch, which causes a refill.
func (x *Index) applyUnpreparedRenames(ctx context.Context, tx *database.Tx, renames []prefixindex.Rename) error {
	if x.redis == nil {
		return x.table.ApplyRenames(ctx, tx, renames)
	}
	// The epoch needs no lock. The products are already committed, so if another process starts an epoch
	// concurrently, its refill reads them.
	epoch, err := database.ReadSetting(ctx, tx, epochSetting)
	if err != nil {
		return err
	}
	if x.isTableEpoch(epoch) {
		return x.table.ApplyRenames(ctx, tx, renames)
	}
	return tx.CompareAndSwapSetting(ctx, epochSetting, epoch, generateEpoch(x.sortedSet))
}

// moveToTable deletes the sorted set, and starts an epoch in the table.
func (x *Index) moveToTable(ctx context.Context) error {
	// If the deletion fails, updatePlacement retries it.
	_, _ = x.sortedSet.DeleteKey(ctx)
	return x.startEpoch(ctx, x.table)
}

// updatePlacement runs after a complete refill. It clears the inactive set, and activates Redis if it has enough
// capacity. The result is false if it started an epoch, which requires another refill.
func (x *Index) updatePlacement(ctx context.Context) (done bool, err error) {
	if x.redis == nil {
		return true, nil
	}
	current, err := x.readSettings(ctx)
	if err != nil {
		return false, err
	}
	if !x.isTableEpoch(current.epoch) {
		return true, x.clearUnusedTable(ctx)
	}
	existed, err := x.sortedSet.DeleteKey(ctx)
	if existed {
		// A Redis restore has recreated the sorted set, so saves have written to it instead of the table.
		return false, x.startEpoch(ctx, x.table)
	}
	if err != nil || x.isRedisUnusable() {
		return true, nil //nolint:nilerr // The table is complete, and redisconn logs the failure.
	}
	capacity := x.redis.GetMemory().Capacity
	requiredBytes, err := x.measureRequiredBytes(ctx, capacity)
	if err != nil {
		return false, err
	}
	if requiredBytes > capacity {
		return true, x.redis.ReportShortage(ctx, requiredBytes)
	}
	if err := x.redis.ReportShortage(ctx, 0); err != nil {
		return false, err
	}
	return false, x.startEpoch(ctx, x.sortedSet)
}

// measureRequiredBytes returns the Redis capacity that the suggestions in the table require. It reuses a measurement
// that exceeds capacity and is younger than measurementTTL.
func (x *Index) measureRequiredBytes(ctx context.Context, capacity int64) (int64, error) {
	last := x.tableSize.Load()
	if last != nil && last.requiredBytes > capacity && time.Since(last.measuredAt) < measurementTTL {
		return last.requiredBytes, nil
	}
	memberCount, err := x.table.CountMembers(ctx)
	if err != nil {
		return 0, err
	}
	requiredBytes := memberCount*redisconn.MemberBytes*5/4 + hysteresisBytes
	x.tableSize.Store(&sizeMeasurement{requiredBytes: requiredBytes, measuredAt: time.Now()})
	return requiredBytes, nil
}

func (x *Index) clearUnusedTable(ctx context.Context) error {
	checkpoint, _, err := x.table.ReadCheckpoint(ctx, nil, 0)
	if err != nil || checkpoint == "" {
		return err
	}
	return x.table.ClearMembers(ctx, "")
}
