package notify

import (
	"cmp"
	"database/sql"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/product"
)

// occurrence is one event of one product. Its JSON form is stored in cursors.
type occurrence struct {
	Event subscription.EventSet `db:"type"      json:"event"`
	// OldPrice is set only for subscription.EventPriceDropped.
	OldPrice storedPrice   `db:"old_price" json:"old_price,omitzero"`
	SavedAt  database.Time `db:"saved_at"  json:"saved_at"`
	// The event was visible from SeenFrom to SeenUntil before the product was unpublished.
	// A subscription created in that interval is not notified of it.
	SeenFrom  database.Time `db:"seen_from"  json:"seen_from,omitzero"`
	SeenUntil database.Time `db:"seen_until" json:"seen_until,omitzero"`
	// OriginID is the first notice of this event if it is being reissued, and otherwise 0.
	OriginID int64 `db:"origin_id" json:"origin_id,omitzero"`
	// SupersededID is the notice whose unsent deliveries this occurrence replaces, or 0.
	SupersededID int64 `db:"-" json:"superseded_id,omitzero"`
}

func (o occurrence) isOfferEvent() bool { return o.Event.Intersects(subscription.OfferEvents) }

// matchesOffer reports whether offer still shows the event, which is one of subscription.OfferEvents.
func (o occurrence) matchesOffer(offer product.Offer) bool {
	switch o.Event {
	case subscription.EventRestocked:
		return offer.Visible && offer.InStock
	case subscription.EventPriceDropped:
		return offer.Visible && offer.Price.Less(o.OldPrice.Price)
	default:
		return offer.Visible
	}
}

// isNewTo reports whether a subscription created at subscribedAt may be notified of the event.
func (o occurrence) isNewTo(subscribedAt database.Time) bool {
	hasSeen := subscribedAt > o.SeenFrom && subscribedAt < o.SeenUntil
	return subscribedAt <= o.SavedAt && !hasSeen
}

// mergeOccurrences returns at most one occurrence of each event: those that match offer, in order of event.
// The occurrences parameter must be in order of time, with reissued occurrences first.
func mergeOccurrences(occurrences []occurrence, offer product.Offer) []occurrence {
	var merged []occurrence
	for _, next := range occurrences {
		if !next.matchesOffer(offer) {
			continue
		}
		index := slices.IndexFunc(merged, func(o occurrence) bool { return o.Event == next.Event })
		if index < 0 {
			merged = append(merged, next)
			continue
		}
		previous := merged[index]
		next.SupersededID = cmp.Or(previous.SupersededID, next.SupersededID)
		if previous.OriginID == 0 {
			// No notice was issued for previous, so the merged price drop starts at its old price.
			next.OldPrice = previous.OldPrice
		}
		merged[index] = next
	}
	slices.SortFunc(merged, func(a, b occurrence) int { return cmp.Compare(a.Event, b.Event) })
	return merged
}

// storedPrice is a price that is text in JSON and in SQL.
type storedPrice struct{ product.Price }

func (p storedPrice) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

func (p *storedPrice) UnmarshalText(text []byte) (err error) {
	p.Price, err = product.ParsePrice(string(text))
	return err
}

func (p *storedPrice) Scan(value any) error {
	var text sql.NullString
	if err := text.Scan(value); err != nil {
		return err
	}
	return p.UnmarshalText([]byte(text.String))
}
