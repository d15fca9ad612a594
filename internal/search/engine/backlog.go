package engine

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"aftersave/product"
)

// maxBacklogWrites limits the products of a backlog that one batch writes, and so how long it delays a save.
const maxBacklogWrites = 30_000

// syncWithBacklog is like syncProducts, but also writes the products whose jobs wait for a slot, as during an import.
// A request costs Meilisearch time in proportion to the size of its index, so it must cover many more products than
// a process can hold jobs for. Those jobs then find their document in e.earlyWrites, and need no request.
func (e *Engine) syncWithBacklog(ctx context.Context, ids []int64) (map[string]error, error) {
	ids, err := e.excludeEarlyWrites(ctx, ids)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	backlogIDs, err := e.Queue.ListBacklogKeys(ctx, product.PostprocessKind, Resource, maxBacklogWrites)
	if err != nil {
		return nil, err
	}
	if len(backlogIDs) == 0 {
		// The remaining entries are those of jobs that other processes have run.
		clear(e.earlyWrites)
	}
	backlogIDs = slices.DeleteFunc(backlogIDs, e.hasEarlyWrite)
	isInBacklog := make(map[string]bool, len(backlogIDs))
	for _, id := range backlogIDs {
		isInBacklog[formatID(id)] = true
	}
	return e.syncProducts(ctx, slices.Concat(ids, backlogIDs), func(written document) {
		// A deletion has no version, so it could not be told from an earlier one.
		if isInBacklog[written.id] && written.body != nil {
			e.earlyWrites[written.id] = xxh3.Hash(written.body)
		}
	})
}

func (e *Engine) hasEarlyWrite(id int64) bool {
	_, found := e.earlyWrites[formatID(id)]
	return found
}

// excludeEarlyWrites returns those of ids whose current document has not been written early, and deletes the entries
// of all ids from e.earlyWrites.
func (e *Engine) excludeEarlyWrites(ctx context.Context, ids []int64) ([]int64, error) {
	writtenIDs := slices.DeleteFunc(slices.Clone(ids), func(id int64) bool { return !e.hasEarlyWrite(id) })
	documents, err := e.loadDocuments(ctx, writtenIDs)
	if err != nil {
		return nil, err
	}
	isCurrent := make(map[string]bool, len(documents))
	for _, current := range documents {
		isCurrent[current.id] = e.earlyWrites[current.id] == xxh3.Hash(current.body)
	}
	for _, id := range writtenIDs {
		delete(e.earlyWrites, formatID(id))
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id int64) bool { return isCurrent[formatID(id)] }), nil
}
