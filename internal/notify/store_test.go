package notify

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/testenv"
	"aftersave/product"
)

// emptyCatalog is a product loader that finds no products.
type emptyCatalog struct{}

func (emptyCatalog) LoadWithoutText(context.Context, []int64) ([]product.Product, error) {
	return nil, nil
}

// storeFixture is a database with one mail subscription, and one notice with a pending delivery for it.
type storeFixture struct {
	store         *deliveryStore
	subscriptions *subscription.Store
	target        subscription.Subscription
	noticeID      int64
}

func newStoreFixture(t *testing.T, backend testenv.Backend) storeFixture {
	db, _ := backend.Open(t)
	store := &deliveryStore{db: db}
	subscriptions := subscription.NewStore(db)
	validator := subscription.Validator{Products: emptyCatalog{}, SendsMail: true}
	registry := subscription.NewRegistry(subscriptions, validator, nil, nil)
	result, err := registry.Subscribe(t.Context(), subscription.Request{Email: "ann@example.com"})
	require.NoError(t, err)
	audience := subscription.Audience{Topic: subscription.TopicAllProducts}
	subscribers, err := subscriptions.ReadSubscribers(t.Context(), audience, 10)
	require.NoError(t, err)
	require.Len(t, subscribers, 1)

	write := &noticeWrite{subscribers: subscribers, remainingAudiences: []subscription.Audience{audience}}
	write.notice = notice{ProductID: 7, ProductName: "Mug"}
	write.Event = subscription.EventRestocked
	var noticeIDs []int64
	require.NoError(t, db.Write(t.Context(), func(tx *database.Tx) error {
		noticeIDs, err = store.saveNotices(t.Context(), tx, []*noticeWrite{write})
		require.NoError(t, err)
		return store.insertDeliveries(t.Context(), tx, []*noticeWrite{write}, noticeIDs)
	}))
	return storeFixture{store: store, subscriptions: subscriptions, target: result.Subscription, noticeID: noticeIDs[0]}
}

func (f storeFixture) listDeliveries(t *testing.T) []Delivery {
	deliveries, err := f.store.listDeliveries(t.Context(), f.target, 0, 10)
	require.NoError(t, err)
	return deliveries
}

func TestSentDeliveryIsListedAndCanBeRequeued(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		fixture := newStoreFixture(t, backend)
		store := fixture.store
		recipientID := fixture.target.GetRecipientID()
		reader := newDeliveryReader(store, emptyCatalog{})
		request := pageRequest{recipientID: recipientID, limit: pageSize}
		page, err := reader.readPage(t.Context(), request)
		require.NoError(t, err)
		require.Len(t, page, 1)
		require.True(t, page[0].SubscriptionExists)

		result := &outcome{recipientID: recipientID, now: store.db.Now, hasSentMail: true}
		result.recordAttempt(&page[0], StateSent, nil)
		dispatcher := &Dispatcher{store: store, subscriptions: fixture.subscriptions}
		require.NoError(t, store.db.Write(t.Context(), func(tx *database.Tx) error {
			return dispatcher.writeOutcomes(t.Context(), tx, []*outcome{result})
		}))
		sent := fixture.listDeliveries(t)[0]
		require.Equal(t, StateSent, sent.State)
		require.Equal(t, "product.restocked", sent.Event)
		require.Equal(t, "Mug", sent.ProductName)
		recipient, err := fixture.subscriptions.ReadRecipient(t.Context(), recipientID)
		require.NoError(t, err)
		require.NotZero(t, recipient.MailedAt)

		require.NoError(t, store.db.Write(t.Context(), func(tx *database.Tx) error {
			require.NoError(t, fixture.subscriptions.EnableRecipient(t.Context(), tx, recipientID))
			return store.requeueDelivery(t.Context(), tx, fixture.target, sent.ID)
		}))
		page, err = reader.readPage(t.Context(), request)
		require.NoError(t, err)
		require.True(t, page[0].IsManualRetry)
		require.Equal(t, 1, page[0].AttemptCount)
	})
}

func TestBlockAddressesCancelsPendingDeliveries(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		fixture := newStoreFixture(t, backend)
		address, err := subscription.ParseBlockedAddress("ANN@example.com", "", subscription.StatusUnsubscribed)
		require.NoError(t, err)
		blocklist := NewBlocklist(fixture.store.db)
		require.NoError(t, blocklist.BlockAddresses(t.Context(), []subscription.BlockedAddress{address}))
		require.Equal(t, StateCancelled, fixture.listDeliveries(t)[0].State)

		var blockedEmails []string
		for blocked, err := range fixture.subscriptions.ListBlockedAddresses(t.Context()) {
			require.NoError(t, err)
			blockedEmails = append(blockedEmails, blocked.Email)
		}
		require.Equal(t, []string{"ann@example.com"}, blockedEmails)
	})
}

func TestPrunerFindsOnlyExpiredNotices(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		fixture := newStoreFixture(t, backend)
		lastID, err := newPruner(fixture.store, time.Hour, nil).findLastExpiredNoticeID(t.Context())
		require.NoError(t, err)
		require.Zero(t, lastID)

		lastID, err = newPruner(fixture.store, -time.Hour, nil).findLastExpiredNoticeID(t.Context())
		require.NoError(t, err)
		require.Equal(t, fixture.noticeID, lastID)
		deliveries, err := fixture.store.readOldestDeliveries(t.Context(), lastID, pruneChunkSize)
		require.NoError(t, err)
		expectedKey := deliveryKey{NoticeID: lastID, RecipientID: fixture.target.GetRecipientID()}
		require.Equal(t, []deliveryState{{deliveryKey: expectedKey, State: StatePending}}, deliveries)
	})
}

func TestMatcherFindsCategoryAndKeywordTopics(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		db, _ := backend.Open(t)
		store := subscription.NewStore(db)
		validator := subscription.Validator{Products: emptyCatalog{}, SendsMail: true}
		_, err := subscription.NewRegistry(store, validator, nil, nil).SubscribeAll(t.Context(), []subscription.Request{
			{Email: "ann@example.com", Category: "kitchen"},
			{Email: "ann@example.com", Keyword: "blue mug"},
			{Email: "ann@example.com", Keyword: "red mug"},
		}, false)
		require.NoError(t, err)
		p := &product.Product{ID: 7, Name: "Blue mug", Categories: []string{"Kitchen > Mugs"}}
		topics, err := NewMatcher(store).FindTopics(t.Context(), p)
		require.NoError(t, err)
		require.Len(t, topics, 2)
	})
}

func (emptyCatalog) ReadNames(context.Context, []int64) ([]product.Product, error) { return nil, nil }
