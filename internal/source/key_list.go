package source

import (
	"context"

	"aftersave/internal/database"
)

// keyListSize is the number of the view's keys that one query lists. It is large because the server may join and sort
// all later rows for each such query.
const keyListSize = 16 * pageSize

// keyList holds the keys that a reconcile has listed and not saved yet. It is read-only.
type keyList struct {
	reconcileStartedAt database.Time
	// afterKey precedes the first of keys.
	afterKey string
	keys     []string
}

// readKeyPage returns the next keys of phaseSave. It keeps the rest of their list for the next call, which may be in a
// later attempt of the job. A key that has left the view since is skipped when its row is read.
func (r *syncRun) readKeyPage(ctx context.Context) (keys []string, err error) {
	startedAt := r.Current.Reconcile.StartedAt
	afterKey := r.Current.getAfterKey()
	kept := r.keptKeys.Swap(nil)
	if kept != nil && afterKey != nil && kept.reconcileStartedAt == startedAt && kept.afterKey == *afterKey {
		keys = kept.keys
	} else {
		keys, err = r.view.ListKeys(ctx, r.layout.getKeyColumn(), afterKey, keyListSize)
	}
	if err != nil || len(keys) <= pageSize {
		return keys, err
	}
	r.keptKeys.Store(&keyList{reconcileStartedAt: startedAt, afterKey: keys[pageSize-1], keys: keys[pageSize:]})
	return keys[:pageSize], nil
}
