package notify

import (
	"context"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/jobs"
)

// These are the names of the job kinds. They are hashed into job ids.
const (
	DeliverKind = "notify.deliver"
	FanOutKind  = "notify.fanout"
	PruneKind   = "notify.prune"
)

// sliceDuration is how long a job that has more work occupies its worker before it is rescheduled.
const sliceDuration = time.Second

// deliveryScheduler enqueues the delivery jobs of recipients.
type deliveryScheduler struct {
	queue     *jobs.Queue
	store     *deliveryStore
	mailDelay time.Duration
}

// buildRequest returns the request for the delivery job of recipientID. A mail job has low priority, so it can
// occupy only some of the pool's slots while it waits for --mail-rate. That wait is intended, so the job's source
// is jobs.SourceSchedule, which raises no latency warning.
func (s *deliveryScheduler) buildRequest(recipientID int64, isWebhook bool, source jobs.Source) jobs.Request {
	request := jobs.Request{Kind: DeliverKind, Key: recipientID, Source: source}
	if !isWebhook {
		request.Priority = jobs.PriorityLow
		request.Source = jobs.SourceSchedule
		request.Delay = s.mailDelay
	}
	return request
}

// enqueueJob enqueues the delivery job of the recipient of target.
func (s *deliveryScheduler) enqueueJob(tx *database.Tx, target subscription.Subscription) {
	s.queue.Enqueue(tx, s.buildRequest(target.GetRecipientID(), target.IsWebhook(), jobs.SourceSchedule))
}

// enqueueIfPending enqueues the job of the recipient of deleted if it has pending deliveries. A job that is retrying
// or has failed then cancels them and finishes, instead of remaining in the queue.
func (s *deliveryScheduler) enqueueIfPending(
	ctx context.Context, tx *database.Tx, deleted subscription.Subscription,
) error {
	hasPending, err := s.store.hasPendingDeliveries(ctx, tx, deleted.GetRecipientID())
	if err != nil || !hasPending {
		return err
	}
	s.enqueueJob(tx, deleted)
	return nil
}
