package notify

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/notify/webhook"
	"aftersave/internal/outbound"
	"aftersave/jobs"
)

const (
	// minRetryDelay follows every failure. Each new event makes the job due, which would otherwise send
	// requests to a failing endpoint at the rate of saves.
	minRetryDelay = 500 * time.Millisecond
	// maxInOrderAttempts is the number of attempts after which a rejected delivery is deferred to the end of
	// the recipient's queue, so that it does not block the later deliveries.
	maxInOrderAttempts = 5
	// maxRetryAge is the age at which a delivery that is rejected or blocked fails permanently.
	maxRetryAge = 72 * time.Hour
)

// WebhookWorker sends the pending deliveries of a webhook endpoint sequentially, in order.
type WebhookWorker struct {
	db     *database.DB
	store  *deliveryStore
	reader *deliveryReader
	filter *deliveryFilter
	sender *webhook.Sender
	// largeBodyBytes limits the memory of the large bodies that are being sent.
	largeBodyBytes *semaphore.Weighted
}

// sendDeliveries sends up to one page of the deliveries of recipient, and stops at the first failure.
func (w *WebhookWorker) sendDeliveries(
	ctx context.Context, job *jobs.Job, recipient subscription.Recipient, result *outcome,
) error {
	delay := recipient.NotBefore.Sub(w.db.Now())
	if delay > 0 {
		job.Reschedule(delay)
		return nil
	}
	page, err := w.reader.readPage(ctx, pageRequest{recipientID: recipient.ID, isWebhook: true, limit: pageSize})
	if err != nil || len(page) == 0 {
		return err
	}
	secrets, err := recipient.ListSigningSecrets(w.db.Now())
	if err != nil {
		return err
	}
	batch := &webhookBatch{
		job:       job,
		result:    result,
		url:       recipient.Address,
		secrets:   secrets,
		remaining: page,
		bodies:    bodyReader{store: w.store, largeBodyBytes: w.largeBodyBytes},
	}
	return job.RunInSlices(sliceDuration, func() (done bool, err error) {
		canContinue, err := w.sendNextDelivery(ctx, batch)
		if err != nil || !canContinue {
			return true, err
		}
		batch.remaining = batch.remaining[1:]
		done = len(batch.remaining) == 0
		if done && len(page) == pageSize {
			job.Reschedule(0)
		}
		return done, nil
	})
}

// webhookBatch is the state of one call of sendDeliveries.
type webhookBatch struct {
	job       *jobs.Job
	result    *outcome
	url       string
	secrets   []string
	remaining []pendingDelivery
	bodies    bodyReader
}

// sendNextDelivery processes batch.remaining[0]. It returns true if that delivery was sent or skipped.
func (w *WebhookWorker) sendNextDelivery(ctx context.Context, batch *webhookBatch) (canContinue bool, err error) {
	delivery := &batch.remaining[0]
	delay := delivery.DeferredUntil.Sub(w.db.Now())
	if delay > 0 {
		return false, jobs.RetryAfter(delay, errors.New(delivery.LastError))
	}
	shouldSend, err := w.filter.checkDelivery(ctx, delivery, batch.result)
	if err != nil {
		return false, err
	}
	if !shouldSend {
		return true, nil
	}
	body, release, err := batch.bodies.readFirstBody(ctx, batch.remaining)
	if err != nil {
		return false, err
	}
	messageID := "msg_" + computeMessageID(w.db.Identity(), *delivery)
	err = w.sender.Send(ctx, webhook.Message{URL: batch.url, Secrets: batch.secrets, ID: messageID, Body: body})
	release()
	if err == nil {
		batch.result.recordAttempt(delivery, StateSent, nil)
		return true, nil
	}
	if ctx.Err() != nil {
		return false, err
	}
	return false, w.handleFailure(batch.job, delivery, batch.result, err)
}

// handleFailure records sendErr in result, and returns the error of the job's attempt, which may be nil.
func (w *WebhookWorker) handleFailure(job *jobs.Job, delivery *pendingDelivery, result *outcome, sendErr error) error {
	now := w.db.Now()
	age := now.Sub(delivery.QueuedAt)
	// New events cause early attempts, which inflate AttemptCount, so the backoff is also limited to the age.
	backoff := min(jobs.ComputeBackoff(delivery.AttemptCount+1), max(age, time.Second))
	statusErr, hasResponse := errors.AsType[*webhook.StatusError](sendErr)
	isBlocked := errors.Is(sendErr, outbound.ErrAddressNotAllowed)
	switch {
	case isBlocked && age < maxRetryAge:
		// Another process may have the --allow-host that this one lacks.
		result.recordState(delivery, StatePending, sendErr.Error())
		return jobs.Decline(sendErr)
	case isBlocked:
		result.recordState(delivery, StateFailed, sendErr.Error())
		job.Reschedule(0)
		return nil
	case hasResponse && statusErr.IsGone():
		result.recordAttempt(delivery, StateFailed, sendErr)
		result.disableCause = sendErr
		return nil
	case hasResponse && !statusErr.IsUnavailable() && delivery.AttemptCount+1 >= maxInOrderAttempts:
		state := StatePending
		if age >= maxRetryAge {
			state = StateFailed
		}
		delivery.DeferredUntil = now.Add(backoff)
		result.recordAttempt(delivery, state, sendErr)
		job.Reschedule(0)
		return nil
	}
	result.recordAttempt(delivery, StatePending, sendErr)
	endpointDelay := minRetryDelay
	if hasResponse {
		endpointDelay = max(statusErr.RetryAfter, minRetryDelay)
	}
	result.notBefore = now.Add(endpointDelay)
	return jobs.RetryAfter(max(backoff, endpointDelay), sendErr)
}
