package notify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"aftersave/internal/database"
)

const recipientIndex = "aftersave_deliveries_by_recipient"

// deliveryStore holds all queries on the tables of notices and deliveries.
type deliveryStore struct {
	db *database.DB
}

// insertDeliveries inserts a delivery of noticeIDs[i] for each of writes[i].subscribers. The primary key is the notice
// and the recipient, so a recipient with several matching subscriptions gets one delivery.
func (s *deliveryStore) insertDeliveries(
	ctx context.Context, tx *database.Tx, writes []*noticeWrite, noticeIDs []int64,
) error {
	now := int64(s.db.Now())
	var rows database.Rows
	for i, write := range writes {
		for _, subscriber := range write.subscribers {
			rows = append(rows, []any{noticeIDs[i], subscriber.RecipientID, subscriber.SubscriptionID, now})
		}
	}
	return tx.InsertMissing(ctx, "aftersave_deliveries (notice_id, recipient_id, subscription_id, queued_at)", rows)
}

// readPendingDeliveries returns one page for each of requests.
func (s *deliveryStore) readPendingDeliveries(
	ctx context.Context, requests []pageRequest,
) ([][]pendingDelivery, error) {
	const maxUnionSize = 64
	queries := make([]string, len(requests))
	for i, request := range requests {
		queries[i] = s.buildPageQuery(i, request)
	}
	pages := make([][]pendingDelivery, len(requests))
	for chunk := range slices.Chunk(queries, maxUnionSize) {
		var rows []struct {
			PageIndex int `db:"page_index"`
			pendingDelivery
		}
		if err := s.db.SelectContext(ctx, &rows, strings.Join(chunk, " UNION ALL ")); err != nil {
			return nil, fmt.Errorf("read pending deliveries: %w", err)
		}
		for _, row := range rows {
			pages[row.PageIndex] = append(pages[row.PageIndex], row.pendingDelivery)
		}
	}
	return pages, nil
}

// buildPageQuery returns the query for request. It reads the subscriptions table, which package subscription owns,
// because a separate query would add a round trip to every delivery job.
func (s *deliveryStore) buildPageQuery(pageIndex int, request pageRequest) string {
	order := "ORDER BY aside_until, notice_id"
	if request.newestFirst {
		order = "ORDER BY aside_until DESC, notice_id DESC"
	} else if request.afterNoticeID > 0 {
		order = fmt.Sprintf("AND aside_until = 0 AND notice_id > %d ORDER BY notice_id", request.afterNoticeID)
	}
	const format = `SELECT * FROM (SELECT %d page_index, notice_id, recipient_id, subscription_id, queued_at,
			aside_until, attempts, resent, error,
			EXISTS (SELECT 1 FROM aftersave_subscriptions s WHERE s.id = subscription_id) subscription_exists
		FROM aftersave_deliveries%s WHERE recipient_id = %d AND state = 'pending' %s LIMIT %d) found`
	indexHint := s.db.Dialect.ForceIndex(recipientIndex)
	return fmt.Sprintf(format, pageIndex, indexHint, request.recipientID, order, request.limit)
}

func (s *deliveryStore) hasPendingDeliveries(ctx context.Context, tx *database.Tx, recipientID int64) (bool, error) {
	const query = "SELECT EXISTS (SELECT 1 FROM aftersave_deliveries WHERE recipient_id = ? AND state = 'pending')"
	var hasPending bool
	if err := tx.GetContext(ctx, &hasPending, query, recipientID); err != nil {
		return false, fmt.Errorf("check the pending deliveries of recipient %d: %w", recipientID, err)
	}
	return hasPending, nil
}

// encodeUpdateRow returns a row for updateDeliveries.
func (d *pendingDelivery) encodeUpdateRow(state State, reason string, now database.Time) []any {
	return []any{
		d.NoticeID, d.RecipientID, d.SubscriptionID, int64(d.QueuedAt), int64(d.DeferredUntil), d.AttemptCount,
		int64(now), reason, string(state), d.mailedPrice.String(),
	}
}

// updateDeliveries stores rows. A delivery that was cancelled during an attempt remains cancelled,
// unless that attempt succeeded.
func (s *deliveryStore) updateDeliveries(ctx context.Context, tx *database.Tx, rows database.Rows) error {
	const target = "aftersave_deliveries (notice_id, recipient_id, subscription_id, queued_at, aside_until, " +
		"attempts, updated_at, error, state, mailed_price)"
	const whenUpdatable = "CASE WHEN state = 'pending' OR new.state = 'sent'"
	const assignments = "subscription_id = new.subscription_id, attempts = new.attempts, " +
		"updated_at = new.updated_at, mailed_price = new.mailed_price, " +
		"aside_until = " + whenUpdatable + " THEN new.aside_until ELSE 0 END, " +
		"error = " + whenUpdatable + " THEN new.error ELSE error END, " +
		"state = " + whenUpdatable + " THEN new.state ELSE state END"
	return tx.Upsert(ctx, target, assignments, rows)
}

func (s *deliveryStore) cancelPendingDeliveries(
	ctx context.Context, tx *database.Tx, recipientIDs []int64, reason string,
) error {
	if len(recipientIDs) == 0 {
		return nil
	}
	update := "UPDATE aftersave_deliveries" + tx.Dialect.ForceIndex(recipientIndex) +
		" SET state = 'cancelled', aside_until = 0, error = ?, updated_at = ?" +
		" WHERE state = 'pending' AND recipient_id IN " + database.FormatIDList(recipientIDs)
	if _, err := tx.ExecContext(ctx, update, reason, int64(s.db.Now())); err != nil {
		return fmt.Errorf("cancel pending deliveries: %w", err)
	}
	return nil
}
