package notify

import (
	"slices"
	"strings"

	"aftersave/internal/database"
	"aftersave/internal/notify/mail"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/web/view"
	"aftersave/product"
)

// maxDigestItems is the number of products and groups that a mail lists. It shows only the count of the others.
const maxDigestItems = 20

// itemKey identifies a group, or a product that has none.
type itemKey struct {
	groupID   string
	productID int64
}

func newItemKey(p *product.Product) itemKey {
	if p.GroupID != "" {
		return itemKey{groupID: p.GroupID}
	}
	return itemKey{productID: p.ID}
}

// digestItem is one entry of a mail.
type digestItem struct {
	// pendingDelivery is that with the lowest event bit, and among a group's variants the first with the lowest price.
	pendingDelivery
	// coversSeveralVariants is true if other variants of the group have the same event.
	coversSeveralVariants bool
}

func (item *digestItem) mergeDelivery(delivery pendingDelivery) {
	switch {
	case delivery.notice.Event < item.notice.Event:
		*item = digestItem{pendingDelivery: delivery}
	case delivery.notice.Event == item.notice.Event && delivery.product.ID != item.product.ID:
		item.coversSeveralVariants = true
		if delivery.product.Price.Less(item.product.Price) {
			item.pendingDelivery = delivery
		}
	}
}

// digest holds the deliveries that are sent in one mail.
type digest struct {
	deliveries []pendingDelivery
	itemKeys   map[itemKey]bool
	// items holds the first maxDigestItems of itemKeys.
	items []digestItem
}

func (d *digest) addDelivery(delivery pendingDelivery) {
	key := newItemKey(delivery.product)
	index := slices.IndexFunc(d.items, func(item digestItem) bool { return newItemKey(item.product) == key })
	if index >= 0 {
		d.items[index].mergeDelivery(delivery)
	} else if len(d.items) < maxDigestItems {
		d.items = append(d.items, digestItem{pendingDelivery: delivery})
	}
	d.itemKeys[key] = true
	delivery.mailedPrice = delivery.product.Price
	delivery.product = nil // This frees memory, because one digest can cover a whole import.
	d.deliveries = append(d.deliveries, delivery)
}

// recordAttempt calls result.recordAttempt for each delivery of the digest.
func (d *digest) recordAttempt(result *outcome, state State, sendErr error) {
	for i := range d.deliveries {
		result.recordAttempt(&d.deliveries[i], state, sendErr)
	}
}

// digestRenderer converts a digest to a mail message.
type digestRenderer struct {
	db           *database.DB
	publicURL    string
	composer     *mail.Composer
	unsubscriber *Unsubscriber
}

func (r *digestRenderer) renderMessage(recipient subscription.Recipient, pending *digest) (mail.Message, error) {
	data := mail.Digest{
		More:           len(pending.itemKeys) - len(pending.items),
		Language:       r.composer.ResolveLanguage(recipient.Language),
		UnsubscribeURL: r.unsubscriber.buildURL(recipient.Key),
	}
	for _, item := range pending.items {
		data.Items = append(data.Items, r.buildItem(item, data.Language))
	}
	content, err := r.composer.ComposeMessage(data)
	if err != nil {
		return mail.Message{}, err
	}
	return mail.Message{
		Content:        content,
		ID:             computeMessageID(r.db.Identity(), pending.deliveries...),
		To:             recipient.Address,
		UnsubscribeURL: data.UnsubscribeURL,
	}, nil
}

func (r *digestRenderer) buildItem(delivery digestItem, language string) mail.Item {
	p := new(delivery.product.Translate(language))
	item := mail.Item{
		Event: strings.TrimPrefix(delivery.notice.getEventName(), "product."),
		Name:  p.Name,
		URL:   r.composer.BuildProductURL(p.ID, p.ExternalID, p.SKU),
	}
	if delivery.coversSeveralVariants && p.GroupName != "" {
		item.Name = p.GroupName
	}
	if p.Price.IsSet() {
		item.Price = r.composer.FormatPrice(p.Price.String())
	}
	if p.Price.Less(delivery.notice.OldPrice.Price) {
		item.OldPrice = r.composer.FormatPrice(delivery.notice.OldPrice.String())
	}
	for _, image := range view.NewPublicProduct(p).Images {
		if image.State == product.ImageReady {
			item.ThumbnailURL = r.publicURL + image.Thumbnails.Small
			break
		}
	}
	return item
}
