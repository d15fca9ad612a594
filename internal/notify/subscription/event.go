package subscription

import "slices"

// EventSet is a bit set of event types. Its numeric values are stored, and hashed into message ids.
type EventSet int64

// Each event type is one bit of an EventSet.
const (
	EventPublished EventSet = 1 << iota
	EventRestocked
	EventPriceDropped
	EventUpdated
	EventDeleted
)

// OfferEvents are the changes to a product's offer. They are the default events, and the only ones sent by mail.
const OfferEvents = EventPublished | EventRestocked | EventPriceDropped

// ListEventNames returns the names of all event types, in the order of their bits.
func ListEventNames() []string {
	return []string{
		"product.published", "product.restocked", "product.price_dropped", "product.updated", "product.deleted",
	}
}

// ParseEvent returns the event type with the given name, or 0 if name is unknown.
func ParseEvent(name string) EventSet {
	bit := slices.Index(ListEventNames(), name)
	if bit < 0 {
		return 0
	}
	return 1 << bit
}

// Intersects reports whether events and other have an event type in common.
func (events EventSet) Intersects(other EventSet) bool { return events&other != 0 }

// ListNames returns the names of the event types in events, in the order of their bits.
func (events EventSet) ListNames() []string {
	return slices.DeleteFunc(ListEventNames(), func(name string) bool { return !events.Intersects(ParseEvent(name)) })
}
