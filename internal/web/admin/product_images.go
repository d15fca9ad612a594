package admin

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"aftersave/product"
)

// parseImageEdits returns the order and alt texts that the user gave the images, or nil if they edited neither.
// The form has _image with each id in the stored order, and _position.ID, _alt.ID and _stored_alt.ID.
func parseImageEdits(controls url.Values) []product.ImageEdit {
	storedIDs := controls["_image"]
	storedIDs = storedIDs[:min(len(storedIDs), 2*product.MaxImages)]
	getSortKey := func(id string) float64 {
		storedPosition := slices.Index(storedIDs, id) + 1
		position, err := strconv.Atoi(controls.Get("_position." + id))
		if err != nil {
			return float64(storedPosition)
		}
		// A moved image passes the one that has its new position.
		return float64(position) + float64(cmp.Compare(position, storedPosition))/2
	}
	ids := slices.Clone(storedIDs)
	slices.SortStableFunc(ids, func(a, b string) int { return cmp.Compare(getSortKey(a), getSortKey(b)) })
	isEdited := !slices.Equal(ids, storedIDs)
	edits := make([]product.ImageEdit, len(ids))
	for i, id := range ids {
		alt := controls.Get("_alt." + id)
		hasNewAlt := alt != normalizeLineBreaks("alt", controls.Get("_stored_alt."+id))
		edits[i] = product.ImageEdit{ID: id, Alt: product.Field[string]{Given: hasNewAlt, Value: alt}, IsEcho: true}
		isEdited = isEdited || hasNewAlt
	}
	if !isEdited {
		return nil
	}
	return edits
}
