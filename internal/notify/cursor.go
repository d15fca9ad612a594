package notify

import (
	"encoding/json/v2"
	"fmt"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/product"
)

// cursor is the state that Step keeps between the changes of a product. It is usually empty, and then not stored.
type cursor struct {
	// Baseline is set while the product is a draft.
	Baseline *baseline `json:"baseline,omitzero"`
	// Unannounced holds the events that wait for the product to be published again.
	Unannounced []occurrence `json:"unannounced,omitempty"`
	// PendingImageIDs holds the images that were announced as pending.
	PendingImageIDs []string `json:"pending_image_ids,omitempty"`
	// Sequence is the last issued sequence number, if that is above the product's updated_at.
	Sequence int64 `json:"sequence,omitzero"`
}

// baseline is the last offer that was publicly visible.
type baseline struct {
	InStock bool        `json:"in_stock"`
	Price   storedPrice `json:"price"`
	// SilentRestock is true if the last save that restocked the draft was silent.
	SilentRestock bool `json:"silent_restock,omitzero"`
}

func parseCursor(state string) (*cursor, error) {
	var c cursor
	if state == "" {
		return &c, nil
	}
	if err := json.Unmarshal([]byte(state), &c); err != nil {
		return nil, fmt.Errorf("decode the notify cursor: %w", err)
	}
	return &c, nil
}

// encodeState returns an empty string for an empty cursor.
func (c *cursor) encodeState() (string, error) {
	if c.Baseline == nil && len(c.Unannounced) == 0 && len(c.PendingImageIDs) == 0 && c.Sequence == 0 {
		return "", nil
	}
	state, err := json.Marshal(c)
	return string(state), err
}

// applyRecords applies the records that lead to p, and returns the occurrences to announce and their sequence.
// The undelivered parameter holds earlier occurrences that some recipient has not been sent.
func (c *cursor) applyRecords(
	p *product.Product, records []product.ChangeRecord, undelivered []occurrence, now database.Time,
) (occurrences []occurrence, sequence int64) {
	c.Unannounced = slices.Concat(undelivered, c.Unannounced)
	var updatedAt database.Time
	isAnnounced := false
	for _, record := range records {
		c.applyRecord(record)
		isAnnounced = isAnnounced || !record.Silent
		if !record.Silent && !record.FirstPublication {
			updatedAt = record.SavedAt
		}
	}
	if p.Visible() {
		occurrences = mergeOccurrences(c.Unannounced, p.GetOffer())
		c.Unannounced = nil
	}

	changedAt := p.UpdatedAt
	hasImageResult := c.trackImages(p.Images, isAnnounced)
	if hasImageResult {
		changedAt = max(now, p.UpdatedAt+1) // An image's result does not change updated_at.
		updatedAt = changedAt
	}
	if updatedAt != 0 {
		occurrences = append(occurrences, occurrence{Event: subscription.EventUpdated, SavedAt: updatedAt})
	}
	sequence = c.getNextSequence(changedAt)
	if len(occurrences) > 0 {
		c.Sequence = sequence
	}
	if c.Sequence <= int64(p.UpdatedAt) {
		c.Sequence = 0
	}
	return occurrences, sequence
}

// getNextSequence returns the sequence of a product's state at changedAt.
func (c *cursor) getNextSequence(changedAt database.Time) int64 {
	return max(int64(changedAt), c.Sequence+1)
}

// trackImages reports whether an image that was announced as pending has become ready or failed.
// The isAnnounced parameter is true if all of images are about to be announced.
func (c *cursor) trackImages(images []product.Image, isAnnounced bool) (hasResult bool) {
	var pendingIDs []string
	for _, image := range images {
		isTracked := slices.Contains(c.PendingImageIDs, image.ID)
		if image.State != product.ImagePending {
			hasResult = hasResult || isTracked
		} else if isTracked || isAnnounced {
			pendingIDs = append(pendingIDs, image.ID)
		}
	}
	c.PendingImageIDs = pendingIDs
	return hasResult
}

// applyRecord compares each visible state of the product with the visible state before it.
func (c *cursor) applyRecord(record product.ChangeRecord) {
	if record.FirstPublication {
		c.Unannounced = []occurrence{{Event: subscription.EventPublished, SavedAt: record.SavedAt}}
		return
	}
	if record.Before.Visible || c.Baseline == nil {
		c.Baseline = &baseline{InStock: record.Before.InStock, Price: storedPrice{Price: record.Before.Price}}
	}
	c.Baseline.excludeSilentChanges(record)
	switch {
	case record.Before.Visible && !record.After.Visible:
		c.suspendOccurrences(record)
	case !record.Before.Visible && record.After.Visible:
		c.resumeOccurrences(record)
	}
	if !record.After.Visible {
		return
	}
	if !record.Silent {
		c.Unannounced = append(c.Unannounced, c.Baseline.findOccurrences(record)...)
	}
	c.Baseline = nil
}

// suspendOccurrences handles a record that unpublishes the product.
func (c *cursor) suspendOccurrences(record product.ChangeRecord) {
	c.Unannounced = mergeOccurrences(c.Unannounced, record.Before)
	for i, o := range c.Unannounced {
		c.Unannounced[i].SeenFrom = o.SavedAt
		c.Unannounced[i].SeenUntil = record.SavedAt
	}
}

// resumeOccurrences handles a record that publishes the product again.
func (c *cursor) resumeOccurrences(record product.ChangeRecord) {
	if record.Silent {
		c.Unannounced = nil
		return
	}
	c.Unannounced = mergeOccurrences(c.Unannounced, record.After)
	for i := range c.Unannounced {
		c.Unannounced[i].SavedAt = record.SavedAt
	}
}

// excludeSilentChanges keeps a later publication from announcing a silent restock or price drop.
func (b *baseline) excludeSilentChanges(record product.ChangeRecord) {
	if !record.Before.InStock && record.After.InStock {
		b.SilentRestock = record.Silent
	}
	isRepriced := record.Before.Price != record.After.Price
	if record.Silent && isRepriced && record.After.Price.Less(b.Price.Price) {
		b.Price.Price = record.After.Price
	}
}

func (b *baseline) findOccurrences(record product.ChangeRecord) []occurrence {
	var found []occurrence
	if !b.InStock && record.After.InStock && !b.SilentRestock {
		found = append(found, occurrence{Event: subscription.EventRestocked, SavedAt: record.SavedAt})
	}
	if record.After.Price.Less(b.Price.Price) {
		drop := occurrence{Event: subscription.EventPriceDropped, OldPrice: b.Price, SavedAt: record.SavedAt}
		found = append(found, drop)
	}
	return found
}
