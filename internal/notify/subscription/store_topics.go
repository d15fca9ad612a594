package subscription

import (
	"context"
	"fmt"
	"slices"

	"aftersave/internal/database"
	"aftersave/internal/search/text"
)

// TopicRecord describes a topic that has subscriptions.
type TopicRecord struct {
	Topic Topic `db:"topic"`
	// Revision orders topics by their commit. It is 0 for the topic of a product or a group.
	Revision int64 `db:"revision"`
	// Token is a search token of Keyword, by which the topic is indexed. Both are empty for other types of topic.
	Token    string `db:"token"`
	Keyword  string `db:"keyword"`
	Category string `db:"category"`
}

// ReadTopics returns, in one query, the topics that were added after afterRevision and those of uncachedTopics
// that have subscriptions. It does not set Keyword.
func (s *Store) ReadTopics(ctx context.Context, afterRevision int64, uncachedTopics []Topic) ([]TopicRecord, error) {
	query := `SELECT topic, revision, token,
		COALESCE((SELECT category FROM aftersave_subscriptions s WHERE s.topic = t.topic LIMIT 1), '') AS category
		FROM aftersave_topics t` + s.db.Dialect.ForceIndex("aftersave_topics_by_revision") + ` WHERE revision > ?
		UNION ALL SELECT topic, revision, token, '' FROM aftersave_topics
		WHERE topic IN ` + database.FormatIDList(uncachedTopics)
	var records []TopicRecord
	if err := s.db.SelectContext(ctx, &records, query, afterRevision); err != nil {
		return nil, fmt.Errorf("read topics: %w", err)
	}
	return records, nil
}

// ReadKeywordTopics returns the topics that are indexed by any of tokens. It sets Topic, Token and Keyword.
func (s *Store) ReadKeywordTopics(ctx context.Context, tokens []string) ([]TopicRecord, error) {
	const maxTokensPerQuery = 200
	var records []TopicRecord
	for chunk := range slices.Chunk(tokens, maxTokensPerQuery) {
		query := "SELECT topic, token, keyword FROM aftersave_topics WHERE token IN " +
			database.BuildPlaceholders(len(chunk))
		var rows []TopicRecord
		if err := s.db.SelectContext(ctx, &rows, query, database.BuildArgs(chunk)...); err != nil {
			return nil, fmt.Errorf("read keyword topics: %w", err)
		}
		records = append(records, rows...)
	}
	return records, nil
}

// insertMissingTopics stores the topics of writes with revision. The topic of a product or group gets revision 0,
// which excludes it from the matcher's cache: there can be too many of them to keep in memory.
func insertMissingTopics(ctx context.Context, tx *database.Tx, writes []*pendingWrite, revision int64) error {
	rows := make(database.Rows, len(writes))
	for i, write := range writes {
		topicRevision := revision
		if write.topic.GetProductID() != 0 || write.GroupID != "" {
			topicRevision = 0
		}
		rows[i] = []any{int64(write.topic), topicRevision, text.ParseQuery(write.Keyword).SelectToken(), write.Keyword}
	}
	return tx.InsertMissing(ctx, "aftersave_topics (topic, revision, token, keyword)", rows)
}

func deleteUnusedTopics(ctx context.Context, tx *database.Tx, topics []Topic) error {
	statement := tx.Dialect.BuildDeleteByKey("aftersave_topics") + " WHERE topic IN " + database.FormatIDList(topics) +
		" AND (SELECT 1 FROM aftersave_subscriptions s WHERE s.topic = aftersave_topics.topic LIMIT 1) IS NULL"
	if _, err := tx.ExecContext(ctx, statement); err != nil {
		return fmt.Errorf("delete unused topics: %w", err)
	}
	return nil
}
