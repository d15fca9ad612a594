package images

import (
	"context"

	"aftersave/internal/images/storage"
	"aftersave/internal/images/thumbnail"
	"aftersave/internal/validation"
	"aftersave/jobs"
)

// maxUnfinishedDecodes is the number of crashes during the decode of one image after which that image fails.
// It is reached one crash before the queue would fail the whole job.
const maxUnfinishedDecodes = jobs.MaxCrashCount - jobs.IsolationCrashCount - 1

var errCrashedWorker = validation.New(validation.CodeImageCrashedWorker, nil)

// decodeCount is the number of decodes of an image that started and did not return.
type decodeCount struct {
	imageID         string
	unfinishedCount int
}

// isIsolated reports whether the job has crashed so often that the queue runs no other job in its process.
// The attempt then processes one image at a time, through decodeWithCrashTracking.
func (a *attempt) isIsolated() bool { return a.job.CrashCount >= jobs.IsolationCrashCount }

// decodeWithCrashTracking increments the image's decodeCount before the decode and resets it afterwards.
// An image that crashes the process, through memory exhaustion or a native codec, produces no error,
// so a later attempt identifies it by a count that was not reset.
func (a *attempt) decodeWithCrashTracking(
	ctx context.Context, imageID string, original storage.Original,
) (thumbnail.Set, error) {
	unfinishedCount, err := readDecodeCount(ctx, a.db, imageID)
	if err != nil {
		return thumbnail.Set{}, err
	}
	if unfinishedCount >= maxUnfinishedDecodes {
		return thumbnail.Set{}, a.rejectCrashingImage(ctx, imageID)
	}
	if err := a.commitDecodeCount(ctx, imageID, unfinishedCount+1); err != nil {
		return thumbnail.Set{}, err
	}
	thumbnails, decodeErr := a.maker.GenerateThumbnails(ctx, original, original.Size)
	if err := a.commitDecodeCount(context.WithoutCancel(ctx), imageID, 0); err != nil {
		return thumbnail.Set{}, err
	}
	return thumbnails, decodeErr
}

// rejectCrashingImage returns errCrashedWorker. It first enqueues the job again, which resets the job's crash
// count, so that enough attempts remain to identify another image of the product that also crashes.
func (a *attempt) rejectCrashingImage(ctx context.Context, imageID string) error {
	err := a.queue.EnqueueAndCommit(ctx, jobs.Request{
		Kind:      a.jobKind,
		Key:       a.job.Key,
		Priority:  a.job.Priority,
		Source:    a.job.Source,
		RequestID: a.job.RequestID,
	})
	if err != nil {
		return err
	}
	a.decodeCountWriter.Stage(a.job, decodeCount{imageID: imageID, unfinishedCount: 0})
	return errCrashedWorker
}

func (a *attempt) commitDecodeCount(ctx context.Context, imageID string, unfinishedCount int) error {
	a.decodeCountWriter.Stage(a.job, decodeCount{imageID: imageID, unfinishedCount: unfinishedCount})
	return a.job.Commit(ctx)
}
