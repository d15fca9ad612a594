// Package updatelog tells every process which products have changed. A transaction that changes what a list or a search
// shows appends the ids of its products, and each process that holds an index follows the log with a Cursor.
package updatelog

import (
	"context"
	"errors"
	"slices"
	"time"

	"aftersave/internal/database"
)

// MySQL assigns the id of a row before its transaction commits, so a row can appear after one with a higher id.
// A cursor therefore keeps reading the ids that it has passed without finding a row.
const (
	// gapLifetime is far longer than a transaction lasts. A gap that remains after it was rolled back.
	gapLifetime = time.Minute
	// maxGapCount limits the size of a query on a cluster, whose ids are not consecutive. The oldest gaps are dropped.
	maxGapCount = 500
	pageSize    = 1000
)

// ErrPositionLost means that the last row that a cursor read no longer exists, because it was pruned or the database
// was restored. The caller must read all products again.
var ErrPositionLost = errors.New("the update log no longer has the position of the cursor")

// gap is an inclusive range of ids for which a cursor has found no row.
type gap struct {
	firstID, lastID int64
	foundAt         time.Time
}

// Cursor is a position in the log. It is not safe for concurrent use.
type Cursor struct {
	db *database.DB
	// last is the row with the highest id that was read. Its time identifies it if a restore has reused the id.
	last row
	gaps []gap
}

// OpenCursor returns a cursor that will read the rows of all transactions that have not committed yet.
func OpenCursor(ctx context.Context, db *database.DB) (*Cursor, error) {
	rows, err := readLastRows(ctx, db, pageSize)
	if err != nil {
		return nil, err
	}
	cursor := &Cursor{db: db}
	if len(rows) == pageSize {
		// Older rows exist, so the ids below these are not a gap.
		cursor.last = rows[pageSize-1]
	}
	for _, r := range slices.Backward(rows) {
		cursor.recordRow(r)
	}
	return cursor, nil
}

// ReadUpdates calls visit with the product ids of each row that was committed since the previous call.
// It takes one query, unless there are pageSize such rows.
func (c *Cursor) ReadUpdates(ctx context.Context, visit func(productIDs []int64)) error {
	for {
		startTime := time.Now()
		rows, err := readRows(ctx, c.db, c.last.ID, c.gaps, pageSize)
		if err != nil {
			return err
		}
		previous := c.last
		isPrevious := func(r row) bool { return r.ID == previous.ID && r.CreatedAt == previous.CreatedAt }
		// The rows of gaps come first, and could fill the page.
		hasPassedGaps := len(rows) < pageSize || rows[len(rows)-1].ID >= previous.ID
		if previous.ID != 0 && hasPassedGaps && !slices.ContainsFunc(rows, isPrevious) {
			return ErrPositionLost
		}
		for _, r := range rows {
			if r.ID != previous.ID {
				visit(decodeIDs(r.ProductIDs))
				c.recordRow(r)
			}
		}
		if len(rows) < pageSize {
			c.gaps = slices.DeleteFunc(c.gaps, func(g gap) bool { return startTime.Sub(g.foundAt) > gapLifetime })
			return nil
		}
	}
}

// recordRow advances the cursor to r, or removes r from its gap.
func (c *Cursor) recordRow(r row) {
	if r.ID > c.last.ID {
		c.gaps = appendGap(c.gaps, gap{firstID: c.last.ID + 1, lastID: r.ID - 1, foundAt: time.Now()})
		c.gaps = c.gaps[max(len(c.gaps)-maxGapCount, 0):]
		c.last = row{ID: r.ID, CreatedAt: r.CreatedAt}
		return
	}
	index := slices.IndexFunc(c.gaps, func(g gap) bool { return g.firstID <= r.ID && r.ID <= g.lastID })
	if index < 0 {
		return
	}
	filled := c.gaps[index]
	parts := appendGap(nil, gap{firstID: filled.firstID, lastID: r.ID - 1, foundAt: filled.foundAt})
	parts = appendGap(parts, gap{firstID: r.ID + 1, lastID: filled.lastID, foundAt: filled.foundAt})
	c.gaps = slices.Replace(c.gaps, index, index+1, parts...)
}

// appendGap omits an empty gap.
func appendGap(gaps []gap, added gap) []gap {
	if added.firstID > added.lastID {
		return gaps
	}
	return append(gaps, added)
}
