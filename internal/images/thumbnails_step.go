package images

import (
	"context"
	"errors"

	"aftersave/internal/images/storage"
	"aftersave/internal/images/thumbnail"
	"aftersave/internal/validation"
	"aftersave/jobs"
	"aftersave/product"
)

var errOriginalMissing = validation.New(validation.CodeImageOriginalMissing, nil)

// GenerateThumbnails is the step that makes each unprocessed image ready or failed. It updates p, so that later
// steps have the new URLs.
func (pr *Processor) GenerateThumbnails(ctx context.Context, job *jobs.Job, p *product.Product) error {
	newImages := selectImages(p, isUnprocessed)
	if len(newImages) == 0 {
		return nil
	}
	if err := pr.newAttempt(product.PostprocessKind, job, p).renderImages(ctx, newImages); err != nil {
		return err
	}
	p.DropReplacedImages()
	return nil
}

func (a *attempt) renderImages(ctx context.Context, images []*product.Image) error {
	if err := a.job.AcquireSlot(ctx); err != nil {
		return err
	}
	return a.updateImages(ctx, images, a.renderImage)
}

// renderImage generates and stores the thumbnails of image, and makes it ready.
func (a *attempt) renderImage(ctx context.Context, image *product.Image) error {
	original, err := a.store.OpenOriginal(ctx, image.ID)
	if errors.Is(err, storage.ErrNotFound) {
		return a.handleMissingOriginal(ctx, image)
	}
	if err != nil {
		return err
	}
	defer original.Close()
	thumbnails, err := a.decodeOriginal(ctx, image.ID, original)
	if err != nil {
		return err
	}
	rendition, err := a.store.PutThumbnails(ctx, image.ID, a.maker.ComputeFingerprint(), thumbnails)
	if err != nil {
		return err
	}
	setState(image, product.ImageReady, rendition)
	return nil
}

// handleMissingOriginal fails an upload. For a URL, it makes the job run again from its download step.
func (a *attempt) handleMissingOriginal(ctx context.Context, image *product.Image) error {
	// If this process has the wrong storage, fail the job: another process may run the retry.
	if err := a.store.VerifyStamp(ctx); err != nil {
		return err
	}
	if !canFetchOriginal(*image) {
		return errOriginalMissing
	}
	image.MIME = ""
	a.job.Reschedule(0)
	return nil
}

func (a *attempt) decodeOriginal(
	ctx context.Context, imageID string, original storage.Original,
) (thumbnail.Set, error) {
	if a.isIsolated() {
		return a.decodeWithCrashTracking(ctx, imageID, original)
	}
	return a.maker.GenerateThumbnails(ctx, original, original.Size)
}
