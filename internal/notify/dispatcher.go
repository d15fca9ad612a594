package notify

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/jobs"
)

// Dispatcher runs the delivery job of a recipient. It calls the worker of the recipient's channel,
// and stores the outcome.
type Dispatcher struct {
	store         *deliveryStore
	subscriptions *subscription.Store
	reader        *deliveryReader
	mailWorker    *MailWorker
	webhookWorker *WebhookWorker
	outcomes      *jobs.Writer[*outcome]
	log           *zap.Logger
}

func newDispatcher(
	store *deliveryStore, subscriptions *subscription.Store, reader *deliveryReader,
	mailWorker *MailWorker, webhookWorker *WebhookWorker, log *zap.Logger,
) *Dispatcher {
	dispatcher := &Dispatcher{
		store:         store,
		subscriptions: subscriptions,
		reader:        reader,
		mailWorker:    mailWorker,
		webhookWorker: webhookWorker,
		log:           log,
	}
	dispatcher.outcomes = jobs.NewWriter(dispatcher.writeOutcomes)
	return dispatcher
}

// Run sends the pending deliveries of the recipient with id job.Key.
func (d *Dispatcher) Run(ctx context.Context, job *jobs.Job) error {
	recipient, err := d.subscriptions.ReadRecipient(ctx, job.Key)
	if err != nil {
		return err
	}
	result := &outcome{recipientID: recipient.ID, now: d.store.db.Now}
	switch {
	case recipient.Status != subscription.StatusActive:
		err = d.cancelPage(ctx, job, recipient, result)
	case recipient.IsWebhook():
		err = d.webhookWorker.sendDeliveries(ctx, job, recipient, result)
	default:
		err = d.mailWorker.sendDigest(ctx, job, recipient, result)
	}
	if result.disableCause != nil {
		d.log.Warn("recipient disabled", zap.Int64("recipient_id", recipient.ID), zap.Error(result.disableCause))
		job.Reschedule(0) // The next attempt cancels the remaining deliveries.
	}
	if len(result.deliveryRows) == 0 {
		return err
	}
	d.outcomes.Stage(job, result)
	if err != nil {
		// The sent deliveries must be committed although the attempt fails, even if ctx is cancelled by a shutdown.
		return errors.Join(err, job.Commit(context.WithoutCancel(ctx)))
	}
	return nil
}

// CancelDeliveries cancels the pending deliveries of recipientIDs. It is the OnCancel callback of DeliverKind.
func (d *Dispatcher) CancelDeliveries(ctx context.Context, tx *database.Tx, recipientIDs []int64) error {
	return d.store.cancelPendingDeliveries(ctx, tx, recipientIDs, reasonCancelledByOperator)
}

// cancelPage cancels one page of the pending deliveries of a recipient that is not active.
func (d *Dispatcher) cancelPage(
	ctx context.Context, job *jobs.Job, recipient subscription.Recipient, result *outcome,
) error {
	request := pageRequest{recipientID: recipient.ID, limit: pageSize, omitDetails: true}
	deliveries, err := d.reader.readPage(ctx, request)
	if err != nil {
		return err
	}
	reason := formatCancelReason(recipient.Status)
	for i := range deliveries {
		result.recordState(&deliveries[i], StateCancelled, reason)
	}
	if len(deliveries) == pageSize {
		job.Reschedule(0)
	}
	return nil
}

func (d *Dispatcher) writeOutcomes(ctx context.Context, tx *database.Tx, outcomes []*outcome) error {
	var deliveryRows database.Rows
	var mailedIDs []int64
	for _, o := range outcomes {
		deliveryRows = append(deliveryRows, o.deliveryRows...)
		var err error
		switch {
		case o.disableCause != nil:
			err = d.subscriptions.DisableRecipient(ctx, tx, o.recipientID, truncateReason(o.disableCause.Error()))
		case o.notBefore != 0:
			err = d.subscriptions.SetNotBefore(ctx, tx, o.recipientID, o.notBefore)
		case o.hasSentMail:
			mailedIDs = append(mailedIDs, o.recipientID)
		}
		if err != nil {
			return err
		}
	}
	if err := d.subscriptions.MarkMailed(ctx, tx, mailedIDs); err != nil {
		return err
	}
	return d.store.updateDeliveries(ctx, tx, deliveryRows)
}
