package source

import (
	"cmp"
	"slices"
	"strings"

	"aftersave/internal/database"
	"aftersave/internal/source/outbox"
	"aftersave/internal/source/shopview"
)

// origin is what the outbox rows of one key say about its change. The zero value is that of a reconcile.
type origin struct {
	isSilent  bool
	actor     string
	requestID string
	// insertedAt is the time of the first outbox row, or 0.
	insertedAt database.Time
}

func newOrigin(row outbox.Row) origin {
	return origin{isSilent: !row.Notify, actor: row.Actor, requestID: row.RequestID, insertedAt: row.CreatedAt}
}

// origins maps keys to their origins. It ignores case and surrounding spaces, as most collations do: for the
// outbox key "ab", the view can return "AB".
type origins map[string]origin

func foldKey(key string) string { return strings.ToLower(strings.TrimSpace(key)) }

func (o origins) findOrigin(key string) (origin, bool) {
	if len(o) == 0 {
		return origin{}, false
	}
	found, exists := o[foldKey(key)]
	return found, exists
}

// addRow gives the origin of row to those of keys that are not empty, and returns them as column spells them.
func (o origins) addRow(row outbox.Row, column shopview.Column, keys ...string) (normalizedKeys []string) {
	for _, key := range slices.Compact(keys) {
		if key != "" {
			key = column.NormalizeKey(key)
			o.addOrigin(key, newOrigin(row))
			normalizedKeys = append(normalizedKeys, key)
		}
	}
	return normalizedKeys
}

// addOrigin merges added with the origin that key has.
func (o origins) addOrigin(key string, added origin) {
	existing, exists := o.findOrigin(key)
	if !exists {
		o[foldKey(key)] = added
		return
	}
	if added.insertedAt < existing.insertedAt {
		o[foldKey(key)] = mergeOrigins(added, existing)
	} else {
		o[foldKey(key)] = mergeOrigins(existing, added)
	}
}

// mergeOrigins makes a change silent only if all its rows are, and attributes it to the last row that has an actor
// or a request id.
func mergeOrigins(earlier, later origin) origin {
	return origin{
		isSilent:   earlier.isSilent && later.isSilent,
		actor:      cmp.Or(later.actor, earlier.actor),
		requestID:  cmp.Or(later.requestID, earlier.requestID),
		insertedAt: earlier.insertedAt,
	}
}
