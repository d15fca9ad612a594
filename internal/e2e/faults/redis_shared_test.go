package faults

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/redisconn"
	"aftersave/internal/testenv"
	"aftersave/jobs"
)

const sessionCount = 2000

// createDocumentedUser runs the ACL SETUSER command of the manual, followed by extraRules.
func (r privateRedis) createDocumentedUser(t *testing.T, extraRules ...any) {
	manual, err := os.ReadFile("../../../docs/operations.md")
	require.NoError(t, err)
	var command []any
	for word := range strings.FieldsSeq(regexp.MustCompile("(?s)ACL SETUSER[^`]+").FindString(string(manual))) {
		if word != `\` {
			command = append(command, strings.Trim(word, "'"))
		}
	}
	require.NoError(t, r.client.Do(t.Context(), append(command, extraRules...)...).Err())
}

// requireNoDeniedCommand ignores CLIENT, with which the client library announces optional features.
func (r privateRedis) requireNoDeniedCommand(t *testing.T) {
	entries, err := r.client.ACLLog(t.Context(), 100).Result()
	require.NoError(t, err)
	for _, entry := range entries {
		require.True(t, strings.HasPrefix(entry.Object, "client"), "%s was denied", entry.Object)
	}
}

// addSessions limits the server to 8 MB, and fills about 3 MB with another program's keys.
func (r privateRedis) addSessions(t *testing.T, keyPrefix string) {
	require.NoError(t, r.client.ConfigSet(t.Context(), "maxmemory", "8mb").Err())
	require.NoError(t, r.client.ConfigSet(t.Context(), "maxmemory-policy", "allkeys-lru").Err())
	pipe := r.client.Pipeline()
	for index := range sessionCount {
		pipe.Set(t.Context(), fmt.Sprint(keyPrefix, index), strings.Repeat("s", 1400), 0)
	}
	_, err := pipe.Exec(t.Context())
	require.NoError(t, err)
}

func (r privateRedis) requireNoEviction(t *testing.T) {
	require.Contains(t, r.client.Info(t.Context(), "stats").Val(), "\nevicted_keys:0\r")
}

// importLongNames imports products whose suggestions would take about 6 MB of Redis.
func (f *fixture) importLongNames() {
	var csv strings.Builder
	csv.WriteString("name\n")
	for index := range 3000 {
		fmt.Fprintf(&csv, "Kettle a b c d e f g h i j k l m n o %d\n", index)
	}
	path := filepath.Join(f.t.TempDir(), "products.csv")
	require.NoError(f.t, os.WriteFile(path, []byte(csv.String()), 0o600))
	f.getClient().MustRunCommand("import", path)
	f.getClient().WaitUntilIdle()
}

// waitForSuggestion saves a product, and waits until a part of its first word finds it.
func (f *fixture) waitForSuggestion() {
	f.getClient().WaitUntilProcessed(f.getClient().CreateProduct(buildProductBody("Walnut shelf")).ID)
	testenv.WaitUntil(f.t, "a suggestion", func() bool {
		return strings.Contains(string(f.getClient().ExpectStatus(http.StatusOK, http.MethodGet, "/suggest?q=wal",
			nil).Body), "Walnut")
	})
}

func (f *fixture) waitForRestriction(expected redisconn.Reason) {
	testenv.WaitUntil(f.t, "the restriction "+string(expected), func() bool {
		return apptest.GetJSON[jobs.Stats](f.getClient(), "/queues").RedisRestriction.Reason == expected
	})
}

func newFixtureWithRedisUser(t *testing.T, backend testenv.Backend, extraRules ...any) (*fixture, privateRedis) {
	r := startRedis(t, "")
	r.createDocumentedUser(t, extraRules...)
	backend.Redis = "redis://aftersave:PASSWORD@" + r.Addr + "/1"
	return newFixture(t, backend), r
}

func TestSuggestionsEvictNoKeyOfOtherApplications(t *testing.T) {
	t.Parallel()
	f, r := newFixtureWithRedisUser(t, testenv.NewMySQLBackend(t))
	r.addSessions(t, "session:")
	server := f.startServer(noWorkers)
	f.startWorker()
	f.importLongNames()
	f.waitForSuggestion()
	f.waitForRestriction(redisconn.ReasonMemory)
	r.requireNoEviction(t)
	r.requireNoDeniedCommand(t)
	server.MustRunCommand("check")

	metrics := server.ExpectStatus(http.StatusOK, http.MethodGet, "/metrics", nil).Body
	require.Contains(t, string(metrics), `aftersave_redis_restricted{reason="memory"} 1`)
	testenv.WaitUntil(t, "the warning", func() bool {
		return len(server.Log.FindLines("redis is restricted", "")) == 1
	})
	testenv.WaitUntil(t, "the verdict", func() bool {
		report := server.ExpectStatus(http.StatusOK, http.MethodGet, "/pipeline", nil).Body
		return strings.Contains(string(report), "maxmemory of 8.0 MiB")
	})
}

func TestBacklogStaysWithinRedisMemoryLimit(t *testing.T) {
	t.Parallel()
	f, r := newFixtureWithPrivateRedis(t)
	require.NoError(t, r.client.ConfigSet(t.Context(), "maxmemory", "4mb").Err())
	f.startServer(noWorkers)
	const capacity = 4 << 20 / 200 / redisconn.MemberBytes
	for range 2 * capacity {
		f.createProduct(buildProductBody(f.generateName()))
	}
	testenv.WaitUntil(t, "a full ready set", func() bool {
		return r.client.ZCard(t.Context(), f.buildRedisKey(readyKey)).Val() == capacity
	})
	f.startWorker()
	f.auditState()
}

func TestTheDocumentedRedisUserHasEveryCommand(t *testing.T) {
	t.Parallel()
	f, r := newFixtureWithRedisUser(t, testenv.NewMySQLBackend(t))
	server := f.startServer()
	f.runUnderLoad(func(*workload) {})
	r.requireNoDeniedCommand(t)
	require.Empty(t, server.Log.FindLines("redis is restricted", ""))
}

func TestDeniedRedisCommandsAreNotAnOutage(t *testing.T) {
	t.Parallel()
	for rule, expected := range map[string]redisconn.Reason{
		"-@dangerous": redisconn.ReasonUnknownLimit,
		"-@blocking":  redisconn.ReasonDeniedCommand,
	} {
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			f, _ := newFixtureWithRedisUser(t, testenv.NewSQLiteBackend(t), rule)
			server := f.startServer()
			f.waitForSuggestion()
			f.waitForRestriction(expected)
			server.MustRunCommand("check")
			const outageMessage = "redis is unavailable; working from the database until it returns"
			for _, line := range server.Log.FindLines(outageMessage, "") {
				require.Regexp(t, "timeout|deadline", line["error"], "only a slow machine may cause an outage")
			}
		})
	}
}
