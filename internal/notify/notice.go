package notify

import (
	"cmp"
	"encoding/json"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/web/view"
	"aftersave/product"
)

// notice is a stored occurrence, which all of its deliveries share.
type notice struct {
	occurrence
	ID          int64  `db:"id"`
	ProductID   int64  `db:"product_id"`
	ProductName string `db:"product_name"`
	// Sequence orders the states of one product. It is 0 in notices whose Body has none.
	Sequence int64 `db:"sequence"`
	// Superseded is set once a later notice has this one's ID as its SupersededID.
	Superseded bool `db:"superseded"`
	// Body is the JSON of the webhook request, which Step encodes once. It is empty if only BodySize has been read.
	Body     []byte `db:"body"`
	BodySize int64  `db:"body_size"`
}

// getOriginID returns the id shared by a notice and all of its reissues.
func (n *notice) getOriginID() int64 { return cmp.Or(n.OriginID, n.ID) }

func (n *notice) getEventName() string { return n.Event.ListNames()[0] }

// matchesProduct reports whether p, the current state of the product, still shows the notice's event.
func (n *notice) matchesProduct(p *product.Product) bool {
	if n.isOfferEvent() {
		return n.matchesOffer(p.GetOffer())
	}
	return p.Deleted == (n.Event == subscription.EventDeleted)
}

// needsHistory reports whether earlier deliveries can prevent a delivery of the notice.
func (n *notice) needsHistory(isWebhook bool) bool {
	return n.OriginID != 0 || n.Superseded || !isWebhook && n.Event != subscription.EventPublished
}

// filterSubscribers returns the subscribers that subscribed to the notice's event type before the event occurred.
func (n *notice) filterSubscribers(subscribers []subscription.Subscriber) []subscription.Subscriber {
	return slices.DeleteFunc(slices.Clone(subscribers), func(s subscription.Subscriber) bool {
		return !s.Events.Intersects(n.Event) || !n.isNewTo(s.SubscribedAt)
	})
}

type webhookBody struct {
	Type      string        `json:"type"`
	Timestamp database.Time `json:"timestamp"`
	Sequence  int64         `json:"sequence"`
	Data      view.Product  `json:"data"`
	OldPrice  string        `json:"old_price,omitempty"`
}

func (n *notice) encodeWebhookBody(productView view.Product) ([]byte, error) {
	return json.Marshal(webhookBody{
		Type:      n.getEventName(),
		Timestamp: n.SavedAt,
		Sequence:  n.Sequence,
		Data:      productView,
		OldPrice:  n.OldPrice.String(),
	})
}
