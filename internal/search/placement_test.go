package search

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"aftersave/internal/redisconn"
	"aftersave/internal/search/prefixindex"
	"aftersave/internal/testenv"
	"aftersave/jobs"
)

const megabyte = 1 << 20

// sharedRedis is a server that also holds another program's keys.
type sharedRedis struct {
	*redis.Client
	t       *testing.T
	backend testenv.Backend
}

func startSharedRedis(t *testing.T, backend testenv.Backend, config string) sharedRedis {
	// Latency tracking allocates 24 KB for each command at its first use.
	server, err := testenv.StartRedis("maxmemory 4mb\nlatency-tracking no\n" + config)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	client := redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = client.Close() })
	backend.Redis = "redis://" + server.Addr
	return sharedRedis{Client: client, t: t, backend: backend}
}

func (r sharedRedis) getInfo(field string) int {
	_, rest, _ := strings.Cut(r.Info(r.t.Context()).Val(), "\n"+field+":")
	text, _, _ := strings.Cut(rest, "\r")
	value, err := strconv.Atoi(text)
	require.NoError(r.t, err)
	return value
}

// addSessions adds keys until the server uses percent of maxmemory.
func (r sharedRedis) addSessions(percent int) {
	targetBytes := r.getInfo("maxmemory") * percent / 100
	for index := r.DBSize(r.t.Context()).Val(); r.getInfo("used_memory") < targetBytes; index++ {
		key := fmt.Sprint("session:", index)
		require.NoError(r.t, r.Set(r.t.Context(), key, strings.Repeat("s", 10_000), 0).Err())
	}
}

func (r sharedRedis) setMaxMemory(f *fixture, limit int64) {
	require.NoError(r.t, r.ConfigSet(r.t.Context(), "maxmemory", fmt.Sprint(limit)).Err())
	testenv.WaitUntil(r.t, "the new maxmemory", func() bool { return f.redis.GetMemory().Limit == limit })
}

func (r sharedRedis) hasSuggestions(f *fixture) bool {
	return r.Exists(r.t.Context(), f.redis.BuildKey(redisconn.SuggestionsKey)).Val() == 1
}

// runRefill runs RefillSuggestions until the active set is complete and the epoch no longer changes.
func (f *fixture) runRefill() {
	testenv.WaitUntil(f.t, "the refill", func() bool {
		epoch := f.getEpoch()
		return f.RefillSuggestions(f.t.Context(), &jobs.Job{}) == nil && f.isKeySetComplete() && f.getEpoch() == epoch
	})
}

func (f *fixture) getEpoch() string {
	current, err := f.readSettings(f.t.Context())
	require.NoError(f.t, err)
	return current.epoch
}

func (f *fixture) getCurrentKeySet() prefixindex.Set {
	return f.getKeySet(settings{epoch: f.getEpoch()})
}

func (f *fixture) waitForRestriction(expected redisconn.Reason) {
	testenv.WaitUntil(f.t, "the restriction "+string(expected), func() bool {
		return f.redis.IsUp() && f.redis.GetRestriction().Reason == expected
	})
}

// addLongNames adds products with 10 keys each.
func (f *fixture) addLongNames(productCount int) {
	names := make([]string, productCount)
	for index := range names {
		names[index] = fmt.Sprint("Kettle aa bb cc dd ee ff gg hh ", index)
	}
	f.addNames(names...)
}

// requireSuggestionsWork saves a product with name, and asserts that a prefix of its first word finds it without a
// refill.
func (f *fixture) requireSuggestionsWork(name string) {
	f.t.Helper()
	epoch := f.getEpoch()
	id := f.addNames("Previous name")[0]
	f.saveChanges(newPatch(id, newNamedInput(name)))
	f.waitForIndexing()
	require.Equal(f.t, []string{name}, f.suggestNames(name[:3]))
	require.Len(f.t, f.suggestNames("ket"), 10)
	require.Empty(f.t, f.findInconsistentIDs())
	f.runStep(f.RefillSuggestions)
	require.Equal(f.t, epoch, f.getEpoch())
}

func TestSuggestionsRespectRedisMemoryQuota(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		r := startSharedRedis(t, backend, "maxmemory-policy allkeys-lru")
		r.addSessions(50)
		f := newFixture(t, r.backend)
		otherProcess := newFixture(t, r.backend)
		f.addLongNames(500)
		usedBytes := r.MemoryUsage(t.Context(), f.redis.BuildKey(redisconn.SuggestionsKey), 0).Val()
		require.Less(t, usedBytes, int64(4*megabyte/5))
		require.Empty(t, f.findInconsistentIDs(), "Verify must skip suggestions while a refill is pending")

		f.runRefill()
		require.False(t, r.hasSuggestions(f))
		otherProcess.waitForRestriction(redisconn.ReasonMemory)
		require.Contains(t, otherProcess.redis.GetRestriction().Detail, "may take 819 KiB of its maxmemory of 4.0 MiB")
		otherProcess.requireSuggestionsWork("Walnut shelf")

		r.setMaxMemory(otherProcess, 16*megabyte)
		r.setMaxMemory(f, 16*megabyte)
		f.runRefill()
		require.True(t, r.hasSuggestions(f))
		require.Zero(t, f.countRows("aftersave_suggestions"))
		otherProcess.waitForRestriction("")
		f.requireSuggestionsWork("Oak shelf")

		r.setMaxMemory(f, 5*megabyte)
		require.False(t, r.hasSuggestions(f), "the poll frees the memory, without a job")
		f.runRefill()
		f.requireSuggestionsWork("Birch shelf")
		require.Zero(t, r.getInfo("evicted_keys"))
	})
}

