// Package consistency finds and repairs drift between products and the data derived from them:
// thumbnails, search entries and category counts.
package consistency

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"aftersave/internal/images"
	"aftersave/internal/images/storage"
	"aftersave/internal/search/engine"
	"aftersave/internal/validation"
	"aftersave/jobs"
	"aftersave/product"
)

// sliceDuration is the time after which Run returns a cursor. A check of any size is a series of such
// calls, so it needs neither a long request nor state on the server.
const sliceDuration = time.Second

// A check consists of numbered partitions: the category counts, then each shard of the image storage,
// then each id range of the search index. The cursor is the number of the next partition.
const (
	countsPartition      = 0
	firstImagePartition  = 1
	firstSearchPartition = firstImagePartition + int64(len(storage.Shards))
)

// Catalog is the subset of *product.Catalog that a Checker uses.
type Catalog interface {
	LoadProducts(ctx context.Context, ids []int64) ([]product.Product, error)
	ReadMaxID(ctx context.Context) (int64, error)
	FindIncorrectCounts(ctx context.Context) ([]product.Category, error)
}

// Queue is the subset of *jobs.Queue that a Checker uses.
type Queue interface {
	ReadStats(ctx context.Context) (jobs.Stats, error)
	FindPendingKeys(ctx context.Context, kindName string, keys []int64) (map[int64]bool, error)
	EnqueueAndCommit(ctx context.Context, requests ...jobs.Request) error
}

// ImageAuditor is the subset of *images.Processor that a Checker uses.
type ImageAuditor interface {
	AuditShard(ctx context.Context, shard byte) (images.AuditResult, error)
	EnqueueRebuilds(ctx context.Context, productIDs []int64) error
}

// SearchIndex is the subset of *search.Index that a Checker uses.
type SearchIndex interface {
	ReadLastIndexedID(ctx context.Context) (int64, error)
	VerifyRange(ctx context.Context, afterID, throughID int64) ([]int64, error)
	RepairEntries(ctx context.Context, ids []int64) error
}

// Checker compares products with the data derived from them.
type Checker struct {
	catalog           Catalog
	queue             Queue
	images            ImageAuditor
	index             SearchIndex
	searchRebuildKind string
	// engine is nil unless WithEngine has set it.
	engine *engine.Engine
}

// NewChecker returns a Checker. The searchRebuildKind parameter names the kind of job that rebuilds one id
// range of index; the Checker skips a range while such a job is pending.
func NewChecker(
	catalog Catalog, queue Queue, auditor ImageAuditor, index SearchIndex, searchRebuildKind string,
) Checker {
	return Checker{catalog: catalog, queue: queue, images: auditor, index: index, searchRebuildKind: searchRebuildKind}
}

// RunCheck checks partitions from request.Cursor until none remains or sliceDuration has elapsed.
func (c Checker) RunCheck(ctx context.Context, request Request) (Report, error) {
	report := newReport()
	startPartition, err := strconv.ParseInt(cmp.Or(request.Cursor, "0"), 10, 64)
	if err != nil || startPartition < 0 {
		return report, validation.Errors{validation.NewFieldError("cursor", validation.CodeInvalidCheckCursor, nil)}
	}
	rangeCount, err := c.countSearchRanges(ctx)
	if err != nil {
		return report, err
	}
	partitionCount := firstSearchPartition + rangeCount
	deadline := time.Now().Add(sliceDuration)
	for partition := startPartition; partition < partitionCount; partition++ {
		if time.Now().After(deadline) {
			report.Progress = float64(partition) / float64(partitionCount)
			report.NextCursor = new(strconv.FormatInt(partition, 10))
			return report, nil
		}
		if err := c.checkPartition(ctx, partition, request.Fix, &report); err != nil {
			return report, err
		}
	}
	return report, nil
}

func (c Checker) checkPartition(ctx context.Context, partition int64, shouldFix bool, report *Report) error {
	switch {
	case partition == countsPartition:
		return c.checkCounts(ctx, shouldFix, report)
	case partition < firstSearchPartition:
		return c.checkImages(ctx, storage.Shards[partition-firstImagePartition], shouldFix, report)
	default:
		return c.checkSearchRange(ctx, partition-firstSearchPartition, shouldFix, report)
	}
}
