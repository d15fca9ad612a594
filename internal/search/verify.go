package search

import (
	"context"
	"maps"
	"slices"

	"aftersave/internal/search/prefixindex"
)

// VerifyRange returns the sorted ids in (afterID, lastID] whose search or suggestion entries are missing, stale
// or orphaned. That includes products whose indexing job is pending. It does not check suggestions during a refill.
func (x *Index) VerifyRange(ctx context.Context, afterID, lastID int64) ([]int64, error) {
	var inconsistentIDs []int64
	for firstID := afterID + 1; firstID <= lastID; {
		batch, err := x.analyseRange(ctx, firstID, min(lastID, firstID+RangeSize-1))
		if err != nil {
			return nil, err
		}
		ids, err := x.compareWithStored(ctx, batch)
		if err != nil {
			return nil, err
		}
		inconsistentIDs = append(inconsistentIDs, ids...)
		firstID = batch.lastID + 1
	}
	slices.Sort(inconsistentIDs)
	return slices.Compact(inconsistentIDs), nil
}

// compareWithStored returns the ids whose stored state differs from expected, unsorted and with duplicates.
func (x *Index) compareWithStored(ctx context.Context, expected rangeUpdates) ([]int64, error) {
	stored, err := readEntryRange(ctx, x.db, expected.firstID, expected.lastID)
	if err != nil {
		return nil, err
	}
	var staleIDs []int64
	var names []prefixindex.Name
	for _, productUpdate := range expected.updates {
		id := productUpdate.entry.ProductID
		if productUpdate.entry.isEqual(stored[id]) {
			names = append(names, productUpdate.name)
		} else {
			staleIDs = append(staleIDs, id)
		}
		delete(stored, id)
	}
	orphanedIDs := slices.Collect(maps.Keys(stored))
	missingNameIDs, err := x.findMissingNames(ctx, names)
	if err != nil {
		return nil, err
	}
	return slices.Concat(staleIDs, orphanedIDs, missingNameIDs), nil
}

// findMissingNames returns the product id of each key of names that the prefix index lacks.
func (x *Index) findMissingNames(ctx context.Context, names []prefixindex.Name) ([]int64, error) {
	current, err := x.readSettings(ctx)
	if err != nil {
		return nil, err
	}
	isComplete, _ := x.checkKeySet(ctx, current, nil, 0)
	if !isComplete {
		return nil, nil
	}
	missing, err := x.getKeySet(current).FindMissing(ctx, names)
	if err != nil {
		return nil, err
	}
	ids := make([]int64, len(missing))
	for i, member := range missing {
		_, ids[i], _ = member.Decode()
	}
	return ids, nil
}

// RepairEntries rebuilds the entries of ids. Within each aligned range of RangeSize ids, it rebuilds all entries
// from the lowest of ids to the highest.
func (x *Index) RepairEntries(ctx context.Context, ids []int64) error {
	remaining := slices.Sorted(slices.Values(ids))
	for len(remaining) > 0 {
		countInRange, _ := slices.BinarySearch(remaining, getRangeEnd(remaining[0])+1)
		if err := x.RebuildRange(ctx, remaining[0], remaining[countInRange-1]); err != nil {
			return err
		}
		remaining = remaining[countInRange:]
	}
	return nil
}
