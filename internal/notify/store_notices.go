package notify

import (
	"context"
	"encoding/json"
	"fmt"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
)

// The column named untold holds the JSON array of a notice's remaining audiences.
const (
	noticeColumns = "id, product_id, type, old_price, saved_at, sequence, origin_id, superseded, " +
		"seen_from, seen_until"
	noticeInsertTarget = "aftersave_notices (product_id, type, old_price, saved_at, sequence, origin_id, " +
		"seen_from, seen_until, created_at, body_size, product_name, untold, body)"
)

// encodeInsertRow returns the values of the columns of noticeInsertTarget.
func (n *notice) encodeInsertRow(createdAt database.Time, encodedAudiences string) []any {
	body := n.Body
	if body == nil {
		body = []byte{} // A nil slice would be stored as NULL.
	}
	return []any{
		n.ProductID, int64(n.Event), n.OldPrice.String(), int64(n.SavedAt), n.Sequence, n.OriginID,
		int64(n.SeenFrom), int64(n.SeenUntil), int64(createdAt), len(body), n.ProductName, encodedAudiences, body,
	}
}

// saveNotices inserts or updates the notice of each of writes, and returns its id.
// It does not modify writes, because the transaction may be retried.
func (s *deliveryStore) saveNotices(ctx context.Context, tx *database.Tx, writes []*noticeWrite) ([]int64, error) {
	now := s.db.Now()
	var newRows database.Rows
	var supersededIDs []int64
	for _, write := range writes {
		audiences, err := json.Marshal(write.remainingAudiences)
		if err != nil {
			return nil, fmt.Errorf("encode audiences: %w", err)
		}
		if write.ID != 0 {
			const update = "UPDATE aftersave_notices SET untold = ? WHERE id = ?"
			if err := tx.ExecDeferred(ctx, update, string(audiences), write.ID); err != nil {
				return nil, fmt.Errorf("update notice %d: %w", write.ID, err)
			}
			continue
		}
		newRows = append(newRows, write.encodeInsertRow(now, string(audiences)))
		if write.SupersededID != 0 {
			supersededIDs = append(supersededIDs, write.SupersededID)
		}
	}
	if err := updateNotices(ctx, tx, "superseded = 1", supersededIDs); err != nil {
		return nil, fmt.Errorf("mark superseded notices: %w", err)
	}
	newIDs, err := tx.InsertWithIDs(ctx, noticeInsertTarget, newRows)
	if err != nil {
		return nil, fmt.Errorf("insert notices: %w", err)
	}
	ids := make([]int64, len(writes))
	for i, write := range writes {
		ids[i] = write.ID
		if write.ID == 0 {
			ids[i] = newIDs[0]
			newIDs = newIDs[1:]
		}
	}
	return ids, nil
}

func updateNotices(ctx context.Context, tx *database.Tx, assignment string, ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	update := "UPDATE aftersave_notices" + tx.Dialect.ForcePrimaryKey() + " SET " + assignment
	return tx.ExecDeferred(ctx, update+" WHERE id IN "+database.FormatIDList(ids))
}

func (s *deliveryStore) clearRemainingAudiences(ctx context.Context, tx *database.Tx, noticeIDs []int64) error {
	return updateNotices(ctx, tx, "untold = '[]'", noticeIDs)
}

// readNotices returns notices by id. With withSmallBodies it includes each body of up to maxInlineBodyBytes.
func (s *deliveryStore) readNotices(ctx context.Context, ids []int64, withSmallBodies bool) (map[int64]*notice, error) {
	columns := noticeColumns
	if withSmallBodies {
		// InnoDB reads every column that the outer query names, so the body is named only in a subquery.
		columns += fmt.Sprintf(`, body_size,
			CASE WHEN body_size <= %d THEN (SELECT body FROM aftersave_notices b WHERE b.id = n.id) END AS body`,
			maxInlineBodyBytes)
	}
	return s.selectNotices(ctx, columns, ids)
}

// readBodies returns notices by id, with only ID and Body set.
func (s *deliveryStore) readBodies(ctx context.Context, ids []int64) (map[int64]*notice, error) {
	return s.selectNotices(ctx, "id, body", ids)
}

func (s *deliveryStore) selectNotices(ctx context.Context, columns string, ids []int64) (map[int64]*notice, error) {
	var rows []*notice
	query := "SELECT " + columns + " FROM aftersave_notices n WHERE id IN " + database.FormatIDList(ids)
	if err := s.db.SelectContext(ctx, &rows, query); err != nil {
		return nil, fmt.Errorf("read notices: %w", err)
	}
	notices := make(map[int64]*notice, len(rows))
	for _, row := range rows {
		notices[row.ID] = row
	}
	return notices, nil
}

// readRemainingAudiences returns a notice and its remaining audiences. The error wraps sql.ErrNoRows for an unknown id.
func (s *deliveryStore) readRemainingAudiences(ctx context.Context, id int64) (notice, []subscription.Audience, error) {
	var row struct {
		notice
		Audiences []byte `db:"untold"`
	}
	query := "SELECT " + noticeColumns + ", untold FROM aftersave_notices WHERE id = ?"
	if err := s.db.GetContext(ctx, &row, query, id); err != nil {
		return notice{}, nil, fmt.Errorf("read notice %d: %w", id, err)
	}
	var audiences []subscription.Audience
	if err := json.Unmarshal(row.Audiences, &audiences); err != nil {
		return notice{}, nil, fmt.Errorf("decode the audiences of notice %d: %w", id, err)
	}
	return row.notice, audiences, nil
}

// noticeProgress is a notice with the state of its deliveries.
type noticeProgress struct {
	notice
	// IsPending is true if a delivery is pending, or the fan-out has not finished.
	IsPending bool `db:"is_pending"`
	// LastDroppedAt is when a delivery last ended with reasonChangeReverted or reasonCancelledByOperator, or 0.
	LastDroppedAt database.Time `db:"last_dropped_at"`
}

// readLatestNotices returns, for each of productIDs, the latest notice of each of subscription.OfferEvents.
func (s *deliveryStore) readLatestNotices(ctx context.Context, productIDs []int64) ([][]noticeProgress, error) {
	query := "SELECT " + noticeColumns + `,
		untold NOT IN ('null', '[]')
			OR EXISTS (SELECT 1 FROM aftersave_deliveries WHERE notice_id = n.id AND state = 'pending') AS is_pending,
		(SELECT COALESCE(MAX(updated_at), 0) FROM aftersave_deliveries
			WHERE notice_id = n.id AND error IN (?, ?)) AS last_dropped_at
		FROM (SELECT MAX(id) AS latest_id FROM aftersave_notices
			WHERE product_id IN ` + database.FormatIDList(productIDs) + ` AND type < ? GROUP BY product_id, type) latest
		CROSS JOIN aftersave_notices n ON n.id = latest_id`
	args := []any{reasonChangeReverted, reasonCancelledByOperator, int64(subscription.EventUpdated)}
	var rows []noticeProgress
	if err := s.db.SelectContext(ctx, &rows, query, args...); err != nil {
		return nil, fmt.Errorf("read the latest notices: %w", err)
	}
	rowsByProduct := map[int64][]noticeProgress{}
	for _, row := range rows {
		rowsByProduct[row.ProductID] = append(rowsByProduct[row.ProductID], row)
	}
	return lookUpValues(rowsByProduct, productIDs), nil
}