func TestSuggestionsMoveToTableWhenOtherKeysFillRedis(t *testing.T) {
	t.Parallel()
	r := startSharedRedis(t, testenv.NewSQLiteBackend(t), "maxmemory-policy allkeys-lru")
	f := newFixture(t, r.backend)
	f.addLongNames(30)
	f.runRefill()
	require.True(t, r.hasSuggestions(f))

	testenv.WaitUntil(t, "the deletion of the suggestions", func() bool {
		r.addSessions(93)
		return !r.hasSuggestions(f)
	})
	r.addSessions(93)
	f.waitForRestriction(redisconn.ReasonMemory)
	require.Zero(t, f.redis.GetReadySetCapacity())
	f.addLongNames(300)
	f.runRefill()
	f.requireSuggestionsWork("Walnut shelf")
	require.False(t, r.hasSuggestions(f))
	require.Zero(t, r.getInfo("evicted_keys"))
}

func TestSuggestionsMoveToTableWhenRedisRejectsWrites(t *testing.T) {
	t.Parallel()
	r := startSharedRedis(t, testenv.NewSQLiteBackend(t), "maxmemory-policy noeviction")
	f := newFixture(t, r.backend)
	f.addLongNames(30)
	r.setMaxMemory(f, megabyte/4)
	require.False(t, r.hasSuggestions(f))

	f = newFixture(t, r.backend)
	f.waitForRestriction(redisconn.ReasonMemory)
	f.runRefill()
	f.requireSuggestionsWork("Walnut shelf")
}

func TestSuggestionsWorkWithRestrictedCommands(t *testing.T) {
	t.Parallel()
	for _, rule := range []string{"-@dangerous", "-@scripting"} {
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			r := startSharedRedis(t, testenv.NewSQLiteBackend(t), "user limited on >secret ~aftersave:* +@all "+rule)
			r.backend.Redis = "redis://limited:secret@" + r.Options().Addr
			f := newFixture(t, r.backend)
			f.addLongNames(12)
			f.requireSuggestionsWork("Walnut shelf")
			require.False(t, r.hasSuggestions(f))
			require.Equal(t, redisconn.ReasonUnknownLimit, f.redis.GetRestriction().Reason)
		})
	}
}

func TestADeniedCommandIsNotAnOutage(t *testing.T) {
	t.Parallel()
	r := startSharedRedis(t, testenv.NewSQLiteBackend(t), "user default on nopass ~* +@all -zpopmin")
	_, conn := r.backend.Open(t)
	require.Error(t, conn.Do(t.Context(), func(ctx context.Context, client redis.UniversalClient) error {
		return client.ZPopMin(ctx, conn.BuildKey("ready")).Err()
	}))
	require.True(t, conn.IsUp())
	require.Equal(t, redisconn.ReasonDeniedCommand, conn.GetRestriction().Reason)
	require.Contains(t, conn.GetRestriction().Detail, "zpopmin")
	require.Zero(t, conn.GetReadySetCapacity())
}

func TestRefillRecoversSavesWrittenToRestoredSortedSet(t *testing.T) {
	t.Parallel()
	r := startSharedRedis(t, testenv.NewSQLiteBackend(t), "")
	f := newFixture(t, r.backend)
	f.addLongNames(12)
	require.NoError(t, f.startEpoch(t.Context(), f.table))
	_, err := f.refillBatch(t.Context())
	require.NoError(t, err)
	f.addNames("Walnut shelf")
	f.runRefill()
	require.Equal(t, []string{"Walnut shelf"}, f.suggestNames("wal"))
}

func TestAnEmptyNamespaceIsRefilled(t *testing.T) {
	t.Parallel()
	backend := testenv.NewMySQLBackend(t)
	f := newFixture(t, backend)
	f.addLongNames(12)
	f.stopWorkers()
	f.runRedisCommand("UNLINK", f.redis.BuildKey(redisconn.SuggestionsKey))

	f = newFixture(t, backend)
	f.runRefill()
	f.requireSuggestionsWork("Walnut shelf")
	testenv.WaitUntil(t, "the expiry that frees an abandoned namespace", func() bool {
		return f.runRedisCommand("TTL", f.redis.BuildKey(redisconn.SuggestionsKey)) != "-1"
	})
}
