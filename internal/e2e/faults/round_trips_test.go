package faults

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

// The product has a photo, and the fixture has a webhook subscription.
func TestIdleSaveIsProcessedWithinTwelveRoundTrips(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.NewMySQLBackend(t))
	mysql := startProxy(t, f.backend.MySQL)
	var mu sync.Mutex
	var queries []string
	mysql.rewriteQueries(func(query string) string {
		mu.Lock()
		defer mu.Unlock()
		queries = append(queries, query)
		return query
	})
	server := f.startServer("--mysql", mysql.dsn)
	photo := apptest.GeneratePhoto(40, 30)
	// Periodic work adds queries to some of the attempts, so one attempt within the limit is enough.
	testenv.WaitUntil(t, "a save within the limit", func() bool {
		mu.Lock()
		queries = nil
		mu.Unlock()
		server.waitForOutcome(server.CreateProduct(apptest.BuildProductForm(f.generateName(), photo)).ID, "done")
		mu.Lock()
		defer mu.Unlock()
		findQuery := func(text string) int {
			index := slices.IndexFunc(queries, func(query string) bool { return strings.Contains(query, text) })
			require.NotEqual(t, -1, index, text)
			return index
		}
		// These are the commit of the save, and that of its job.
		return findQuery("INSERT INTO aftersave_job_timelines")-findQuery("INSERT INTO aftersave_changes") <= 12
	})
}
