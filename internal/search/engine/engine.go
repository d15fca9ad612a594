// Package engine keeps an index on Meilisearch or OpenSearch equal to the published products.
package engine

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"

	"go.uber.org/zap"

	"aftersave/internal/breaker"
	"aftersave/internal/database"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	// RepairKind is the kind of the jobs that write one product again, after a write that may have arrived late.
	RepairKind = "search.repair"

	// Resource is for SyncProduct, and RebuildResource is for RebuildRange.
	Resource        jobs.Resource = "search_engine"
	RebuildResource jobs.Resource = "search_engine_rebuild"

	// slotCount is the number of jobs in the running batch and the next.
	slotCount        = 1024
	rebuildSlotCount = 2

	targetSetting = "search_engine"
)

// Dependencies holds what an Engine uses.
type Dependencies struct {
	DB      *database.DB
	Queue   *jobs.Queue
	Catalog *product.Catalog
	// EncodeDocument returns the JSON document of a published product.
	EncodeDocument func(*product.Product) ([]byte, error)
	Log            *zap.Logger
}

// Engine writes to one index. It is safe for concurrent use.
type Engine struct {
	Dependencies
	Breaker *breaker.Breaker

	target Target
	client client
	// batcher returns the error of each product id.
	batcher *database.Batcher[int64, error]

	// batchContext ends at Close, which then waits for runningBatch.
	batchContext context.Context
	cancelBatch  context.CancelFunc
	runningBatch sync.Mutex
	// earlyWrites holds the hash of each document that was written before its job had a slot, by id.
	// It is guarded by runningBatch.
	earlyWrites map[string]uint64
}

// New returns an Engine, which the caller must close. It does not connect, so an outage cannot prevent a start.
func New(target Target, dependencies Dependencies) (*Engine, error) {
	client, err := newClient(target)
	if err != nil {
		return nil, err
	}
	e := &Engine{Dependencies: dependencies, target: target, client: client, earlyWrites: map[string]uint64{}}
	e.Breaker = breaker.New(e.Queue, Resource, slotCount, e.Log)
	e.batchContext, e.cancelBatch = context.WithCancel(context.Background())
	e.batcher = database.NewBatcher(e.syncBatch)
	return e, nil
}

// Close interrupts the running batch, and closes the connections.
func (e *Engine) Close() {
	e.cancelBatch()
	e.runningBatch.Lock()
	defer e.runningBatch.Unlock()
	e.client.closeConnections()
}

// ListLimits returns the slots of the engine's resources.
func ListLimits() map[jobs.Resource]jobs.Limit {
	return map[jobs.Resource]jobs.Limit{
		Resource:        {Slots: slotCount, Outbound: true},
		RebuildResource: {Slots: rebuildSlotCount, LowPrioritySlots: rebuildSlotCount, Outbound: true},
	}
}

// RecordTarget stores the index of e, which is nil in a process that has none. If the previous start had another
// index or none, this one lacks saves, so RecordTarget first calls enqueueRebuild.
func RecordTarget(ctx context.Context, db *database.DB, e *Engine, enqueueRebuild func() error) error {
	stored, err := database.ReadSettings(ctx, db, targetSetting)
	if err != nil {
		return err
	}
	target := ""
	if e != nil {
		target = e.target.String()
	}
	if stored[targetSetting] == target {
		return nil
	}
	if e != nil {
		if err := enqueueRebuild(); err != nil {
			return err
		}
	}
	return db.Write(ctx, func(tx *database.Tx) error { return tx.SetSetting(ctx, targetSetting, target) })
}

// SyncProduct is the job step that writes or deletes the document of p. It returns once the engine has applied that.
func (e *Engine) SyncProduct(ctx context.Context, job *jobs.Job, p *product.Product) error {
	if err := job.AcquireSlot(ctx); err != nil {
		return err
	}
	productErr, err := e.batcher.Do(ctx, p.ID)
	if err != nil {
		return err
	}
	return productErr
}

// syncBatch ignores the batcher's context, whose timeout suits a database, and returns failures as outputs,
// because retrying each product alone would overload an engine that is failing.
func (e *Engine) syncBatch(_ context.Context, ids []int64) ([]error, error) {
	e.runningBatch.Lock()
	defer e.runningBatch.Unlock()
	ctx, cancel := context.WithTimeout(e.batchContext, batchTimeout)
	defer cancel()
	documentErrs, err := e.syncWithBacklog(ctx, ids)
	if err == nil {
		e.Breaker.RecordSuccess()
	} else if _, isEngineErr := errors.AsType[*engineError](err); isEngineErr {
		e.Breaker.RecordFailure(err, jobs.ComputeBackoff(1))
	}
	errs := make([]error, len(ids))
	for i, id := range ids {
		errs[i] = cmp.Or(err, e.wrapError(documentErrs[formatID(id)]))
	}
	return errs, nil
}

// engineError is a failure of the search engine. It does not unwrap to its cause, because callers take
// a network error for an outage of the database.
type engineError struct{ message string }

func (e *engineError) Error() string { return e.message }

// wrapError converts an error of e.client, which may be nil, to an engineError that names the index.
func (e *Engine) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return &engineError{message: e.target.String() + ": " + err.Error()}
}

func formatID(id int64) string { return strconv.FormatInt(id, 10) }
