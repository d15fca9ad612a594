package source

import (
	"context"
	"errors"
	"slices"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"aftersave/internal/database"
	"aftersave/internal/images/imagedir"
	"aftersave/internal/source/shopview"
	"aftersave/product"
)

const (
	// batchSize is the number of keys that one transaction saves. MariaDB converts an IN list of 1,000 values
	// to a join.
	batchSize = 999
	// concurrentBatchCount lets this process prepare one batch while the database writes another.
	concurrentBatchCount = 2
	// pageSize is the number of outbox rows, or of the view's keys, that are read at once.
	pageSize = 4 * batchSize
)

// syncRequest says how to save a number of keys.
type syncRequest struct {
	origins origins
	// isRange is true if the keys are a result of ListKeys.
	isRange bool
	// isBulk gives the jobs of the saved products the priority of an import.
	isBulk      bool
	isFirstLoad bool
	// permitDeletes is asked before products that the view lacks are deleted. If it is nil, they are kept.
	permitDeletes func(context.Context) (bool, error)
	// readExcludedKeys, unless nil, is called after the view is read. The keys that it returns are not saved.
	readExcludedKeys func(context.Context) (origins, error)
}

// syncResult holds the outcomes of a number of keys.
type syncResult struct {
	Counts
	// matchedCount counts the requested keys that have both a row and, afterwards, a product.
	matchedCount int64
}

func (s *syncResult) addResult(other syncResult) {
	s.addCounts(other.Counts)
	s.matchedCount += other.matchedCount
}

// syncKeys makes the product of each of keys, which must be distinct, equal to its row in the view. Unless it is nil,
// finish runs in the last transaction.
func (r *syncRun) syncKeys(
	ctx context.Context, request syncRequest, keys []string, finish func(*database.Tx) error,
) (syncResult, error) {
	if len(keys) <= batchSize {
		return r.syncBatch(ctx, request, keys, finish)
	}
	batches := slices.Collect(slices.Chunk(keys, batchSize))
	results := make([]syncResult, len(batches))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentBatchCount)
	for i, batch := range batches {
		group.Go(func() (err error) {
			results[i], err = r.syncBatch(groupCtx, request, batch, nil)
			return err
		})
	}
	err := group.Wait()
	if err == nil && finish != nil {
		err = r.commitFenced(ctx, finish)
	}
	var total syncResult
	for _, result := range results {
		total.addResult(result)
	}
	return total, err
}

func (r *syncRun) syncBatch(
	ctx context.Context, request syncRequest, keys []string, finish func(*database.Tx) error,
) (syncResult, error) {
	selection := shopview.Selection{Column: r.layout.getKeyColumn(), Values: keys, IsRange: request.isRange}
	rows, err := r.view.ReadRows(ctx, r.layout.columns, selection)
	if isSplittable(err) && len(keys) > 1 {
		return r.syncHalves(ctx, request, keys, finish)
	}
	records, err := buildRecords(keys, rows, err)
	if err != nil {
		return syncResult{}, err
	}
	plan, err := r.planWrites(ctx, request, records)
	if err != nil {
		return syncResult{}, err
	}
	return r.commitPlan(ctx, plan, finish)
}

// isSplittable reports whether a read that failed with err can succeed for a part of its keys.
func isSplittable(err error) bool {
	return errors.Is(err, shopview.ErrResultTooLarge) || shopview.IsRowError(err)
}

func (r *syncRun) syncHalves(
	ctx context.Context, request syncRequest, keys []string, finish func(*database.Tx) error,
) (syncResult, error) {
	middle := len(keys) / 2
	total, err := r.syncBatch(ctx, request, keys[:middle], nil)
	if err != nil {
		return total, err
	}
	second, err := r.syncBatch(ctx, request, keys[middle:], finish)
	total.addResult(second)
	return total, err
}

// writePlan holds what one transaction writes.
type writePlan struct {
	saves []plannedSave
	// rejections lists the records that were rejected before their save.
	rejections []*record
	// clearedKeys lists the keys that need no save, and are no longer rejected.
	clearedKeys      []string
	storedRejections map[string]rejection
	result           syncResult
}

type plannedSave struct {
	record *record
	change product.Change
	digest int64
}

