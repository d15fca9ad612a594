package product

import (
	"encoding/json"
	"slices"

	"aftersave/internal/database"
)

// maxActorBytes is the size of the column actor.
const maxActorBytes = 255

// Offer is the part of a product whose changes trigger notifications.
type Offer struct {
	Visible bool
	InStock bool
	Price   Price
}

// GetOffer returns the product's current offer.
func (p *Product) GetOffer() Offer {
	return Offer{Visible: p.Visible(), InStock: p.IsInStock(), Price: p.Price}
}

// ChangeRecord is the record of one Change that modified a product, stored in aftersave_changes. A job reads only
// the latest state of its product, and reconstructs earlier ones from these records.
type ChangeRecord struct {
	ProductID int64 `db:"product_id"`
	// Version is the version that the change created.
	Version int64         `db:"version"`
	SavedAt database.Time `db:"saved_at"`
	// Outcome is Created, Updated or Deleted.
	Outcome   Outcome `db:"outcome"`
	Source    Source  `db:"source"`
	Actor     string  `db:"actor"`
	Silent    bool    `db:"silent"`
	SkipSteps bool    `db:"skip_steps"`
	// Previous is a JSON object with the old value of each modified field. It is empty for a creation, and has
	// all fields for a deletion, and for a creation that restores a deleted product.
	Previous []byte `db:"previous"`

	// Notifiable is false if the change cannot affect notifications.
	Notifiable       bool `db:"notifiable"`
	FirstPublication bool `db:"first_publication"`
	// LastState is the result of Adapter.EncodeProduct if a notifiable change deleted the product, and otherwise nil.
	LastState []byte `db:"last_state"`
	// Before and After are set by Catalog.ReadChangeLog.
	Before, After Offer `db:"-"`

	// deletedProduct is encoded as LastState when the record is stored.
	deletedProduct *Product
}

// buildRecord returns the record of the change from before to after, without its ProductID.
func (c *Change) buildRecord(outcome Outcome, before, after *Product) ChangeRecord {
	record := ChangeRecord{
		Version:   after.Version,
		SavedAt:   after.UpdatedAt,
		Outcome:   outcome,
		Source:    c.Source,
		Actor:     database.TruncateUTF8(c.Actor, maxActorBytes),
		Silent:    c.Silent,
		SkipSteps: c.SkipSteps,
	}
	switch {
	case outcome == Updated:
		record.Previous = encodePreviousValues(before, after)
	case outcome == Deleted || before.Deleted:
		record.Previous = encodePreviousValues(before, &Product{})
	}
	if !before.wasPublished {
		record.FirstPublication = !c.Silent && after.Visible()
		record.Notifiable = record.FirstPublication
		return record
	}
	record.Notifiable = !c.Silent || !hasSameOfferFields(before, after)
	if record.Notifiable && after.Deleted {
		record.deletedProduct = new(*after)
	}
	return record
}

func hasSameOfferFields(a, b *Product) bool {
	return a.Status == b.Status && a.Price == b.Price && isSameStock(a.Stock, b.Stock) && a.Backorder == b.Backorder
}

// encodePreviousValues returns the fields of before that differ in after, as Product.decodeFields reads them.
func encodePreviousValues(before, after *Product) []byte {
	var previous fieldObject
	for _, field := range fieldTable {
		if !field.isEqual(before, after) {
			previous.addField(field, field.formatValue(before))
		}
	}
	if !slices.Equal(before.Images, after.Images) {
		// Marshal cannot fail for strings and times.
		images, _ := json.Marshal(before.Images)
		previous.addMember(imagesField, images)
	}
	return []byte(previous.encode())
}

// revertProduct modifies p from its state after the change to its state before it, except for Version and UpdatedAt.
// A product that does not exist has only ID and Deleted set.
func (r *ChangeRecord) revertProduct(p *Product) error {
	if r.Outcome != Updated {
		*p = Product{ID: p.ID, Deleted: r.Outcome == Created}
	}
	return p.decodeFields(r.Previous)
}
