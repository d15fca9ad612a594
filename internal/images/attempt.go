package images

import (
	"cmp"
	"context"
	"errors"
	"time"

	"aftersave/internal/images/download"
	"aftersave/internal/images/storage"
	"aftersave/internal/images/thumbnail"
	"aftersave/jobs"
	"aftersave/product"
)

// incrementalCommitDelay is the duration after which an attempt commits each image separately,
// so that a retry after a timeout has fewer images to process.
const incrementalCommitDelay = time.Second

// attempt is the state of one step that processes images of one product.
type attempt struct {
	*Processor
	jobKind   string
	job       *jobs.Job
	product   *product.Product
	startedAt time.Time
}

// imageUpdate changes image after work on its files.
type imageUpdate func(ctx context.Context, image *product.Image) error

func (pr *Processor) newAttempt(jobKind string, job *jobs.Job, p *product.Product) *attempt {
	return &attempt{Processor: pr, jobKind: jobKind, job: job, product: p, startedAt: time.Now()}
}

// updateImages calls update for images, which point into the product, on as many slots as are free.
// It stages their results.
func (a *attempt) updateImages(ctx context.Context, images []*product.Image, update imageUpdate) error {
	isReplacement := make([]bool, len(images))
	for index, image := range images {
		isReplacement[index] = a.product.ReplacesImage(image.ID)
	}
	err := a.job.RunInParallel(len(images), func(index int) error {
		return a.updateImage(ctx, images[index], isReplacement[index], update)
	})
	if err == nil {
		return nil
	}
	// The commit keeps the retry from repeating the completed images.
	return cmp.Or(err, a.job.Commit(ctx))
}

// updateImage makes a failure of the image's URL or content its state. It returns only a failure of the storage,
// the database or ctx.
func (a *attempt) updateImage(ctx context.Context, image *product.Image, isReplacement bool, update imageUpdate) error {
	previous := *image
	if updateErr := update(ctx, image); updateErr != nil {
		if !isImageError(updateErr) {
			return updateErr
		}
		// If the previous thumbnails are intact, keep serving them instead of the placeholder.
		err := a.verifyRendition(ctx, image.ID, previous.Rendition)
		if !errors.Is(err, storage.ErrNotFound) {
			return err
		}
		recordError(image, updateErr, a.db.Now())
	}
	a.resultWriter.Stage(a.job, imageResult{
		image:         *image,
		previous:      previous,
		productID:     a.job.Key,
		jobKind:       a.jobKind,
		isReplacement: isReplacement,
	})
	if time.Since(a.startedAt) > incrementalCommitDelay || a.isIsolated() {
		return a.job.Commit(ctx)
	}
	return nil
}

// isImageError reports whether err is specific to one image, and therefore must not fail the job.
func isImageError(err error) bool {
	_, isDownloadError := errors.AsType[*download.Error](err)
	_, isDecodeError := errors.AsType[*thumbnail.PermanentError](err)
	return isDownloadError || isDecodeError || errors.Is(err, errOriginalMissing) || errors.Is(err, errCrashedWorker)
}

// selectImages returns pointers to the elements of p.Images that match predicate.
func selectImages(p *product.Product, predicate func(product.Image) bool) []*product.Image {
	var selected []*product.Image
	for i := range p.Images {
		if predicate(p.Images[i]) {
			selected = append(selected, &p.Images[i])
		}
	}
	return selected
}

// isUnprocessed reports whether the product's post-processing job is responsible for image.
func isUnprocessed(image product.Image) bool {
	return image.State == product.ImagePending && !image.IsRetrying()
}

// hasOriginal reports whether image is an upload, or its last download succeeded.
func hasOriginal(image product.Image) bool {
	return !canFetchOriginal(image) || image.MIME != "" && image.Error == ""
}
