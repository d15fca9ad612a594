package subscription

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"aftersave/internal/database"
)

// Audience selects the active subscribers to one topic through one channel. Its JSON form is stored in notices.
type Audience struct {
	Topic     Topic `json:"topic"`
	IsWebhook bool  `json:"webhook"`
	// AfterRecipientID excludes the recipients up to this id, which a fan-out has already processed.
	AfterRecipientID int64 `json:"after"`
}

// Subscriber holds the fields of a subscription that are needed to create its deliveries.
type Subscriber struct {
	SubscriptionID int64         `db:"id"`
	RecipientID    int64         `db:"recipient_id"`
	Events         EventSet      `db:"events"`
	SubscribedAt   database.Time `db:"created_at"`
	IsWebhook      bool          `db:"-"`
}

// ReadSubscribers returns the first limit subscribers of audience, in order of recipient id.
func (s *Store) ReadSubscribers(ctx context.Context, audience Audience, limit int) ([]Subscriber, error) {
	subscribers, err := s.ReadAudiences(ctx, []Audience{audience}, limit)
	return subscribers[audience], err
}

// ReadAudiences is ReadSubscribers for each of audiences, which must be distinct. It usually takes one query.
func (s *Store) ReadAudiences(ctx context.Context, audiences []Audience, limit int) (map[Audience][]Subscriber, error) {
	// SQLite allows 500 terms in a compound SELECT.
	const maxAudiencesPerQuery = 100
	// Unlike a join, the subquery makes both databases scan the topic index regardless of their statistics.
	const format = `SELECT * FROM (SELECT %d AS audience_index, id, recipient_id, events, created_at
		FROM aftersave_subscriptions%s WHERE topic = %d AND webhook = %t AND recipient_id > %d
			AND (SELECT status FROM aftersave_recipients r WHERE r.id = recipient_id) = 'active'
		ORDER BY recipient_id LIMIT %d) audience`
	indexHint := s.db.Dialect.ForceIndex("aftersave_subscriptions_by_topic")
	subscribers := map[Audience][]Subscriber{}
	for chunk := range slices.Chunk(audiences, maxAudiencesPerQuery) {
		queries := make([]string, len(chunk))
		for i, a := range chunk {
			queries[i] = fmt.Sprintf(format, i, indexHint, a.Topic, a.IsWebhook, a.AfterRecipientID, limit)
		}
		var rows []struct {
			AudienceIndex int `db:"audience_index"`
			Subscriber
		}
		query := strings.Join(queries, " UNION ALL ") + " ORDER BY recipient_id"
		if err := s.db.SelectContext(ctx, &rows, query); err != nil {
			return nil, fmt.Errorf("read subscribers: %w", err)
		}
		for _, row := range rows {
			audience := chunk[row.AudienceIndex]
			row.IsWebhook = audience.IsWebhook
			subscribers[audience] = append(subscribers[audience], row.Subscriber)
		}
	}
	return subscribers, nil
}
