package source

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/product"
)

// commitPlan saves the products of plan, and stores their digests and rejections in the same transaction.
// If there is nothing to write, it opens no transaction.
func (r *syncRun) commitPlan(
	ctx context.Context, plan *writePlan, finish func(*database.Tx) error,
) (syncResult, error) {
	plan.result.Rejected = int64(len(plan.rejections))
	hasWrites := len(plan.saves)+len(plan.clearedKeys)+len(r.listNewRejections(plan, plan.rejections)) > 0
	if !hasWrites && finish == nil {
		return plan.result, nil
	}
	changes := make([]product.Change, len(plan.saves))
	for i, save := range plan.saves {
		changes[i] = save.change
	}
	results, err := r.catalog.SaveAll(ctx, changes, func(tx *database.Tx, results []product.Result) error {
		if err := r.writeResults(ctx, tx, plan, results); err != nil {
			return err
		}
		if finish != nil {
			if err := finish(tx); err != nil {
				return err
			}
		}
		return checkFence(ctx, tx, r.fence)
	})
	if err != nil {
		return syncResult{}, err
	}
	for i, result := range results {
		plan.result.countOutcome(plan.saves[i].record, result.Outcome)
		r.logSave(plan.saves[i].record, result)
	}
	return plan.result, nil
}

// writeResults must not modify plan, because the transaction can run again.
func (r *syncRun) writeResults(ctx context.Context, tx *database.Tx, plan *writePlan, results []product.Result) error {
	var digests []productDigest
	var deletedProductIDs []int64
	rejected := slices.Clone(plan.rejections)
	clearedKeys := slices.Clone(plan.clearedKeys)
	for i, result := range results {
		save := plan.saves[i]
		switch {
		case save.change.Op == product.Delete:
			deletedProductIDs = append(deletedProductIDs, result.Product.ID)
		case result.Err != nil:
			failed := *save.record
			failed.err = result.Err
			rejected = append(rejected, &failed)
		default:
			saved := productDigest{productID: result.Product.ID, version: result.Product.Version, digest: save.digest}
			digests = append(digests, saved)
			if _, wasRejected := plan.storedRejections[save.record.key]; wasRejected {
				clearedKeys = append(clearedKeys, save.record.key)
			}
		}
	}
	if err := writeDigests(ctx, tx, digests, deletedProductIDs); err != nil {
		return err
	}
	newlyRejected := r.listNewRejections(plan, rejected)
	rejections := make([]rejection, len(newlyRejected))
	for i, current := range newlyRejected {
		rejections[i] = r.buildRejection(current)
	}
	tx.AfterCommit(func() { r.reportRejections(newlyRejected) })
	return writeRejections(ctx, tx, rejections, clearedKeys)
}

// listNewRejections returns those of rejected that are not stored yet with the same errors. A record that an outbox
// row names is always included, so that the log has a line for each of the shop's failed saves.
func (r *syncRun) listNewRejections(plan *writePlan, rejected []*record) []*record {
	return slices.DeleteFunc(slices.Clone(rejected), func(current *record) bool {
		stored := plan.storedRejections[truncateKey(current.key)]
		return current.origin.insertedAt == 0 && stored.Errors == encodeRowErrors(current.err)
	})
}

func (r *syncRun) buildRejection(current *record) rejection {
	built := rejection{Key: current.key, Errors: encodeRowErrors(current.err), RejectedAt: r.db.Now()}
	if current.row != nil && r.layout.groupIndex >= 0 {
		built.GroupKey = current.row[r.layout.groupIndex]
	}
	return built
}

func (r *syncRun) reportRejections(rejected []*record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, current := range rejected {
		r.hasRejections = true
		r.log.Warn("source row rejected", append(current.listLogFields(), zap.Error(current.err))...)
	}
}

// logSave logs who changed a product, if the outbox says so. The lines of the product's job have only its request_id.
func (r *syncRun) logSave(current *record, result product.Result) {
	isModified := result.Outcome != product.Unchanged && result.Outcome != product.Rejected
	if !isModified || current.origin.actor == "" && current.origin.requestID == "" {
		return
	}
	r.log.Info("source row saved", append(current.listLogFields(),
		zap.Int64("product_id", result.Product.ID),
		zap.Int64("version", result.Product.Version),
		zap.Bool("deleted", result.Outcome == product.Deleted),
	)...)
}

func (r *record) listLogFields() []zap.Field {
	return []zap.Field{
		zap.String("external_id", database.TruncateUTF8(r.key, maxStoredKeyBytes)),
		zap.String("actor", r.origin.actor),
		zap.String("request_id", r.origin.requestID),
	}
}

func (s *syncResult) countOutcome(current *record, outcome product.Outcome) {
	switch outcome {
	case product.Created:
		s.Created++
	case product.Updated:
		s.Updated++
	case product.Deleted:
		s.Deleted++
	case product.Rejected:
		s.Rejected++
	default:
		s.Unchanged++
	}
	if current.isRequested && !current.hasProduct && outcome != product.Rejected {
		s.matchedCount++
	}
}
