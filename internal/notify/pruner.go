package notify

import (
	"context"
	"math"
	"time"

	"go.uber.org/zap"

	"aftersave/jobs"
)

// pruneChunkSize is the maximum number of notices, and of deliveries, that one commit deletes.
const pruneChunkSize = 1000

// Pruner deletes the notices and deliveries that are older than --delivery-history.
type Pruner struct {
	store     *deliveryStore
	retention time.Duration
	deletions *jobs.Writer[deliveryKey]
	log       *zap.Logger
}

func newPruner(store *deliveryStore, retention time.Duration, log *zap.Logger) *Pruner {
	return &Pruner{store: store, retention: retention, deletions: jobs.NewWriter(store.deleteUpToKeys), log: log}
}

// Run stages the deletion of one chunk, and reschedules job unless nothing has expired.
func (p *Pruner) Run(ctx context.Context, job *jobs.Job) error {
	lastNoticeID, err := p.findLastExpiredNoticeID(ctx)
	if err != nil || lastNoticeID == 0 {
		return err
	}
	deliveries, err := p.store.readOldestDeliveries(ctx, lastNoticeID, pruneChunkSize)
	if err != nil {
		return err
	}
	lastKey := deliveryKey{NoticeID: lastNoticeID + 1, RecipientID: math.MinInt64}
	if len(deliveries) == pruneChunkSize {
		lastKey = deliveries[pruneChunkSize-1].deliveryKey
	}
	pendingCount := 0
	for _, delivery := range deliveries {
		if delivery.State == StatePending {
			pendingCount++
		}
	}
	if pendingCount > 0 {
		const message = "deliveries that were never sent have outlived --delivery-history"
		p.log.Warn(message, zap.Int("deliveries", pendingCount))
	}
	p.deletions.Stage(job, lastKey)
	job.Reschedule(0)
	return nil
}

// findLastExpiredNoticeID returns the id before the first unexpired notice of the oldest chunk, or 0 if there is none.
// Ids are only approximately in order of time, so an expired notice after that id remains until a later run.
func (p *Pruner) findLastExpiredNoticeID(ctx context.Context) (int64, error) {
	cutoff := p.store.db.Now().Add(-p.retention)
	notices, err := p.store.readOldestNotices(ctx, pruneChunkSize)
	if err != nil {
		return 0, err
	}
	var lastID int64
	for _, n := range notices {
		if n.CreatedAt >= cutoff {
			break
		}
		lastID = n.ID
	}
	return lastID, nil
}
