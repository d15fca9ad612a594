package source

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"aftersave/internal/source/outbox"
	"aftersave/latency"
)

// phase is one pass of a reconcile. The values are stored.
type phase string

// A reconcile runs these phases in order. Each reads one batch at a time, so its memory is constant.
const (
	// phaseRejections forgets the rejected rows that the view no longer has.
	phaseRejections phase = "rejections"
	// phaseSave saves each row of the view that differs from its product.
	phaseSave phase = "save"
	// phaseCount counts the products that the view lacks.
	phaseCount phase = "count"
	// phaseDelete deletes those products.
	phaseDelete phase = "delete"
)

// errOutboxBacklog postpones a batch of a reconcile.
var errOutboxBacklog = errors.New("the outbox has a backlog")

// progress is the position of a running reconcile.
type progress struct {
	Reconcile    Reconcile `json:"reconcile"`
	AllowDeletes bool      `json:"allow_deletes"`
	Phase        phase     `json:"phase"`
	// AfterKey is the last key of the previous batch of phaseRejections or phaseSave. It is nil before the first.
	AfterKey *[]byte `json:"after_key"`
	// AfterID is the last product id of the previous batch of phaseCount or phaseDelete.
	AfterID int64 `json:"after_id"`

	// MatchedCount counts the products whose key phaseSave has found. It is too high if HasConcurrentDeletes is set.
	MatchedCount         int64 `json:"matched_count"`
	HasConcurrentDeletes bool  `json:"concurrent_deletes"`
	MissingCount         int64 `json:"missing_count"`
	MaxDeleteCount       int64 `json:"max_delete_count"`
}

func (p *progress) enterPhase(next phase) {
	p.Phase = next
	p.AfterKey = nil
	p.AfterID = 0
}

func (p *progress) getAfterKey() *string {
	if p.AfterKey == nil {
		return nil
	}
	return new(string(*p.AfterKey))
}

func (p *progress) permitsDeleteCount(deleteCount int64) bool {
	return p.AllowDeletes || deleteCount <= p.MaxDeleteCount
}

func (r *syncRun) startReconcile() {
	r.HasUnverifiedDeletes = false
	r.Current = &progress{
		Reconcile:    Reconcile{Request: r.lastRequest, StartedAt: r.db.Now()},
		AllowDeletes: r.allowDeletesRequest > r.getServedRequest(),
		Phase:        phaseRejections,
	}
}

// continueReconcile processes one batch.
func (r *syncRun) continueReconcile(ctx context.Context) (err error) {
	switch r.Current.Phase {
	case phaseRejections:
		err = r.pruneRejections(ctx)
	case phaseSave:
		err = r.saveChangedRows(ctx)
	case phaseCount:
		err = r.countMissingProducts(ctx)
	case phaseDelete:
		err = r.deleteMissingProducts(ctx)
	}
	if errors.Is(err, errOutboxBacklog) {
		return nil
	}
	return err
}

func (r *syncRun) pruneRejections(ctx context.Context) error {
	firstKey := ""
	if afterKey := r.Current.getAfterKey(); afterKey != nil {
		firstKey = *afterKey + "\x00" // This is the next key in binary order.
	}
	rejections, err := listRejectionsFrom(ctx, r.db, firstKey, batchSize)
	if err != nil {
		return err
	}
	if len(rejections) == 0 {
		r.Current.enterPhase(phaseSave)
		return nil
	}
	keys := make([]string, len(rejections))
	for i, rejected := range rejections {
		keys[i] = rejected.Key
	}
	missingKeys, err := r.findMissingKeys(ctx, keys)
	if err != nil {
		return err
	}
	if _, err := r.syncKeys(ctx, r.newReconcileRequest(), missingKeys, nil); err != nil {
		return err
	}
	r.Current.AfterKey = new([]byte(keys[len(keys)-1]))
	return nil
}

func (r *syncRun) saveChangedRows(ctx context.Context) error {
	keys, err := r.readKeyPage(ctx)
	if err != nil {
		return err
	}
	if len(keys) == 0 {
		return r.endSavePhase(ctx)
	}
	request := r.newReconcileRequest()
	request.isRange = true
	result, err := r.syncKeys(ctx, request, keys, nil)
	if err != nil {
		return err
	}
	r.Current.Reconcile.addCounts(result.Counts)
	r.Current.MatchedCount += result.matchedCount
	r.Current.AfterKey = new([]byte(keys[len(keys)-1]))
	return nil
}

