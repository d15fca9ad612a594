package notify

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/jobs"
)

// fanOutChunkSize is the number of subscribers in one commit. It is small enough not to delay concurrent saves.
const fanOutChunkSize = 500

// FanOut stores the deliveries of the audiences that are too large for Step.
type FanOut struct {
	store         *deliveryStore
	subscriptions *subscription.Store
	notices       *jobs.Writer[*noticeWrite]
}

// Run processes the remaining audiences of the notice with id job.Key. Each chunk commits together with
// the position in the audience, so a crash neither skips nor repeats a recipient.
func (f *FanOut) Run(ctx context.Context, job *jobs.Job) error {
	stored, audiences, err := f.store.readRemainingAudiences(ctx, job.Key)
	if errors.Is(err, sql.ErrNoRows) {
		return nil // The notice was pruned.
	}
	if err != nil || len(audiences) == 0 {
		return err
	}
	hasStagedChunk := false
	return job.RunInSlices(sliceDuration, func() (done bool, err error) {
		// The last chunk of an attempt is not committed here, so that it shares the commit of the job's result.
		if hasStagedChunk {
			if err := job.Commit(ctx); err != nil {
				return false, err
			}
		}
		subscribers, err := f.subscriptions.ReadSubscribers(ctx, audiences[0], fanOutChunkSize)
		if err != nil {
			return false, err
		}
		if len(subscribers) < fanOutChunkSize {
			audiences = audiences[1:]
		} else {
			audiences[0].AfterRecipientID = subscribers[len(subscribers)-1].RecipientID
		}
		f.notices.Stage(job, &noticeWrite{
			notice:             stored,
			subscribers:        stored.filterSubscribers(subscribers),
			remainingAudiences: slices.Clone(audiences),
			source:             job.Source,
			requestID:          job.RequestID,
		})
		hasStagedChunk = true
		return len(audiences) == 0, nil
	})
}

// CancelNotices clears the remaining audiences of noticeIDs, so that the notices no longer count as pending.
// It is the OnCancel callback of FanOutKind.
func (f *FanOut) CancelNotices(ctx context.Context, tx *database.Tx, noticeIDs []int64) error {
	return f.store.clearRemainingAudiences(ctx, tx, noticeIDs)
}
