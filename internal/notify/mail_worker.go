package notify

import (
	"context"
	"errors"
	"time"

	"aftersave/internal/database"
	"aftersave/internal/notify/mail"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/validation"
	"aftersave/jobs"
)

// maxDigestPeriods is the number of --mail-digest periods after which a digest is sent although events continue.
const maxDigestPeriods = 30

var errNoSMTP = validation.New(validation.CodeDeliveryNeedsSMTP, nil)

// MailWorker sends all pending deliveries of a mail recipient as one digest.
type MailWorker struct {
	options  Options
	db       *database.DB
	reader   *deliveryReader
	filter   *deliveryFilter
	renderer *digestRenderer
	// sender is nil without --smtp.
	sender *mail.Sender
}

// sendDigest sends the digest of recipient, or reschedules job if the digest should wait for further events.
func (w *MailWorker) sendDigest(
	ctx context.Context, job *jobs.Job, recipient subscription.Recipient, result *outcome,
) error {
	delay, err := w.computeRemainingDelay(ctx, recipient)
	if err != nil {
		return err
	}
	if delay > 0 {
		job.Reschedule(delay)
		return nil
	}
	pending, err := w.readDigest(ctx, recipient.ID, result)
	if err != nil || len(pending.deliveries) == 0 {
		return err
	}
	if w.sender == nil {
		reason := errNoSMTP.Error()
		for i := range pending.deliveries {
			result.recordState(&pending.deliveries[i], StatePending, reason)
		}
		return jobs.Decline(errNoSMTP)
	}

	slot, err := w.sender.ReserveConnection(ctx)
	if err != nil {
		return err
	}
	defer slot.Release()
	if slot.Waited {
		// During the wait, the recipient may have unsubscribed or a change may have been reverted.
		result.deliveryRows = nil
		pending, err = w.readDigest(ctx, recipient.ID, result)
		if err != nil || len(pending.deliveries) == 0 {
			return err
		}
	}
	message, err := w.renderer.renderMessage(recipient, pending)
	if err == nil {
		err = slot.SendMessage(ctx, message)
	}

	switch {
	case err == nil:
		pending.recordAttempt(result, StateSent, nil)
		result.hasSentMail = true
	case errors.Is(err, mail.ErrAddressRejected):
		pending.recordAttempt(result, StateFailed, err)
		result.disableCause = err
		return nil
	case ctx.Err() == nil:
		pending.recordAttempt(result, StatePending, err)
	}
	return err
}

// computeRemainingDelay returns how much longer the pending deliveries of recipient wait for further events.
// A result of 0 or less means that the digest is due.
func (w *MailWorker) computeRemainingDelay(
	ctx context.Context, recipient subscription.Recipient,
) (time.Duration, error) {
	oldest, err := w.reader.readPage(ctx, pageRequest{recipientID: recipient.ID, limit: 2, omitDetails: true})
	if err != nil {
		return 0, err
	}
	newest := oldest
	if len(oldest) > 1 {
		request := pageRequest{recipientID: recipient.ID, limit: 1, omitDetails: true, newestFirst: true}
		newest, err = w.reader.readPage(ctx, request)
	}
	if err != nil || len(newest) == 0 {
		return 0, err
	}
	period := w.options.MailDigest
	idleDelay := w.options.getFirstMailDelay()
	maxDelay := period
	wasMailedRecently := oldest[0].QueuedAt.Sub(recipient.MailedAt) < period
	if wasMailedRecently {
		idleDelay = period
		maxDelay = min(maxDigestPeriods*period, w.options.MailExpiry/2)
	}
	dueAt := min(newest[0].QueuedAt.Add(idleDelay), oldest[0].QueuedAt.Add(maxDelay))
	return dueAt.Sub(w.db.Now()), nil
}

// readDigest returns the deliveries of recipientID that should be sent, and records the others in result.
func (w *MailWorker) readDigest(ctx context.Context, recipientID int64, result *outcome) (*digest, error) {
	getNoticeID := func(delivery pendingDelivery) int64 { return delivery.NoticeID }
	readPage := func(afterID int64) ([]pendingDelivery, error) {
		return w.reader.readPage(ctx, pageRequest{recipientID: recipientID, afterNoticeID: afterID, limit: pageSize})
	}
	pending := &digest{itemKeys: map[itemKey]bool{}}
	for page, err := range database.ReadPages(0, getNoticeID, readPage) {
		if err != nil {
			return nil, err
		}
		for i := range page {
			shouldSend, err := w.checkDelivery(ctx, &page[i], result)
			if err != nil {
				return nil, err
			}
			if shouldSend {
				pending.addDelivery(page[i])
			}
		}
		if len(page) < pageSize {
			break // This avoids the query for an empty last page.
		}
	}
	return pending, nil
}

// checkDelivery extends deliveryFilter.checkDelivery with --mail-expiry and --mail-cooldown.
func (w *MailWorker) checkDelivery(ctx context.Context, delivery *pendingDelivery, result *outcome) (bool, error) {
	shouldSend, err := w.filter.checkDelivery(ctx, delivery, result)
	if err != nil || !shouldSend {
		return false, err
	}
	now := w.db.Now()
	if now.Sub(delivery.getExpiryStart()) > w.options.MailExpiry {
		reason := formatDurationReason(validation.CodeDeliveryMailExpired, w.options.MailExpiry)
		result.recordState(delivery, StateExpired, reason)
		return false, nil
	}
	if delivery.isInCooldown(now.Add(-w.options.MailCooldown)) {
		reason := formatDurationReason(validation.CodeDeliveryInCooldown, w.options.MailCooldown)
		result.recordState(delivery, StateSkipped, reason)
		return false, nil
	}
	return true, nil
}
