package notify

import (
	"context"
	"maps"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/jobs"
)

// noticeWrite holds the changes to one notice in one commit. The notice is inserted if its ID is 0.
type noticeWrite struct {
	notice
	// subscribers get their deliveries in this commit.
	subscribers []subscription.Subscriber
	// remainingAudiences get their deliveries from the fan-out job.
	remainingAudiences []subscription.Audience
	// source and requestID are passed to the enqueued jobs, which log them.
	source    jobs.Source
	requestID string
}

// noticeWriter stores notices and their deliveries, and enqueues the jobs that process them.
type noticeWriter struct {
	store     *deliveryStore
	scheduler *deliveryScheduler
}

func newNoticeWriter(store *deliveryStore, scheduler *deliveryScheduler) *jobs.Writer[*noticeWrite] {
	writer := &noticeWriter{store: store, scheduler: scheduler}
	return jobs.NewWriter(writer.writeNotices)
}

func (w *noticeWriter) writeNotices(ctx context.Context, tx *database.Tx, writes []*noticeWrite) error {
	noticeIDs, err := w.store.saveNotices(ctx, tx, writes)
	if err != nil {
		return err
	}
	if err := w.store.insertDeliveries(ctx, tx, writes, noticeIDs); err != nil {
		return err
	}
	var fanOutRequests []jobs.Request
	requestsByRecipient := map[int64]jobs.Request{}
	for i, write := range writes {
		for _, subscriber := range write.subscribers {
			request := w.scheduler.buildRequest(subscriber.RecipientID, subscriber.IsWebhook, write.source)
			request.RequestID = write.requestID
			requestsByRecipient[subscriber.RecipientID] = request
		}
		if write.ID == 0 && len(write.remainingAudiences) > 0 {
			fanOutRequests = append(fanOutRequests, jobs.Request{
				Kind:      FanOutKind,
				Key:       noticeIDs[i],
				Priority:  jobs.PriorityLow,
				Source:    write.source,
				RequestID: write.requestID,
			})
		}
	}
	w.scheduler.queue.Enqueue(tx, slices.AppendSeq(fanOutRequests, maps.Values(requestsByRecipient))...)
	return nil
}
