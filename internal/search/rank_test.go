package search

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"aftersave/internal/database"
	"aftersave/internal/search/memindex"
	"aftersave/internal/testenv"
)

func TestViewsAndSubscriptionsDeterminePopularityOrder(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend)
		ids := f.addNames("Subscribed", "Viewed", "Subscribed long ago", "Ignored")
		listPopularIDs := func() []int64 {
			f.runStep(f.RankProducts)
			request := newList()
			request.Sort = memindex.SortByPopularity
			return new(f.findPage(request)).ListIDs()
		}
		subscribe := func(subscriptions ...Subscription) {
			require.NoError(t, f.db.Write(t.Context(), func(tx *database.Tx) error {
				return RecordSubscriptions(t.Context(), tx, f.queue, subscriptions)
			}))
		}
		now := f.db.Now()
		subscribe(
			Subscription{ProductID: ids[0], CreatedAt: now},
			Subscription{ProductID: ids[2], CreatedAt: now.Add(-14 * 24 * time.Hour)})
		acceptedCount, err := f.RecordViews(t.Context(), []ViewCount{
			{ProductID: ids[1], Count: 2},
			{ProductID: 999, Count: 50},
			{ProductID: ids[1], Count: 2},
		})
		require.NoError(t, err)
		require.Equal(t, 2, acceptedCount)
		require.Equal(t, 1, f.countRows("aftersave_jobs WHERE kind = '"+RankKind+"'"))
		require.Equal(t, ids, listPopularIDs())

		subscribe(Subscription{ProductID: ids[0], CreatedAt: now, IsRemoved: true})
		require.Equal(t, []int64{ids[1], ids[2], ids[3], ids[0]}, listPopularIDs())

		f.saveChanges(newPatch(ids[1], newNamedInput("Viewed and edited")), newDeletion(ids[2]))
		f.waitForIndexing()
		require.Equal(t, ids[1], listPopularIDs()[0])
		require.Equal(t, 1, f.countRows(interestTable))
	})
}

func TestPopularityHalfLifeIsIndependentOfComputationDay(t *testing.T) {
	testenv.CheckProperty(t, 400, func(t *rapid.T) {
		day := rapid.Int64Range(20_000, 60_000).Draw(t, "day")
		points := rapid.Int64Range(1, 1e9).Draw(t, "points")
		later := day + rapid.Int64Range(0, retentionDays).Draw(t, "wait")
		expected := computePopularity([]interest{{Day: day, Points: points}}, day)
		require.Positive(t, expected)
		actual := computePopularity([]interest{{Day: day - halfLifeDays, Points: 2 * points}}, later)
		require.InDelta(t, expected, actual, 1)
	})
}
