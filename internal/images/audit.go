package images

import (
	"context"
	"errors"
	"slices"

	"aftersave/internal/images/storage"
	"aftersave/product"
)

// DriftType is a type of inconsistency between an image's row and its files. Its value is the predicate of a
// sentence about the image.
type DriftType string

// An image in state failed has none of these types, because its row already reports that it has no thumbnails.
const (
	DriftMissingJob         DriftType = "is pending, but no job is queued for it"
	DriftMissingThumbnails  DriftType = "has lost its thumbnails"
	DriftMissingOriginal    DriftType = "has lost its original"
	DriftOutdatedThumbnails DriftType = "has thumbnails of other sizes or quality than those now set"
)

const confirmationBatchSize = 500

// Drift is the inconsistency of one image.
type Drift struct {
	ProductID int64
	ImageID   string
	Type      DriftType
}

// AuditResult is the result of AuditShard. ImageCount includes FailedCount and RetryingCount.
type AuditResult struct {
	ImageCount    int
	FailedCount   int
	RetryingCount int
	Drift         []Drift
}

// driftCandidate is an inconsistency that a concurrent job may explain.
type driftCandidate struct {
	image     product.ImageStatus
	driftType DriftType
}

// AuditShard compares the image rows of shard, one of storage.Shards, with the stored files.
// It does not report an image that a pending or running job will process.
func (pr *Processor) AuditShard(ctx context.Context, shard byte) (AuditResult, error) {
	var result AuditResult
	var candidates []driftCandidate
	flushCandidates := func() error {
		confirmed, err := pr.confirmDrift(ctx, candidates)
		result.Drift = append(result.Drift, confirmed...)
		candidates = candidates[:0]
		return err
	}
	_, err := pr.scanShard(ctx, shard, func(image product.ImageStatus, files []storage.File) error {
		result.ImageCount++
		if image.State == product.ImageFailed {
			result.FailedCount++
			return nil
		}
		if image.IsRetrying {
			result.RetryingCount++
		}
		if driftType := pr.detectDrift(image, files); driftType != "" {
			candidates = append(candidates, driftCandidate{image: image, driftType: driftType})
		}
		if len(candidates) < confirmationBatchSize {
			return nil
		}
		return flushCandidates()
	})
	if err != nil {
		return result, err
	}
	err = flushCandidates()
	return result, err
}

// detectDrift returns "" if image is consistent with files.
func (pr *Processor) detectDrift(image product.ImageStatus, files []storage.File) DriftType {
	hasCompleteFile := func(rendition string) bool {
		return slices.ContainsFunc(files, func(file storage.File) bool {
			return file.Rendition == rendition && file.IsComplete
		})
	}
	switch {
	case image.State == product.ImagePending:
		return DriftMissingJob
	case !hasCompleteFile(image.Rendition):
		return DriftMissingThumbnails
	case !hasCompleteFile(""):
		return DriftMissingOriginal
	case !pr.hasCurrentSettings(image.Rendition):
		return DriftOutdatedThumbnails
	}
	return ""
}

// confirmDrift returns the candidates that have no pending job, whose row is unchanged, and whose file is still
// missing. It checks in that order, so that a job that completes concurrently is detected either in the queue
// or by its writes.
func (pr *Processor) confirmDrift(ctx context.Context, candidates []driftCandidate) ([]Drift, error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	productIDs := make([]int64, len(candidates))
	imageIDs := make([]string, len(candidates))
	for i, candidate := range candidates {
		productIDs[i] = candidate.image.ProductID
		imageIDs[i] = candidate.image.ID
	}
	hasDownloadJob, err := pr.queue.FindPendingKeys(ctx, DownloadKind, productIDs)
	if err != nil {
		return nil, err
	}
	hasPostprocessJob, err := pr.queue.FindPendingKeys(ctx, product.PostprocessKind, productIDs)
	if err != nil {
		return nil, err
	}
	hasRebuildJob, err := pr.queue.FindPendingKeys(ctx, RebuildKind, productIDs)
	if err != nil {
		return nil, err
	}
	currentImages, err := pr.catalog.ReadImageStatuses(ctx, imageIDs)
	if err != nil {
		return nil, err
	}
	var confirmed []Drift
	for _, candidate := range candidates {
		image := candidate.image
		// A post-processing job handles only the pending images that are not retrying.
		hasJob := hasPostprocessJob[image.ProductID] && candidate.driftType == DriftMissingJob
		if image.IsRetrying {
			hasJob = hasDownloadJob[image.ProductID]
		}
		if hasJob || hasRebuildJob[image.ProductID] || !slices.Contains(currentImages, image) {
			continue
		}
		isConfirmed, err := pr.recheckFile(ctx, candidate)
		if err != nil {
			return nil, err
		}
		if isConfirmed {
			drift := Drift{ProductID: image.ProductID, ImageID: image.ID, Type: candidate.driftType}
			confirmed = append(confirmed, drift)
		}
	}
	return confirmed, nil
}

// recheckFile opens the file that the listing lacked, because it may have been created after the listing.
// It confirms a candidate that is not about a missing file without any check.
func (pr *Processor) recheckFile(ctx context.Context, candidate driftCandidate) (isConfirmed bool, err error) {
	switch candidate.driftType {
	case DriftMissingThumbnails:
		err = pr.verifyRendition(ctx, candidate.image.ID, candidate.image.Rendition)
	case DriftMissingOriginal:
		var original storage.Original
		original, err = pr.store.OpenOriginal(ctx, candidate.image.ID)
		if err == nil {
			return original.Size == 0, original.Close()
		}
	default:
		return true, nil
	}
	if errors.Is(err, storage.ErrNotFound) {
		return true, nil
	}
	return false, err
}
