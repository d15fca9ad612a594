package images

import (
	"context"
	"errors"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/images/download"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	// retryPeriod is the duration for which a download is retried, from its first transient failure.
	retryPeriod   = 24 * time.Hour
	maxErrorBytes = 500
)

// imageResult is the state transition of one image in one job attempt.
type imageResult struct {
	image         product.Image
	previous      product.Image
	productID     int64
	jobKind       string
	isReplacement bool
}

func setState(image *product.Image, state product.ImageState, rendition string) {
	image.State = state
	image.Error = ""
	image.Rendition = rendition
	image.RetryAfter = 0
	image.RetryUntil = 0
}

// recordError sets err as the error of image. The image stays pending if err is a transient download failure
// and retryPeriod has not elapsed; otherwise it fails.
func recordError(image *product.Image, err error, now database.Time) {
	if !image.IsRetrying() {
		image.RetryUntil = now.Add(retryPeriod)
	}
	image.Error = database.TruncateUTF8(err.Error(), maxErrorBytes)
	image.Rendition = ""
	image.RetryAfter = 0
	downloadErr, isDownloadError := errors.AsType[*download.Error](err)
	if !isDownloadError || !downloadErr.IsTransient || now >= image.RetryUntil {
		image.State = product.ImageFailed
		image.RetryUntil = 0
		return
	}
	image.State = product.ImagePending
	if downloadErr.RetryAfter > 0 {
		image.RetryAfter = min(now.Add(downloadErr.RetryAfter), image.RetryUntil)
	}
}

// writeResults stores results and enqueues their follow-up jobs.
func (pr *Processor) writeResults(ctx context.Context, tx *database.Tx, results []imageResult) error {
	// A save locks a product before its images. The deletions lock the product, so they must come first.
	for _, result := range results {
		if !result.isReplacement || result.image.State != product.ImageReady {
			continue
		}
		if err := product.DeleteReplacedImages(ctx, tx, result.productID, result.image.ID, pr.db.Now()); err != nil {
			return err
		}
	}
	var requests []jobs.Request
	for _, result := range results {
		if err := product.UpdateImageState(ctx, tx, result.image, result.previous.Rendition); err != nil {
			return err
		}
		if request, isNeeded := result.buildNextJob(pr.db.Now()); isNeeded {
			requests = append(requests, request)
		}
	}
	pr.queue.Enqueue(tx, requests...)
	return nil
}

// buildNextJob returns the job that must commit with the result, if any: the retry of its download,
// or the product's later steps once the retries have ended.
func (r imageResult) buildNextJob(now database.Time) (request jobs.Request, isNeeded bool) {
	request = jobs.Request{Key: r.productID, Priority: jobs.PriorityLow, Source: jobs.SourceSchedule}
	if r.image.IsRetrying() {
		request.Kind = DownloadKind
		request.Delay = max(jobs.ComputeBackoff(1), r.image.RetryAfter.Sub(now))
		// A download job retries by returning an error, because enqueuing itself would reset its backoff.
		return request, r.jobKind != DownloadKind
	}
	request.Kind = product.PostprocessKind
	return request, r.previous.IsRetrying()
}
