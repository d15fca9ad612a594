package prefixindex

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"aftersave/internal/database"
)

const (
	checkpointSetting = "suggestions_mark"
	deleteBatchSize   = 10_000
)

// Table is the Set in aftersave_suggestions. It is updated in the same transaction as the product's search entry,
// so its members always have version 0.
type Table struct{ db *database.DB }

// NewTable returns the Set that is stored in db.
func NewTable(db *database.DB) Table { return Table{db: db} }

// GetKind implements Set.
func (Table) GetKind() string { return "table" }

// PruneMembers does nothing, because a Table has no outdated members.
func (Table) PruneMembers(context.Context, []Member) error { return nil }

// CountMembers returns the number of members. It scans the entire table.
func (t Table) CountMembers(ctx context.Context) (memberCount int64, err error) {
	if err := t.db.GetContext(ctx, &memberCount, "SELECT COUNT(*) FROM aftersave_suggestions"); err != nil {
		return 0, fmt.Errorf("count suggestions: %w", err)
	}
	return memberCount, nil
}

// ApplyRenames implements Set.
func (Table) ApplyRenames(ctx context.Context, tx *database.Tx, renames []Rename) error {
	var removed, added []Member
	for _, rename := range renames {
		isChanged := rename.OldText != rename.New.Text
		if isChanged {
			removed = NewName(rename.New.ProductID, 0, rename.OldText).appendMembers(removed, 0)
		}
		if isChanged || rename.IsRepair {
			added = rename.New.appendMembers(added, 0)
		}
	}
	for where, chunk := range iterateWhereClauses(tx.Dialect, removed) {
		_, err := tx.ExecContext(ctx, "DELETE FROM aftersave_suggestions"+where, buildBlobArgs(chunk)...)
		if err != nil {
			return fmt.Errorf("delete suggestions: %w", err)
		}
	}
	return insertMembers(ctx, tx, added)
}

func insertMembers(ctx context.Context, tx *database.Tx, members []Member) error {
	for segment, segmentMembers := range groupBySegment(tx.Dialect, members) {
		// In sorted order, consecutive inserts modify the same pages.
		slices.Sort(segmentMembers)
		if err := insertIntoSegment(ctx, tx, segment, segmentMembers); err != nil {
			return fmt.Errorf("insert suggestions: %w", err)
		}
	}
	return nil
}

func insertIntoSegment(ctx context.Context, tx *database.Tx, segment int64, members []Member) error {
	if tx.Dialect == database.MySQL {
		rows := make(database.Rows, len(members))
		for i, member := range members {
			rows[i] = []any{segment, []byte(member)}
		}
		return tx.InsertMissing(ctx, "aftersave_suggestions (segment, member)", rows)
	}
	// For rows this small, a call into SQLite costs more than the insert, so pass all members as one JSON array.
	var elements []byte
	for _, member := range members {
		elements = append(elements, `,"`...)
		elements = hex.AppendEncode(elements, []byte(member))
		elements = append(elements, '"')
	}
	const statement = "INSERT OR IGNORE INTO aftersave_suggestions SELECT ?, unhex(value) FROM json_each(?)"
	_, err := tx.ExecContext(ctx, statement, segment, "["+string(elements[1:])+"]")
	return err
}

func listUnversionedMembers(names []Name) (members []Member) {
	for _, name := range names {
		members = name.appendMembers(members, 0)
	}
	return members
}

// FindMissing implements Set.
func (t Table) FindMissing(ctx context.Context, names []Name) ([]Member, error) {
	var missing []Member
	for where, chunk := range iterateWhereClauses(t.db.Dialect, listUnversionedMembers(names)) {
		var stored []Member
		query := "SELECT member FROM aftersave_suggestions" + where
		if err := t.db.SelectContext(ctx, &stored, query, buildBlobArgs(chunk)...); err != nil {
			return nil, fmt.Errorf("read suggestions: %w", err)
		}
		if len(stored) < len(chunk) {
			isStored := func(member Member) bool { return slices.Contains(stored, member) }
			missing = append(missing, slices.DeleteFunc(chunk, isStored)...)
		}
	}
	return missing, nil
}

func buildBlobArgs(members []Member) []any {
	args := make([]any, len(members))
	for i, member := range members {
		args[i] = []byte(member)
	}
	return args
}

// ScanPrefix implements Set.
func (t Table) ScanPrefix(ctx context.Context, prefix string, after Member, limit int) ([]Member, error) {
	// SQLite stops scanning a segment as soon as its members sort after the first limit results.
	query := "SELECT member FROM aftersave_suggestions WHERE segment IN " +
		database.FormatIDList(listSegments(t.db.Dialect)) + " AND member > ? AND member < ? ORDER BY member LIMIT ?"
	args := []any{[]byte(getScanStart(prefix, after)), []byte(prefix + prefixEnd), limit}
	var members []Member
	// Each suggestion request reads hundreds of members, and sql.RawBytes avoids one copy of each.
	err := database.ScanRows(ctx, t.db, query, args, func(rows *sql.Rows) error {
		var member sql.RawBytes
		err := rows.Scan(&member)
		members = append(members, Member(member))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("scan suggestions: %w", err)
	}
	return members, nil
}

// ReadCheckpoint implements Set. It returns no scans.
func (t Table) ReadCheckpoint(ctx context.Context, _ []string, _ int) (string, [][]Member, error) {
	checkpoint, err := t.db.LoadOrStoreSetting(ctx, checkpointSetting, "")
	return checkpoint, nil, err
}

// ClearMembers implements Set. It deletes in short transactions, so that it does not block saves.
func (t Table) ClearMembers(ctx context.Context, checkpoint string) error {
	for _, segment := range listSegments(t.db.Dialect) {
		if err := t.clearSegment(ctx, segment); err != nil {
			return fmt.Errorf("clear suggestion segment %d: %w", segment, err)
		}
	}
	return t.db.Write(ctx, func(tx *database.Tx) error { return tx.SetSetting(ctx, checkpointSetting, checkpoint) })
}

func (t Table) clearSegment(ctx context.Context, segment int64) error {
	const query = "SELECT member FROM aftersave_suggestions WHERE segment = ? ORDER BY member LIMIT 1 OFFSET ?"
	const statement = "DELETE FROM aftersave_suggestions WHERE segment = ? AND member < ?"
	for {
		var upperBound []byte
		err := t.db.GetContext(ctx, &upperBound, query, segment, deleteBatchSize)
		isLastBatch := errors.Is(err, sql.ErrNoRows)
		if isLastBatch {
			upperBound = []byte(prefixEnd)
		} else if err != nil {
			return err
		}
		err = t.db.Write(ctx, func(tx *database.Tx) error {
			return tx.ExecDeferred(ctx, statement, segment, upperBound)
		})
		if err != nil || isLastBatch {
			return err
		}
	}
}

// FillNames implements Set.
func (t Table) FillNames(ctx context.Context, names []Name, oldCheckpoint, newCheckpoint string) error {
	return t.db.Write(ctx, func(tx *database.Tx) error {
		if err := insertMembers(ctx, tx, listUnversionedMembers(names)); err != nil {
			return err
		}
		return tx.CompareAndSwapSetting(ctx, checkpointSetting, oldCheckpoint, newCheckpoint)
	})
}
