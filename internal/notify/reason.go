package notify

import (
	"time"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/validation"
)

// Deliveries with these reasons are reissued when their product is published again. A query compares stored rows
// with the texts, so they must not change.
const (
	reasonChangeReverted      = "the change was undone before it was sent"
	reasonCancelledByOperator = "an operator cancelled it"
)

const maxReasonBytes = 400

// formatReason returns the English message of code, which is the form in which a delivery stores its reason.
func formatReason(code validation.Code) string { return validation.New(code, nil).Error() }

// formatDurationReason is like formatReason for a message with the argument Duration.
func formatDurationReason(code validation.Code, duration time.Duration) string {
	return validation.New(code, validation.Args{"Duration": duration.String()}).Error()
}

// formatCancelReason returns the reason for cancelling the deliveries of a recipient whose status is not active.
func formatCancelReason(status subscription.Status) string {
	switch status {
	case subscription.StatusUnsubscribed:
		return formatReason(validation.CodeDeliveryUnsubscribed)
	case subscription.StatusDisabled:
		return formatReason(validation.CodeDeliveryRecipientDisabled)
	default:
		return formatReason(validation.CodeDeliverySubscriptionDeleted)
	}
}

func truncateReason(reason string) string { return database.TruncateUTF8(reason, maxReasonBytes) }
