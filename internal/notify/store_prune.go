package notify

import (
	"context"
	"fmt"

	"aftersave/internal/database"
)

// deliveryKey is the primary key of a delivery.
type deliveryKey struct {
	NoticeID    int64 `db:"notice_id"`
	RecipientID int64 `db:"recipient_id"`
}

type noticeTimestamp struct {
	ID        int64         `db:"id"`
	CreatedAt database.Time `db:"created_at"`
}

type deliveryState struct {
	deliveryKey
	State State `db:"state"`
}

func (s *deliveryStore) readOldestNotices(ctx context.Context, limit int) ([]noticeTimestamp, error) {
	const query = "SELECT id, created_at FROM aftersave_notices ORDER BY id LIMIT ?"
	var rows []noticeTimestamp
	if err := s.db.SelectContext(ctx, &rows, query, limit); err != nil {
		return nil, fmt.Errorf("read the oldest notices: %w", err)
	}
	return rows, nil
}

func (s *deliveryStore) readOldestDeliveries(
	ctx context.Context, maxNoticeID int64, limit int,
) ([]deliveryState, error) {
	const query = `SELECT notice_id, recipient_id, state FROM aftersave_deliveries
		WHERE notice_id <= ? ORDER BY notice_id, recipient_id LIMIT ?`
	var rows []deliveryState
	if err := s.db.SelectContext(ctx, &rows, query, maxNoticeID, limit); err != nil {
		return nil, fmt.Errorf("read the oldest deliveries: %w", err)
	}
	return rows, nil
}

// deleteUpToKeys deletes the deliveries up to and including each of keys, and the notices before its NoticeID.
func (s *deliveryStore) deleteUpToKeys(ctx context.Context, tx *database.Tx, keys []deliveryKey) error {
	deleteDeliveries := tx.Dialect.BuildDeleteByKey("aftersave_deliveries") +
		" WHERE notice_id < ? OR notice_id = ? AND recipient_id <= ?"
	for _, key := range keys {
		if _, err := tx.ExecContext(ctx, deleteDeliveries, key.NoticeID, key.NoticeID, key.RecipientID); err != nil {
			return fmt.Errorf("delete expired deliveries: %w", err)
		}
		if _, err := tx.ExecContext(ctx, "DELETE FROM aftersave_notices WHERE id < ?", key.NoticeID); err != nil {
			return fmt.Errorf("delete expired notices: %w", err)
		}
	}
	return nil
}
