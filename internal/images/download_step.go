package images

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"aftersave/jobs"
	"aftersave/product"
)

// DownloadImages is the first step after a save. It stores the original of each new image URL. After a transient
// failure, it leaves that image to a DownloadKind job, so that the later steps do not wait for it.
func (pr *Processor) DownloadImages(ctx context.Context, job *jobs.Job, p *product.Product) error {
	newImages := selectImages(p, func(image product.Image) bool { return isUnprocessed(image) && !hasOriginal(image) })
	return pr.newAttempt(product.PostprocessKind, job, p).downloadImages(ctx, newImages)
}

// RetryDownloads is the step of a DownloadKind job. It fails while an image of p is still retrying,
// so that the queue's backoff schedules the next attempt.
func (pr *Processor) RetryDownloads(ctx context.Context, job *jobs.Job, p *product.Product) error {
	dueImages := selectImages(p, func(image product.Image) bool {
		return image.IsRetrying() && image.RetryAfter <= pr.db.Now()
	})
	err := pr.newAttempt(DownloadKind, job, p).downloadImages(ctx, dueImages)
	if err != nil && !errors.Is(err, jobs.ErrSkipped) {
		return err
	}
	retryingImages := selectImages(p, product.Image.IsRetrying)
	if len(retryingImages) == 0 {
		return nil
	}
	if err := job.Commit(ctx); err != nil {
		return err
	}
	earliest := slices.MinFunc(retryingImages, func(a, b *product.Image) int {
		return cmp.Compare(a.RetryAfter, b.RetryAfter)
	})
	return jobs.RetryAfter(earliest.RetryAfter.Sub(pr.db.Now()), errors.New(earliest.Error))
}

// downloadImages returns jobs.ErrSkipped if images is empty.
func (a *attempt) downloadImages(ctx context.Context, images []*product.Image) error {
	if len(images) == 0 {
		return jobs.ErrSkipped
	}
	imagesByHost := map[string][]*product.Image{}
	for _, image := range images {
		host := getImageHost(image)
		imagesByHost[host] = append(imagesByHost[host], image)
	}
	return a.job.RunForEachHost(ctx, slices.Collect(maps.Keys(imagesByHost)), func(host string) error {
		return a.updateImages(ctx, imagesByHost[host], a.downloadOriginal)
	})
}

// downloadOriginal stores the original of image. A ready image stays ready, and any other becomes unprocessed.
func (a *attempt) downloadOriginal(ctx context.Context, image *product.Image) error {
	upload, err := a.fetchOriginal(ctx, image)
	if err != nil {
		return err
	}
	image.MIME = upload.MIME
	if image.State != product.ImageReady {
		setState(image, product.ImagePending, "")
	}
	return nil
}
