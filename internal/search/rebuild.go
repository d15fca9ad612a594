package search

import (
	"context"

	"aftersave/internal/database"
	"aftersave/internal/search/prefixindex"
	"aftersave/jobs"
	"aftersave/product"
)

// RangeSize is the maximum number of ids in one rebuild transaction, and the recommended range of one rebuild job.
// A range that starts at a multiple of RangeSize needs the fewest transactions.
const RangeSize = 4096

const (
	productBatchSize = 256
	// maxRangeDocumentBytes ends a range before RangeSize ids if the descriptions are long.
	maxRangeDocumentBytes = 4 << 20
)

// rangeUpdates contains an update for each existing product whose id is in [firstID, lastID].
type rangeUpdates struct {
	firstID, lastID int64
	updates         []update
}

// RebuildRange rebuilds the search and suggestion entries of the ids in [firstID, lastID]. It is idempotent, and safe
// during saves and other rebuilds: it skips a product that changed after it was read, which its own job indexes.
func (x *Index) RebuildRange(ctx context.Context, firstID, lastID int64) error {
	for firstID <= lastID {
		batch, err := x.analyseRange(ctx, firstID, min(lastID, getRangeEnd(firstID)))
		if err != nil {
			return err
		}
		names := make([]prefixindex.Name, len(batch.updates))
		for i := range batch.updates {
			names[i] = batch.updates[i].name
		}
		isPrepared := x.prepareNames(ctx, names)
		if err := x.commitRange(ctx, batch, isPrepared); err != nil {
			return err
		}
		firstID = batch.lastID + 1
	}
	return nil
}

// getRangeEnd returns the last id of the aligned range of RangeSize ids that contains id.
func getRangeEnd(id int64) int64 { return id | (RangeSize - 1) }

// analyseRange computes the updates of [firstID, lastID]. If their documents reach maxRangeDocumentBytes, the result
// ends before lastID.
func (x *Index) analyseRange(ctx context.Context, firstID, lastID int64) (rangeUpdates, error) {
	var updates []update
	nextID := firstID
	for documentBytes := 0; documentBytes < maxRangeDocumentBytes; {
		products, err := x.catalog.LoadRange(ctx, nextID, lastID, productBatchSize)
		if err != nil {
			return rangeUpdates{}, err
		}
		for i := range products {
			productUpdate := newUpdate(&products[i])
			updates = append(updates, productUpdate)
			documentBytes += len(productUpdate.entry.Document)
			nextID = products[i].ID + 1
		}
		if len(products) < productBatchSize {
			return rangeUpdates{firstID: firstID, lastID: lastID, updates: updates}, nil
		}
	}
	return rangeUpdates{firstID: firstID, lastID: nextID - 1, updates: updates}, nil
}

func (x *Index) commitRange(ctx context.Context, batch rangeUpdates, isPrepared bool) error {
	// SQLite has one writer. The mutex makes a save wait for at most one range, instead of one for each worker.
	if x.db.Dialect == database.SQLite {
		x.rebuildMutex.Lock()
		defer x.rebuildMutex.Unlock()
	}
	return x.db.Write(ctx, func(tx *database.Tx) error { return x.writeRange(ctx, tx, batch, isPrepared) })
}

// writeRange writes those updates of batch whose version is still current, and deletes the entries
// of products that no longer exist.
func (x *Index) writeRange(ctx context.Context, tx *database.Tx, batch rangeUpdates, isPrepared bool) error {
	oldEntries, err := lockEntryRange(ctx, tx, batch.firstID, batch.lastID)
	if err != nil {
		return err
	}
	versions, err := product.ReadVersionsInRange(ctx, tx, batch.firstID, batch.lastID)
	if err != nil {
		return err
	}
	updates := make([]update, 0, len(batch.updates))
	for _, productUpdate := range batch.updates {
		if versions[productUpdate.entry.ProductID] == productUpdate.entry.Version {
			updates = append(updates, productUpdate)
		}
	}
	for id := range oldEntries {
		if versions[id] == 0 {
			updates = append(updates, newUpdate(&product.Product{ID: id, Deleted: true}))
		}
	}
	for i := range updates {
		updates[i].isPrepared = isPrepared
	}
	return x.applyUpdates(ctx, tx, oldEntries, updates, true)
}

// enqueueRepairs enqueues the rebuild of each range that contains one of ids.
func (x *Index) enqueueRepairs(ctx context.Context, ids []int64) error {
	isEnqueued := map[int64]bool{}
	var requests []jobs.Request
	for _, id := range ids {
		if key := id / RangeSize; !isEnqueued[key] {
			isEnqueued[key] = true
			request := jobs.Request{Kind: RebuildKind, Key: key, Priority: jobs.PriorityLow, Source: jobs.SourceRebuild}
			requests = append(requests, request)
		}
	}
	if len(requests) == 0 {
		return nil
	}
	return x.queue.EnqueueAndCommit(ctx, requests...)
}
