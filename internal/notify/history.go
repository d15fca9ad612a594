package notify

import (
	"context"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/validation"
	"aftersave/jobs"
)

// State is the state of a delivery.
type State string

// StateRetrying is stored as StatePending with an error. StateSkipped means that the change was reverted,
// or that the recipient has already been notified of it.
const (
	StatePending   State = "pending"
	StateRetrying  State = "retrying"
	StateSent      State = "sent"
	StateFailed    State = "failed"
	StateSkipped   State = "skipped"
	StateExpired   State = "expired"
	StateCancelled State = "cancelled"
)

// ErrAlreadyMailed reports a retry of a mail delivery that was already sent.
var ErrAlreadyMailed = validation.New(validation.CodeDeliveryAlreadyMailed, nil)

// Delivery is the record of one event for one recipient.
type Delivery struct {
	ID          int64         `db:"notice_id" json:"id" doc:"Unique within the subscription."`
	Event       string        `db:"-" json:"event"`
	ProductID   int64         `db:"product_id" json:"product_id"`
	ProductName string        `db:"product_name" json:"product_name"`
	State       State         `db:"state" json:"state" enum:"pending,retrying,sent,failed,skipped,expired,cancelled"`
	Attempts    int           `db:"attempts" json:"attempts"`
	Error       string        `db:"error" json:"error,omitempty" doc:"The last failure, or why it was not sent."`
	CreatedAt   database.Time `db:"created_at" json:"created_at" format:"date-time"`
	UpdatedAt   database.Time `db:"updated_at" json:"updated_at" format:"date-time"`
}

// History lists and retries the deliveries of a subscription.
type History struct {
	store         *deliveryStore
	subscriptions *subscription.Store
	scheduler     *deliveryScheduler
}

// ListDeliveries returns up to limit deliveries of a subscription, newest first, with ids below beforeID unless
// that is 0. An event that matched several subscriptions of one recipient is listed under only one of them.
func (h *History) ListDeliveries(ctx context.Context, subscriptionID, beforeID int64, limit int) ([]Delivery, error) {
	target, err := h.subscriptions.ReadSubscription(ctx, subscriptionID)
	if err != nil {
		return nil, err
	}
	recipientID := target.GetRecipientID()
	jobStatuses, err := h.scheduler.queue.ReadStatuses(ctx, DeliverKind, []int64{recipientID})
	if err != nil {
		return nil, err
	}
	deliveries, err := h.store.listDeliveries(ctx, target, beforeID, limit)
	if err != nil {
		return nil, err
	}
	hasJobFailed := jobStatuses[recipientID].State == jobs.StateFailed
	for i, delivery := range deliveries {
		switch {
		case delivery.State == StatePending && hasJobFailed:
			deliveries[i].State = StateFailed
		case delivery.State == StatePending && delivery.Error != "":
			deliveries[i].State = StateRetrying
		}
	}
	return deliveries, nil
}

// RetryDelivery queues a delivery again, and enables its recipient if that is disabled. A webhook can be sent twice.
// For mail, it returns ErrAlreadyMailed after a successful attempt and subscription.ErrOptedOut after an opt-out.
func (h *History) RetryDelivery(ctx context.Context, subscriptionID, deliveryID int64) error {
	target, err := h.subscriptions.ReadSubscription(ctx, subscriptionID)
	if err != nil {
		return err
	}
	if target.Status == subscription.StatusUnsubscribed {
		return subscription.ErrOptedOut
	}
	return h.store.db.Write(ctx, func(tx *database.Tx) error {
		if err := h.subscriptions.EnableRecipient(ctx, tx, target.GetRecipientID()); err != nil {
			return err
		}
		state, err := h.store.lockDelivery(ctx, tx, target, deliveryID)
		if err != nil {
			return err
		}
		if state == StateSent && target.Email != "" {
			return ErrAlreadyMailed
		}
		if err := h.store.requeueDelivery(ctx, tx, target, deliveryID); err != nil {
			return err
		}
		h.scheduler.enqueueJob(tx, target)
		return nil
	})
}
