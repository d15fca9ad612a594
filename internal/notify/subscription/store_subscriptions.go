package subscription

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"aftersave/internal/database"
)

const recipientIndex = "aftersave_subscriptions_by_recipient"

// subscriptionRow is a subscription joined with its recipient.
type subscriptionRow struct {
	ID          int64         `db:"id"`
	RecipientID int64         `db:"recipient_id"`
	Topic       Topic         `db:"topic"`
	IsWebhook   bool          `db:"webhook"`
	Events      EventSet      `db:"events"`
	CreatedAt   database.Time `db:"created_at"`
	GroupID     string        `db:"group_id"`
	Category    string        `db:"category"`
	Keyword     string        `db:"keyword"`
	Address     string        `db:"address"`
	Language    string        `db:"language"`
	Status      Status        `db:"status"`
	Reason      string        `db:"reason"`
}

func (row subscriptionRow) buildSubscription() Subscription {
	built := Subscription{
		ID:        row.ID,
		ProductID: row.Topic.GetProductID(),
		GroupID:   row.GroupID,
		Category:  row.Category,
		Keyword:   row.Keyword,
		Events:    row.Events.ListNames(),
		Language:  row.Language,
		Status:    row.Status,
		CreatedAt: row.CreatedAt,
		key:       uniqueKey{recipientID: row.RecipientID, topic: row.Topic},
	}
	if row.IsWebhook {
		built.WebhookURL = row.Address
	} else {
		built.Email = row.Address
	}
	if row.Status == StatusDisabled {
		built.Reason = row.Reason
	}
	return built
}

// selectSubscriptions returns the subscriptions that match condition. The indexHint parameter may be empty.
func selectSubscriptions(
	ctx context.Context, reader database.Reader, indexHint, condition string, args ...any,
) ([]Subscription, error) {
	// The left join makes both databases read the subscriptions table first.
	query := `SELECT s.id AS id, recipient_id, topic, webhook, events, created_at, group_id, category, keyword,
			address, language, status, reason
		FROM aftersave_subscriptions s` + indexHint + `
		LEFT JOIN aftersave_recipients r ON r.id = recipient_id WHERE ` + condition
	var rows []subscriptionRow
	if err := reader.SelectContext(ctx, &rows, query, args...); err != nil {
		return nil, fmt.Errorf("read subscriptions: %w", err)
	}
	subscriptions := make([]Subscription, len(rows))
	for i, row := range rows {
		subscriptions[i] = row.buildSubscription()
	}
	return subscriptions, nil
}

// ListSubscriptions returns up to filter.Limit subscriptions, newest first and without secrets.
func (s *Store) ListSubscriptions(ctx context.Context, filter Filter) ([]Subscription, error) {
	condition := "1 = 1"
	var args []any
	address := strings.TrimSpace(filter.Address)
	if address != "" {
		condition += " AND recipient_id = (SELECT id FROM aftersave_recipients WHERE address_key = ?)"
		args = append(args, []byte(parseAddressKey(address)))
	}
	if filter.ProductID > 0 {
		condition += " AND topic = ?"
		args = append(args, filter.ProductID)
	}
	if filter.GroupID != "" {
		condition += " AND topic = ?"
		args = append(args, int64(HashGroup(filter.GroupID)))
	}
	if filter.Before > 0 {
		condition += " AND s.id < ?"
		args = append(args, filter.Before)
	}
	args = append(args, filter.Limit)
	return selectSubscriptions(ctx, s.db, "", condition+" ORDER BY s.id DESC LIMIT ?", args...)
}

// ReadSubscription returns the subscription with the given id, without its secret, or ErrNotFound.
func (s *Store) ReadSubscription(ctx context.Context, id int64) (Subscription, error) {
	return readSubscription(ctx, s.db, id)
}

func readSubscription(ctx context.Context, reader database.Reader, id int64) (Subscription, error) {
	found, err := selectSubscriptions(ctx, reader, "", "s.id = ?", id)
	if err != nil {
		return Subscription{}, err
	}
	if len(found) == 0 {
		return Subscription{}, ErrNotFound
	}
	return found[0], nil
}

