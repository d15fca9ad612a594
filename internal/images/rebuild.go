package images

import (
	"context"
	"slices"

	"aftersave/internal/database"
	"aftersave/jobs"
	"aftersave/product"
)

// enqueueBatchSize limits the number of jobs in one transaction, so that it does not block saves.
const enqueueBatchSize = 500

// EnqueueAllRebuilds enqueues a rebuild of each product that has images, and returns the number of those products.
func (pr *Processor) EnqueueAllRebuilds(ctx context.Context) (productCount int, err error) {
	pages := database.ReadKeyPages(int64(0), func(afterID int64) ([]int64, error) {
		return pr.catalog.ListProductIDsWithImages(ctx, afterID, enqueueBatchSize)
	})
	for productIDs, err := range pages {
		if err != nil {
			return productCount, err
		}
		if err := pr.EnqueueRebuilds(ctx, productIDs); err != nil {
			return productCount, err
		}
		productCount += len(productIDs)
	}
	return productCount, nil
}

// EnqueueRebuilds enqueues low-priority jobs that regenerate the thumbnails of productIDs, including those of
// failed images. The previous thumbnails are served until then, and no subscriber is notified.
func (pr *Processor) EnqueueRebuilds(ctx context.Context, productIDs []int64) error {
	for batch := range slices.Chunk(productIDs, enqueueBatchSize) {
		requests := make([]jobs.Request, len(batch))
		for i, id := range batch {
			requests[i] = jobs.Request{
				Kind: RebuildKind, Key: id, Priority: jobs.PriorityLow, Source: jobs.SourceRebuild,
			}
		}
		if err := pr.queue.EnqueueAndCommit(ctx, requests...); err != nil {
			return err
		}
	}
	return nil
}

// DownloadForRebuild is the first step of a RebuildKind job. It downloads each image URL that has failed,
// or whose original is missing.
func (pr *Processor) DownloadForRebuild(ctx context.Context, job *jobs.Job, p *product.Product) error {
	images := selectImages(p, func(image product.Image) bool { return !hasOriginal(image) })
	return pr.newAttempt(RebuildKind, job, p).downloadImages(ctx, images)
}

// RebuildThumbnails is the second step of a RebuildKind job. After the first attempt, it skips each image that
// already has a complete rendition with the current settings.
func (pr *Processor) RebuildThumbnails(ctx context.Context, job *jobs.Job, p *product.Product) error {
	images := selectImages(p, func(image product.Image) bool {
		if job.Attempt <= 1 || !pr.hasCurrentSettings(image.Rendition) {
			return hasOriginal(image)
		}
		return hasOriginal(image) && pr.verifyRendition(ctx, image.ID, image.Rendition) != nil
	})
	return pr.newAttempt(RebuildKind, job, p).renderImages(ctx, images)
}