// endSavePhase ends the reconcile if the view had the key of every product, which is the usual case.
func (r *syncRun) endSavePhase(ctx context.Context) error {
	productCount, err := r.catalog.CountExternalIDs(ctx)
	if err != nil {
		return err
	}
	if productCount == r.Current.MatchedCount && !r.Current.HasConcurrentDeletes {
		r.finishReconcile()
		return nil
	}
	// The rows of a swapped view must not raise the limit.
	r.Current.MaxDeleteCount = r.options.MaxDeletes.computeMaximum(productCount - r.Current.Reconcile.Created)
	r.Current.enterPhase(phaseCount)
	return nil
}

// readMissingKeys returns the keys of the next batch of products that the view lacks, and the last id of that
// batch, which is 0 after the last product.
func (r *syncRun) readMissingKeys(ctx context.Context) (missingKeys []string, lastID int64, err error) {
	products, err := r.catalog.ListExternalKeys(ctx, r.Current.AfterID, batchSize)
	if err != nil || len(products) == 0 {
		return nil, 0, err
	}
	missingKeys, err = r.findMissingKeys(ctx, listExternalIDs(products))
	return missingKeys, products[len(products)-1].ID, err
}

func (r *syncRun) countMissingProducts(ctx context.Context) error {
	current := r.Current
	missingKeys, lastID, err := r.readMissingKeys(ctx)
	switch {
	case err != nil:
		return err
	case lastID != 0:
		current.MissingCount += int64(len(missingKeys))
		current.AfterID = lastID
	case current.MissingCount > 0 && current.permitsDeleteCount(current.MissingCount):
		current.enterPhase(phaseDelete)
	default:
		current.Reconcile.HeldDeleteCount = current.MissingCount
		r.finishReconcile()
	}
	return nil
}

func (r *syncRun) deleteMissingProducts(ctx context.Context) error {
	current := r.Current
	missingKeys, lastID, err := r.readMissingKeys(ctx)
	if err != nil {
		return err
	}
	if lastID == 0 {
		r.finishReconcile()
		return nil
	}
	// The view may have been emptied after phaseCount. The products of the remaining batches are then held.
	if current.Reconcile.HeldDeleteCount > 0 ||
		!current.permitsDeleteCount(current.Reconcile.Deleted+int64(len(missingKeys))) {
		current.Reconcile.HeldDeleteCount += int64(len(missingKeys))
		current.AfterID = lastID
		return nil
	}
	request := r.newReconcileRequest()
	request.permitDeletes = func(context.Context) (bool, error) { return true, nil }
	result, err := r.syncKeys(ctx, request, missingKeys, nil)
	if err != nil {
		return err
	}
	current.Reconcile.addCounts(result.Counts)
	current.AfterID = lastID
	return nil
}

func (r *syncRun) finishReconcile() {
	finished := r.Current.Reconcile
	finished.FinishedAt = new(r.db.Now())
	r.Last = &finished
	r.Current = nil
	r.IsLoaded = true
	r.log.Info("reconcile finished",
		zap.Float64("duration_ms", latency.ConvertToMilliseconds(finished.FinishedAt.Sub(finished.StartedAt))),
		zap.Int64("created", finished.Created),
		zap.Int64("updated", finished.Updated),
		zap.Int64("unchanged", finished.Unchanged),
		zap.Int64("deleted", finished.Deleted),
		zap.Int64("rejected", finished.Rejected),
	)
	if finished.HeldDeleteCount > 0 {
		r.log.Error("source deletes are held", zap.Error(NewHeldDeletesError(finished.HeldDeleteCount)))
	}
}

func (r *syncRun) newReconcileRequest() syncRequest {
	if !r.IsLoaded {
		return syncRequest{isBulk: true, isFirstLoad: true}
	}
	return syncRequest{isBulk: true, readExcludedKeys: r.readOutboxOrigins}
}

// readOutboxOrigins returns the keys that wait in the outbox. A reconcile leaves them to it, because only their
// outbox rows say who changed them and whether to notify. It returns errOutboxBacklog if they are too many to read.
func (r *syncRun) readOutboxOrigins(ctx context.Context) (origins, error) {
	rows, err := outbox.ReadRows(ctx, r.db, outbox.QueueProducts, 0, batchSize)
	if err != nil {
		return nil, err
	}
	if len(rows) == batchSize {
		return nil, errOutboxBacklog
	}
	_, keyOrigins, err := r.resolveOutboxRows(ctx, rows)
	return keyOrigins, err
}
