package source

import (
	"context"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/source/outbox"
	"aftersave/internal/source/shopview"
	"aftersave/internal/validation"
)

// syncOutboxPage saves the rows that one page of the outbox names, and deletes exactly that page with the last save
// or after it. The view is read after the outbox, so it shows what those rows announce.
func (r *syncRun) syncOutboxPage(ctx context.Context) (hasBacklog bool, err error) {
	rows, err := outbox.ReadRows(ctx, r.db, outbox.QueueProducts, r.lastOutboxID, pageSize)
	if err != nil {
		return false, err
	}
	hasBacklog = len(rows) == pageSize
	r.lastOutboxID = 0
	if hasBacklog {
		r.lastOutboxID = rows[len(rows)-1].ID
	}
	if len(rows) == 0 {
		return false, nil
	}
	keys, keyOrigins, err := r.resolveOutboxRows(ctx, rows)
	if err != nil {
		return false, err
	}
	request := syncRequest{origins: keyOrigins, isBulk: len(rows) >= batchSize, permitDeletes: r.permitOutboxDeletes}
	counts, err := r.syncKeys(ctx, request, keys, func(tx *database.Tx) error {
		return r.consumeOutboxRows(ctx, tx, rows)
	})
	if r.Current != nil && (counts.Deleted > 0 || err != nil) {
		r.Current.HasConcurrentDeletes = true
	}
	return hasBacklog, err
}

func (r *syncRun) consumeOutboxRows(ctx context.Context, tx *database.Tx, rows []outbox.Row) error {
	ids := make([]int64, 0, len(rows))
	for _, row := range rows {
		cause := r.validateOutboxRow(row)
		if cause == nil {
			ids = append(ids, row.ID)
		} else if err := outbox.RejectRow(ctx, tx, row.ID, cause); err != nil {
			return err
		}
	}
	if err := outbox.DeleteRows(ctx, tx, ids); err != nil {
		return err
	}
	return r.writeChangedState(ctx, tx)
}

// validateOutboxRow accepts a row that has neither a key nor data, which a trigger inserts for a NULL foreign key.
func (r *syncRun) validateOutboxRow(row outbox.Row) error {
	switch {
	case row.DataBytes > 0:
		return validation.New(validation.CodeOutboxKindMissing, nil)
	case row.RecordKey == "" && row.GroupKey != "" && r.layout.groupIndex < 0:
		return validation.New(validation.CodeOutboxGroupColumnMissing, nil)
	}
	return nil
}

// resolveOutboxRows returns the distinct keys that rows name, directly or by their group.
func (r *syncRun) resolveOutboxRows(ctx context.Context, rows []outbox.Row) ([]string, origins, error) {
	var keys, groupKeys []string
	keyOrigins := origins{}
	groupOrigins := origins{}
	for _, row := range rows {
		if r.validateOutboxRow(row) != nil {
			continue
		}
		if row.GroupKey == "" {
			keys = append(keys, keyOrigins.addRow(row, r.layout.getKeyColumn(), row.RecordKey, row.OldKey)...)
			continue
		}
		keys = append(keys, keyOrigins.addRow(row, r.layout.getKeyColumn(), row.RecordKey)...)
		if r.layout.groupIndex >= 0 {
			groupColumn := r.layout.columns[r.layout.groupIndex]
			groupKeys = append(groupKeys, groupOrigins.addRow(row, groupColumn, row.GroupKey, row.OldKey)...)
		}
	}
	members, err := r.readGroupMembers(ctx, sortDistinct(groupKeys))
	for _, member := range members {
		keys = append(keys, member.key)
		groupOrigin, _ := groupOrigins.findOrigin(member.groupKey)
		keyOrigins.addOrigin(member.key, groupOrigin)
	}
	return sortDistinct(keys), keyOrigins, err
}

type groupMember struct{ key, groupKey string }

// readGroupMembers returns the keys that are in groupKeys now, and those that were when they were last read.
func (r *syncRun) readGroupMembers(ctx context.Context, groupKeys []string) ([]groupMember, error) {
	if len(groupKeys) == 0 {
		return nil, nil
	}
	groupColumn := r.layout.columns[r.layout.groupIndex]
	rows, err := r.view.ReadKeys(ctx, []shopview.Column{r.layout.getKeyColumn(), groupColumn},
		shopview.Selection{Column: groupColumn, Values: groupKeys})
	if err != nil {
		return nil, err
	}
	products, err := r.catalog.ListGroupExternalKeys(ctx, groupKeys)
	if err != nil {
		return nil, err
	}
	var rejections []rejection
	if r.mayHaveRejections() {
		rejections, err = readGroupRejections(ctx, r.db, groupKeys)
	}
	var members []groupMember
	for _, row := range rows {
		members = append(members, groupMember{key: row[0], groupKey: row[1]})
	}
	for _, p := range products {
		members = append(members, groupMember{key: p.ExternalID, groupKey: p.GroupID})
	}
	for _, rejected := range rejections {
		members = append(members, groupMember{key: rejected.Key, groupKey: rejected.GroupKey})
	}
	return members, err
}

func sortDistinct(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}
