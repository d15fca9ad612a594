package notify

import (
	"context"
	"slices"
	"sync"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/search"
	"aftersave/internal/search/text"
	"aftersave/product"
)

// Matcher finds the topics of a product that have subscriptions. It caches which categories and keyword tokens
// have subscriptions, so a product without any costs only one query, which concurrent calls share.
type Matcher struct {
	store          *subscription.Store
	topicBatcher   *database.Batcher[[]subscription.Topic, []subscription.Topic]
	keywordBatcher *database.Batcher[[]string, []keywordTopic]

	// mu guards the cache below. Entries are never evicted: one whose subscriptions were deleted causes
	// an extra query, but never a wrong delivery.
	mu                  sync.RWMutex
	revision            int64
	hasAllProductsTopic bool
	topicsByFoldedPath  map[string][]subscription.Topic
	keywordTokens       map[string]bool
}

type keywordTopic struct {
	topic subscription.Topic
	query text.Query
}

// NewMatcher returns a Matcher with an empty cache.
func NewMatcher(store *subscription.Store) *Matcher {
	m := &Matcher{
		store:              store,
		topicsByFoldedPath: map[string][]subscription.Topic{},
		keywordTokens:      map[string]bool{},
	}
	m.topicBatcher = database.NewBatcher(m.refreshTopics)
	m.keywordBatcher = database.NewBatcher(m.readKeywordTopics)
	return m
}

// FindTopics returns the subscribed topics that match p.
func (m *Matcher) FindTopics(ctx context.Context, p *product.Product) ([]subscription.Topic, error) {
	ownTopics := []subscription.Topic{subscription.Topic(p.ID)}
	if p.GroupID != "" {
		ownTopics = append(ownTopics, subscription.HashGroup(p.GroupID))
	}
	subscribed, err := m.topicBatcher.Do(ctx, ownTopics)
	if err != nil {
		return nil, err
	}
	topics, document, tokens := m.matchCache(p)
	topics = append(topics, subscribed...)
	if len(tokens) == 0 {
		return topics, nil
	}
	candidates, err := m.keywordBatcher.Do(ctx, tokens)
	if err != nil {
		return nil, err
	}
	for _, candidate := range candidates {
		if candidate.query.Matches(document) {
			topics = append(topics, candidate.topic)
		}
	}
	return topics, nil
}

// matchCache returns the cached topics that match p, the search document of p, and those of its tokens
// that index a keyword topic.
func (m *Matcher) matchCache(
	p *product.Product,
) (topics []subscription.Topic, document text.Document, tokens []string) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.hasAllProductsTopic {
		topics = append(topics, subscription.TopicAllProducts)
	}
	if len(m.topicsByFoldedPath) > 0 {
		for _, category := range p.Categories {
			for path := range product.IterateAncestorPaths(subscription.FoldCategory(category)) {
				topics = append(topics, m.topicsByFoldedPath[path]...)
			}
		}
		topics = sortUnique(topics)
	}
	if len(m.keywordTokens) > 0 {
		document = text.AnalyseFields(search.ExtractFields(p))
		for token := range document.IterateTokens() {
			if m.keywordTokens[token] {
				tokens = append(tokens, token)
			}
		}
	}
	return topics, document, sortUnique(tokens)
}

// refreshTopics returns, for each of topicLists, those of its product and group topics that have subscriptions.
// With the same query, it caches the other topics that were added since the previous call.
func (m *Matcher) refreshTopics(
	ctx context.Context, topicLists [][]subscription.Topic,
) ([][]subscription.Topic, error) {
	m.mu.RLock()
	cachedRevision := m.revision
	m.mu.RUnlock()

	records, err := m.store.ReadTopics(ctx, cachedRevision, slices.Concat(topicLists...))
	if err != nil {
		return nil, err
	}
	isSubscribed := map[subscription.Topic]bool{}
	var added []subscription.TopicRecord
	for _, record := range records {
		if record.Revision == 0 {
			isSubscribed[record.Topic] = true
		} else {
			added = append(added, record)
		}
	}
	if len(added) > 0 {
		m.cacheTopics(added)
	}
	isUnsubscribed := func(topic subscription.Topic) bool { return !isSubscribed[topic] }
	results := make([][]subscription.Topic, len(topicLists))
	for i, topics := range topicLists {
		results[i] = slices.DeleteFunc(slices.Clone(topics), isUnsubscribed)
	}
	return results, nil
}

func (m *Matcher) cacheTopics(records []subscription.TopicRecord) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, record := range records {
		m.revision = max(m.revision, record.Revision)
		switch {
		case record.Topic == subscription.TopicAllProducts:
			m.hasAllProductsTopic = true
		case record.Token != "":
			m.keywordTokens[record.Token] = true
		default:
			path := subscription.FoldCategory(record.Category)
			m.topicsByFoldedPath[path] = sortUnique(append(m.topicsByFoldedPath[path], record.Topic))
		}
	}
}

// readKeywordTopics returns, for each of tokenLists, the keyword topics that its tokens index.
func (m *Matcher) readKeywordTopics(ctx context.Context, tokenLists [][]string) ([][]keywordTopic, error) {
	records, err := m.store.ReadKeywordTopics(ctx, sortUnique(slices.Concat(tokenLists...)))
	if err != nil {
		return nil, err
	}
	topicsByToken := map[string][]keywordTopic{}
	for _, record := range records {
		topic := keywordTopic{topic: record.Topic, query: text.ParseQuery(record.Keyword)}
		topicsByToken[record.Token] = append(topicsByToken[record.Token], topic)
	}
	results := make([][]keywordTopic, len(tokenLists))
	for i, tokens := range tokenLists {
		results[i] = slices.Concat(lookUpValues(topicsByToken, tokens)...)
	}
	return results, nil
}
