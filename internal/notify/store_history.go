package notify

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
)

const whereDelivery = " WHERE notice_id = ? AND recipient_id = ? AND subscription_id = ?"

// listDeliveries returns up to limit deliveries of target with their stored state, newest first.
// If beforeID is positive, it returns only those with a lower id.
func (s *deliveryStore) listDeliveries(
	ctx context.Context, target subscription.Subscription, beforeID int64, limit int,
) ([]Delivery, error) {
	var rows []struct {
		Delivery
		EventType subscription.EventSet `db:"type"`
	}
	if err := s.db.SelectContext(ctx, &rows, s.buildHistoryQuery(target, beforeID, limit)); err != nil {
		return nil, fmt.Errorf("read the deliveries of subscription %d: %w", target.ID, err)
	}
	deliveries := make([]Delivery, len(rows))
	for i, row := range rows {
		deliveries[i] = row.Delivery
		deliveries[i].Event = strings.Join(row.EventType.ListNames(), "")
		deliveries[i].UpdatedAt = max(row.UpdatedAt, row.CreatedAt)
	}
	return deliveries, nil
}

// buildHistoryQuery returns a query that reads at most limit rows of each state from the index and merges them,
// which avoids sorting all deliveries of the recipient.
func (s *deliveryStore) buildHistoryQuery(target subscription.Subscription, beforeID int64, limit int) string {
	if beforeID <= 0 {
		beforeID = math.MaxInt64
	}
	indexRanges := []string{"state = 'pending' AND aside_until > 0"}
	for _, state := range []State{StatePending, StateSent, StateFailed, StateSkipped, StateExpired, StateCancelled} {
		indexRanges = append(indexRanges, fmt.Sprintf("state = '%s' AND aside_until = 0", state))
	}
	const format = `SELECT * FROM (SELECT notice_id, state, attempts, error, updated_at FROM aftersave_deliveries%s
		WHERE recipient_id = %d AND %s AND notice_id < %d AND subscription_id = %d
		ORDER BY notice_id DESC LIMIT %d) head`
	indexHint := s.db.Dialect.ForceIndex(recipientIndex)
	subqueries := make([]string, len(indexRanges))
	for i, indexRange := range indexRanges {
		subqueries[i] = fmt.Sprintf(format, indexHint, target.GetRecipientID(), indexRange, beforeID, target.ID, limit)
	}
	return fmt.Sprintf(`SELECT d.*, type, product_id, product_name, created_at
		FROM (%s) d JOIN aftersave_notices ON id = notice_id
		ORDER BY notice_id DESC LIMIT %d`, strings.Join(subqueries, " UNION ALL "), limit)
}

// lockDelivery locks a delivery of target and returns its state, or subscription.ErrNotFound.
func (s *deliveryStore) lockDelivery(
	ctx context.Context, tx *database.Tx, target subscription.Subscription, noticeID int64,
) (State, error) {
	query := "SELECT state FROM aftersave_deliveries" + whereDelivery + tx.ForUpdate()
	var state State
	err := tx.GetContext(ctx, &state, query, noticeID, target.GetRecipientID(), target.ID)
	if errors.Is(err, sql.ErrNoRows) {
		return "", subscription.ErrNotFound
	}
	if err != nil {
		return "", fmt.Errorf("lock delivery %d: %w", noticeID, err)
	}
	return state, nil
}

func (s *deliveryStore) requeueDelivery(
	ctx context.Context, tx *database.Tx, target subscription.Subscription, noticeID int64,
) error {
	const update = `UPDATE aftersave_deliveries
		SET state = 'pending', aside_until = 0, resent = 1, error = '', queued_at = ?, updated_at = ?` + whereDelivery
	now := int64(s.db.Now())
	return tx.ExecDeferred(ctx, update, now, now, noticeID, target.GetRecipientID(), target.ID)
}

// historyKey groups the deliveries that can be duplicates of each other.
type historyKey struct {
	RecipientID int64                 `db:"recipient_id"`
	ProductID   int64                 `db:"product_id"`
	Event       subscription.EventSet `db:"type"`
}

// sentDelivery holds the fields of a sent delivery that detect duplicates and apply --mail-cooldown.
type sentDelivery struct {
	historyKey
	OriginID    int64         `db:"origin_id"`
	SentAt      database.Time `db:"updated_at"`
	MailedPrice storedPrice   `db:"mailed_price"`
}

// attachHistory sets the history field of deliveries.
func (s *deliveryStore) attachHistory(ctx context.Context, deliveries []*pendingDelivery) error {
	if len(deliveries) == 0 {
		return nil
	}
	var productIDs, recipientIDs []int64
	for _, d := range deliveries {
		productIDs = append(productIDs, d.notice.ProductID)
		recipientIDs = append(recipientIDs, d.RecipientID)
	}
	query := `SELECT recipient_id, product_id, type, COALESCE(NULLIF(origin_id, 0), id) AS origin_id,
			updated_at, mailed_price
		FROM aftersave_notices` + s.db.Dialect.ForceIndex("aftersave_notices_by_product") + `
		CROSS JOIN aftersave_deliveries` + s.db.Dialect.ForcePrimaryKey() + ` ON notice_id = id
		WHERE product_id IN ` + database.FormatIDList(sortUnique(productIDs)) + ` AND type < ?
			AND recipient_id IN ` + database.FormatIDList(sortUnique(recipientIDs)) + " AND state = 'sent'"
	var rows []sentDelivery
	if err := s.db.SelectContext(ctx, &rows, query, int64(subscription.EventUpdated)); err != nil {
		return fmt.Errorf("read sent deliveries: %w", err)
	}
	rowsByKey := map[historyKey][]sentDelivery{}
	for _, row := range rows {
		rowsByKey[row.historyKey] = append(rowsByKey[row.historyKey], row)
	}
	for _, d := range deliveries {
		key := historyKey{RecipientID: d.RecipientID, ProductID: d.notice.ProductID, Event: d.notice.Event}
		d.history = rowsByKey[key]
	}
	return nil
}
