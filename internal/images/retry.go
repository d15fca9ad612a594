package images

import (
	"context"

	"aftersave/internal/database"
	"aftersave/jobs"
	"aftersave/product"
)

// RetryImage enqueues a failed or retrying image at the priority of a save. It does nothing for an image in another
// state, and returns product.ErrImageNotFound unless the product has the image.
func (pr *Processor) RetryImage(ctx context.Context, productID int64, imageID string) error {
	image, err := pr.catalog.ReadImageStatus(ctx, imageID)
	if err != nil {
		return err
	}
	if image.ProductID != productID {
		return product.ErrImageNotFound
	}
	if image.State != product.ImageFailed && !image.IsRetrying {
		return nil
	}
	return pr.enqueueRetries(ctx, []product.ImageStatus{image}, jobs.PriorityHigh, jobs.SourceSave)
}

// RetryAllImages enqueues every failed or retrying image at low priority, and returns the number of those images.
func (pr *Processor) RetryAllImages(ctx context.Context) (imageCount int, err error) {
	pages := database.ReadPages("", getImageID, func(afterID string) ([]product.ImageStatus, error) {
		return pr.catalog.ListRetryableImages(ctx, afterID, enqueueBatchSize)
	})
	for images, err := range pages {
		if err != nil {
			return imageCount, err
		}
		if err := pr.enqueueRetries(ctx, images, jobs.PriorityLow, jobs.SourceRebuild); err != nil {
			return imageCount, err
		}
		imageCount += len(images)
	}
	return imageCount, nil
}

// enqueueRetries makes images pending and enqueues their products' jobs. It records no event, so those jobs
// find no change to notify subscribers of.
func (pr *Processor) enqueueRetries(
	ctx context.Context, images []product.ImageStatus, priority jobs.Priority, source jobs.Source,
) error {
	imageIDs := make([]string, len(images))
	requests := make([]jobs.Request, len(images))
	for i, image := range images {
		imageIDs[i] = image.ID
		requests[i] = jobs.Request{
			Kind: product.PostprocessKind, Key: image.ProductID, Priority: priority, Source: source,
		}
	}
	return pr.db.Write(ctx, func(tx *database.Tx) error {
		if err := product.ResetFailedImages(ctx, tx, imageIDs); err != nil {
			return err
		}
		pr.queue.Enqueue(tx, requests...)
		return nil
	})
}
