package search

import (
	"context"
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"aftersave/internal/search/prefixindex"
	"aftersave/internal/testenv"
)

func TestSuggestOrdersByMatchType(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend)
		ids := f.addNames("RT cable", "감사 카드", "겨울 ㄱㅅ 세트", "ㄱㅅ 스티커", "ㄱㅅ", "가방")
		f.recordViews(ViewCount{ProductID: ids[0], Count: 99}, ViewCount{ProductID: ids[1], Count: 9})
		expected := []string{"ㄱㅅ", "ㄱㅅ 스티커", "겨울 ㄱㅅ 세트", "감사 카드", "RT cable"}
		require.Equal(t, expected, f.suggestNames("ㄳ"))
	})
}

func TestSuggestReturnsPopularNameBeyondFirstScanWindow(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		f := newFixture(t, backend)
		var names []string
		for i := range 150 {
			names = append(names, fmt.Sprintf("Big bolt of galvanised carbon steel %03d", i))
		}
		ids := f.addNames(names...)
		f.recordViews(ViewCount{ProductID: ids[140], Count: 5}, ViewCount{ProductID: ids[120], Count: 2})
		require.Equal(t, []string{names[140], names[120]}, f.suggestNames("b")[:2])
		require.Len(t, f.suggestNames("b"), 10)
		// The number is beyond the length limit of a word key, so all names have the same key.
		require.Equal(t, names[149:], f.suggestNames("bolt of galvanised carbon steel 149"))
	})
}

func (f *fixture) isKeySetComplete() bool {
	current, err := f.readSettings(f.t.Context())
	require.NoError(f.t, err)
	isComplete, _ := f.checkKeySet(f.t.Context(), current, nil, 0)
	return isComplete
}

func (f *fixture) runRedisCommand(command ...any) string {
	var reply string
	require.NoError(f.t, f.redis.Do(f.t.Context(), func(ctx context.Context, client redis.UniversalClient) error {
		result, err := client.Do(ctx, command...).Result()
		reply = fmt.Sprint(result)
		return err
	}))
	return reply
}

func TestRefillRestoresSuggestionsAfterRedisDataLoss(t *testing.T) {
	t.Parallel()
	server, err := testenv.StartRedis("")
	require.NoError(t, err)
	t.Cleanup(server.Close)
	f := newFixture(t, testenv.Backend{DataDirectory: t.TempDir(), Redis: "redis://" + server.Addr})
	key := f.redis.BuildKey("suggestions")
	restartRedis := func() {
		require.NoError(t, server.Start())
		testenv.WaitUntil(t, "redis", func() bool {
			return f.redis.IsUp() && f.sortedSet.PruneMembers(t.Context(), []prefixindex.Member{"none"}) == nil
		})
	}
	requireRecovery := func(name string) {
		t.Helper()
		require.False(t, f.isKeySetComplete())
		require.Equal(t, []string{name}, f.suggestNames(name[:len(name)-2]), "from search")
		f.runStep(f.RefillSuggestions)
		require.True(t, f.isKeySetComplete())
		require.Equal(t, []string{name}, f.suggestNames(name[:3]))
		require.Empty(t, f.findInconsistentIDs())
	}

	f.addNames("Flushed kettle")
	f.runRedisCommand("FLUSHALL")
	requireRecovery("Flushed kettle")

	snapshot := f.runRedisCommand("DUMP", key)
	f.addNames("Restored kettle")
	f.runRedisCommand("RESTORE", key, 0, snapshot, "REPLACE")
	requireRecovery("Restored kettle")

	f.runRedisCommand("SAVE")
	f.addNames("Unsaved kettle")
	server.Kill()
	restartRedis()
	// A new process has not observed the write count of the lost write.
	f = newFixture(t, testenv.Backend{DataDirectory: f.dataDirectory, Redis: "redis://" + server.Addr})
	requireRecovery("Unsaved kettle")

	server.Kill()
	f.addNames("Offline kettle")
	require.Equal(t, []string{"Offline kettle"}, f.suggestNames("offline"))
	restartRedis()
	requireRecovery("Offline kettle")
}

func TestSuggestionsMoveBetweenRedisAndTheTable(t *testing.T) {
	t.Parallel()
	withRedis := testenv.NewMySQLBackend(t)
	withoutRedis := withRedis
	withoutRedis.Redis = ""
	var names []string
	for i, backend := range []testenv.Backend{withoutRedis, withRedis, withoutRedis} {
		f := newFixture(t, backend)
		require.Equal(t, i < 2, f.isKeySetComplete(), "the table is active until the refill job switches to Redis")
		names = append(names, fmt.Sprint("Teapot ", i))
		f.addNames(names[i])
		f.runRefill()
		require.Equal(t, i == 1, f.countRows("aftersave_suggestions") == 0)
		require.ElementsMatch(t, names, f.suggestNames("te"))
		f.stopWorkers()
	}
}

func TestSuggestPrunesMembersOfOutdatedVersions(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	id := f.addNames("Old name")[0]
	f.saveChanges(newPatch(id, newNamedInput("New name")))
	f.waitForIndexing()
	outdatedName := prefixindex.NewName(id, 1, "Old name")
	require.NoError(t, f.sortedSet.PrepareNames(t.Context(), []prefixindex.Name{outdatedName}))
	require.Empty(t, f.suggestNames("old"))
	members, err := f.sortedSet.ScanPrefix(t.Context(), "Nold", "", 10)
	require.NoError(t, err)
	require.Empty(t, members)
	require.Equal(t, []string{"New name"}, f.suggestNames("name"))
}