// planWrites compares records with the stored digests, and writes nothing.
func (r *syncRun) planWrites(ctx context.Context, request syncRequest, records []record) (*writePlan, error) {
	keys := make([]string, len(records))
	for i := range records {
		keys[i] = records[i].key
	}
	storedRejections, err := r.readStoredRejections(ctx, keys)
	if err != nil {
		return nil, err
	}
	validKeys := slices.DeleteFunc(keys, func(key string) bool { return !utf8.ValidString(key) })
	digests, err := readDigests(ctx, r.db, validKeys)
	if err != nil {
		return nil, err
	}
	images := r.imageDirectory.Open()
	defer images.Close()

	plan := &writePlan{storedRejections: storedRejections}
	for i := range records {
		current := &records[i]
		current.origin, _ = request.origins.findOrigin(current.key)
		current.storedDigest, current.hasProduct = digests[current.key]
		if current.isRequested && current.hasProduct && !current.isMissing() {
			plan.result.matchedCount++
		}
		r.planRecord(plan, request, current, images)
	}
	return plan, r.removeForbiddenSaves(ctx, plan, request)
}

func (r *syncRun) readStoredRejections(ctx context.Context, keys []string) (map[string]rejection, error) {
	if !r.mayHaveRejections() {
		return nil, nil
	}
	rows, err := readRejections(ctx, r.db, keys)
	rejectionsByKey := make(map[string]rejection, len(rows))
	for _, row := range rows {
		rejectionsByKey[row.Key] = row
	}
	return rejectionsByKey, err
}

func (r *syncRun) planRecord(plan *writePlan, request syncRequest, current *record, images *imagedir.Reader) {
	if current.isMissing() {
		plan.clearRejection(current.key)
		if current.hasProduct {
			change := r.describeChange(product.Change{Op: product.Delete}, request, current)
			plan.saves = append(plan.saves, plannedSave{record: current, change: change})
		}
		return
	}
	uploads, imagesErr := r.layout.resolveImages(current.row, images)
	digest := r.layout.computeDigest(current.row, uploads)
	if current.err == nil && imagesErr == nil && digest == current.storedDigest {
		plan.result.Unchanged++
		plan.clearRejection(current.key)
		return
	}
	change, err := r.layout.buildChange(current, uploads, imagesErr)
	if err != nil {
		current.err = err
		plan.rejections = append(plan.rejections, current)
		return
	}
	change = r.describeChange(change, request, current)
	plan.saves = append(plan.saves, plannedSave{record: current, change: change, digest: digest})
}

// describeChange adds to change its target, and what is known of its origin.
func (r *syncRun) describeChange(change product.Change, request syncRequest, current *record) product.Change {
	// Until the first load has ended, an old product that an outbox row names is indistinguishable from a new one.
	isFirstLoad := request.isFirstLoad || !r.IsLoaded && !current.hasProduct
	change.Target.ExternalID = current.key
	change.Source = product.SourceView
	change.Actor = current.origin.actor
	change.RequestID = current.origin.requestID
	change.RequestedAt = current.origin.insertedAt
	change.Silent = current.origin.isSilent || isFirstLoad
	change.SkipSteps = isFirstLoad
	change.Bulk = request.isBulk
	return change
}

func (p *writePlan) clearRejection(key string) {
	if _, isRejected := p.storedRejections[truncateKey(key)]; isRejected {
		p.clearedKeys = append(p.clearedKeys, key)
	}
}

func (r *syncRun) removeForbiddenSaves(ctx context.Context, plan *writePlan, request syncRequest) error {
	if request.readExcludedKeys != nil && len(plan.saves) > 0 {
		excluded, err := request.readExcludedKeys(ctx)
		if err != nil {
			return err
		}
		plan.saves = slices.DeleteFunc(plan.saves, func(save plannedSave) bool {
			_, isExcluded := excluded.findOrigin(save.record.key)
			return isExcluded
		})
	}
	isDelete := func(save plannedSave) bool { return save.change.Op == product.Delete }
	if !slices.ContainsFunc(plan.saves, isDelete) {
		return nil
	}
	if request.permitDeletes != nil {
		isPermitted, err := request.permitDeletes(ctx)
		if err != nil || isPermitted {
			return err
		}
	}
	plan.saves = slices.DeleteFunc(plan.saves, isDelete)
	return nil
}
