package product

import (
	"context"
	"encoding/binary"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"aftersave/dedupe"
	"aftersave/internal/database"
	"aftersave/internal/redisconn"
	"aftersave/jobs"
)

// These are the kinds of job that a save enqueues. Package pipeline defines their steps.
const (
	PostprocessKind = "product.postprocess"
	RecountKind     = "category.count"
	EndSalesKind    = "sale.end"
)

// Catalog reads and saves products. It is safe for concurrent use.
type Catalog struct {
	db      *database.DB
	queue   *jobs.Queue
	adapter Adapter
	// sourceFields is nil without a source view.
	sourceFields atomic.Pointer[[]string]

	categoryCache      categoryCache
	saveBatcher        *database.Batcher[*validatedChange, Result]
	loadBatcher        *database.Batcher[int64, *Product]
	lockingLoadBatcher *database.Batcher[int64, *Product]
	// bufferedText counts the bytes that streams hold, up to maxBufferedBytes.
	bufferedText *semaphore.Weighted

	changeRecordBatcher *database.Batcher[versionRange, []ChangeRecord]
	cursorBatcher       *database.Batcher[int64, map[string]Cursor]
	cursorWriter        *jobs.Writer[cursorRow]

	recountMarker   dedupe.Marker
	recountTrigger  *dedupe.Trigger
	recountThrottle cpuThrottle
	countWriter     *jobs.Writer[Category]
}

// NewCatalog returns a catalogue, which the caller must close. The redis parameter may be nil.
func NewCatalog(db *database.DB, redis *redisconn.Conn, queue *jobs.Queue, adapter Adapter) *Catalog {
	c := &Catalog{
		db:            db,
		queue:         queue,
		adapter:       adapter,
		bufferedText:  semaphore.NewWeighted(maxBufferedBytes),
		cursorWriter:  jobs.NewWriter(writeCursors),
		recountMarker: dedupe.NewMarker(redis, RecountKind, recountMarkerTTL),
		countWriter:   jobs.NewWriter(writeCategoryCounts),
	}
	c.saveBatcher = database.NewWriteBatcher(db, c.saveBatch)
	// SQLite has one writer at a time, so its batches cannot overlap.
	c.saveBatcher.Overlap = db.Dialect == database.MySQL
	c.loadBatcher = database.NewBatcher(func(ctx context.Context, ids []int64) ([]*Product, error) {
		return c.loadJobProducts(ctx, db, ids, noLock)
	})
	c.lockingLoadBatcher = database.NewWriteBatcher(db, c.lockJobProducts)
	c.changeRecordBatcher = database.NewBatcher(c.readChangeRecords)
	c.cursorBatcher = database.NewBatcher(c.readCursors)
	c.recountTrigger = dedupe.NewTrigger(c.recountMarker, c.enqueueRecount)
	return c
}

// Close enqueues the recount job if a save has requested it and it is not queued yet.
func (c *Catalog) Close() { c.recountTrigger.Close() }

// ComputeID returns a number that distinguishes this catalogue's product ids from those of other installations.
// A restored backup or a copy of the database has the same number, as it has the same product ids.
func (c *Catalog) ComputeID() uint32 {
	return binary.BigEndian.Uint32(c.db.DeriveKey("catalog id"))
}
