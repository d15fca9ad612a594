package notify

import "aftersave/internal/database"

// outcome collects the writes of one attempt of a delivery job.
type outcome struct {
	recipientID int64
	now         func() database.Time
	// deliveryRows holds the results of encodeUpdateRow.
	deliveryRows database.Rows
	hasSentMail  bool
	// notBefore is the earliest time of the next webhook request, or 0 to leave it unchanged.
	notBefore database.Time
	// disableCause is the error for which the recipient is disabled, or nil.
	disableCause error
	// sentOriginIDs holds the origin id of each notice sent in this attempt, which is not committed yet.
	sentOriginIDs []int64
}

// recordState sets the state of delivery. The reason parameter is empty for StateSent.
func (o *outcome) recordState(delivery *pendingDelivery, state State, reason string) {
	if state != StatePending {
		delivery.DeferredUntil = 0
	}
	o.deliveryRows = append(o.deliveryRows, delivery.encodeUpdateRow(state, truncateReason(reason), o.now()))
}

// recordAttempt counts one attempt to send delivery, and sets its state. The sendErr parameter is nil for StateSent.
func (o *outcome) recordAttempt(delivery *pendingDelivery, state State, sendErr error) {
	delivery.AttemptCount++
	if sendErr != nil {
		o.recordState(delivery, state, sendErr.Error())
		return
	}
	o.recordState(delivery, state, "")
	o.sentOriginIDs = append(o.sentOriginIDs, delivery.notice.getOriginID())
}