func readRecipientSubscriptions(ctx context.Context, tx *database.Tx, recipientID int64) ([]Subscription, error) {
	return selectSubscriptions(ctx, tx, "", "recipient_id = ?", recipientID)
}

func readSubscriptionsByKey(
	ctx context.Context, tx *database.Tx, keys []uniqueKey,
) (map[uniqueKey]Subscription, error) {
	// SQLite is slow to plan a query with many OR terms.
	const maxKeysPerQuery = 50
	subscriptions := map[uniqueKey]Subscription{}
	for chunk := range slices.Chunk(keys, maxKeysPerQuery) {
		terms := make([]string, len(chunk))
		for i, key := range chunk {
			terms[i] = fmt.Sprintf("recipient_id = %d AND topic = %d", key.recipientID, key.topic)
		}
		found, err := selectSubscriptions(ctx, tx, tx.Dialect.ForceIndex(recipientIndex), strings.Join(terms, " OR "))
		if err != nil {
			return nil, err
		}
		for _, s := range found {
			subscriptions[s.key] = s
		}
	}
	return subscriptions, nil
}

// readCategorySubscriptions returns rows in which only RecipientID, Category and Topic are set.
func readCategorySubscriptions(ctx context.Context, tx *database.Tx, recipientIDs []int64) ([]subscriptionRow, error) {
	query := "SELECT recipient_id, category, topic FROM aftersave_subscriptions" +
		tx.Dialect.ForceIndex(recipientIndex) +
		" WHERE recipient_id IN " + database.FormatIDList(recipientIDs) + " AND topic < 0 AND category <> ''"
	var rows []subscriptionRow
	if err := tx.SelectContext(ctx, &rows, query); err != nil {
		return nil, fmt.Errorf("read category subscriptions: %w", err)
	}
	return rows, nil
}

// FindSubscriptionID returns the id of a subscription of recipientID to event and any of topics, or 0 if none exists.
func (s *Store) FindSubscriptionID(
	ctx context.Context, recipientID int64, event EventSet, topics []Topic,
) (int64, error) {
	query := "SELECT id FROM aftersave_subscriptions WHERE recipient_id = ? AND events & ? <> 0 AND topic IN " +
		database.FormatIDList(topics) + " LIMIT 1"
	var id int64
	err := s.db.GetContext(ctx, &id, query, recipientID, int64(event))
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return 0, fmt.Errorf("find a subscription of recipient %d: %w", recipientID, err)
	}
	return id, nil
}

// upsertSubscriptions inserts the subscription of each of writes, or adds its events to the existing subscription.
func upsertSubscriptions(ctx context.Context, tx *database.Tx, writes []*pendingWrite, now database.Time) error {
	rows := make(database.Rows, len(writes))
	for i, w := range writes {
		isWebhook := w.WebhookURL != ""
		rows[i] = []any{
			w.recipient.ID, int64(w.topic), isWebhook, int64(w.eventSet), int64(now), w.GroupID, w.Category, w.Keyword,
		}
	}
	const target = "aftersave_subscriptions" +
		" (recipient_id, topic, webhook, events, created_at, group_id, category, keyword)"
	return tx.Upsert(ctx, target, "events = events | new.events", rows)
}

// deleteSubscriptions deletes subscriptions, and those of their topics that no other subscription uses.
func deleteSubscriptions(ctx context.Context, tx *database.Tx, subscriptions []Subscription) error {
	ids := make([]int64, len(subscriptions))
	topics := make([]Topic, len(subscriptions))
	for i, s := range subscriptions {
		ids[i] = s.ID
		topics[i] = s.key.topic
	}
	if err := tx.DeleteByKey(ctx, "aftersave_subscriptions", "id", ids); err != nil {
		return fmt.Errorf("delete subscriptions: %w", err)
	}
	return deleteUnusedTopics(ctx, tx, topics)
}
