package notify

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/product"
)

// pendingDelivery is a delivery that has not been sent, with the data that is needed to send it.
type pendingDelivery struct {
	NoticeID           int64         `db:"notice_id"`
	RecipientID        int64         `db:"recipient_id"`
	SubscriptionID     int64         `db:"subscription_id"`
	SubscriptionExists bool          `db:"subscription_exists"`
	QueuedAt           database.Time `db:"queued_at"`
	// DeferredUntil is the next attempt of a webhook that was moved to the end of the recipient's queue, or 0.
	DeferredUntil database.Time `db:"aside_until"`
	AttemptCount  int           `db:"attempts"`
	// IsManualRetry is true if an operator queued the delivery again.
	IsManualRetry bool   `db:"resent"`
	LastError     string `db:"error"`

	// notice is nil if it has been pruned.
	notice *notice
	// product is the current state of the product, without its long text fields.
	product *product.Product
	// history holds the sent deliveries of the same recipient, product and event, if notice.needsHistory is true.
	history []sentDelivery
	// mailedPrice is the price that the delivery's mail shows.
	mailedPrice product.Price
}

// isSuperseded reports whether a reissue of the notice is sent instead. After an attempt, the recipient may already
// have received this delivery, so it is retried with its message id and the reissue is skipped as a duplicate.
func (d *pendingDelivery) isSuperseded() bool {
	return d.notice.Superseded && d.AttemptCount == 0 && !d.IsManualRetry
}

// isDuplicate reports whether the recipient was sent another issue of the same notice.
// The sentOriginIDs parameter adds the deliveries that are not committed yet.
func (d *pendingDelivery) isDuplicate(sentOriginIDs []int64) bool {
	if d.IsManualRetry {
		return false
	}
	originID := d.notice.getOriginID()
	return slices.Contains(sentOriginIDs, originID) ||
		slices.ContainsFunc(d.history, func(sent sentDelivery) bool { return sent.OriginID == originID })
}

// isInCooldown reports whether the same event was mailed after since, with a price no higher than the current one.
func (d *pendingDelivery) isInCooldown(since database.Time) bool {
	return !d.IsManualRetry && slices.ContainsFunc(d.history, func(sent sentDelivery) bool {
		if sent.SentAt <= since {
			return false
		}
		if !sent.MailedPrice.IsSet() {
			// A price drop is sent if there is no mailed price to compare it with.
			return sent.Event != subscription.EventPriceDropped
		}
		return !d.product.Price.Less(sent.MailedPrice.Price)
	})
}

// getExpiryStart returns the time from which --mail-expiry is measured.
func (d *pendingDelivery) getExpiryStart() database.Time {
	if d.IsManualRetry {
		return d.QueuedAt
	}
	return d.notice.SavedAt
}

// computeMessageID returns an id that is the same for every attempt to send deliveries, and differs for any other
// deliveries, because receivers discard a message whose id they have seen. A database restored from a backup reuses
// notice ids, and products saved together share SavedAt, so the hash includes the product, event and sequence.
func computeMessageID(installationID string, deliveries ...pendingDelivery) string {
	hash := sha256.New()
	fmt.Fprint(hash, installationID)
	for _, d := range deliveries {
		fmt.Fprintln(hash, d.RecipientID, d.NoticeID, int64(d.notice.SavedAt))
		if d.notice.Sequence != 0 {
			fmt.Fprintln(hash, d.notice.ProductID, int64(d.notice.Event), d.notice.Sequence)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
