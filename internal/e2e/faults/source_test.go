package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/e2e/shoptest"
	"aftersave/internal/source"
	"aftersave/internal/testenv"
)

const shopItemCount = 40

// sourceFixture is an installation that follows a shop's table. Reconciles are off, so that none can repair a lost row.
type sourceFixture struct {
	*fixture
	shop *shoptest.Shop
	// commitCount counts the shop's transactions that have committed.
	commitCount atomic.Int64
}

func newSourceFixture(t *testing.T, backend testenv.Backend) *sourceFixture {
	f := &sourceFixture{fixture: newFixture(t, backend), shop: shoptest.New(t, backend, shoptest.ItemSchema)}
	f.shop.InsertItems(shopItemCount)
	return f
}

func (f *sourceFixture) listFlags(flags ...string) []string {
	return append(flags, shortLease, "--source-view", f.shop.View, "--reconcile-interval=0")
}

// startShopLoad updates, deletes and inserts items until stop is called. It rolls back every fifth transaction,
// and ignores the errors of an unavailable database, as the shop's users would try again later.
func (f *sourceFixture) startShopLoad() (stop func()) {
	var isStopped atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		random := rand.New(rand.NewPCG(1, 2))
		for sequence := 1; !isStopped.Load(); sequence++ {
			key := 1 + random.IntN(shopItemCount)
			statement := fmt.Sprintf("REPLACE INTO item VALUES (%d, 'Item %d', 10, %[2]d, 1)", key, sequence)
			if random.IntN(8) == 0 {
				statement = fmt.Sprintf("DELETE FROM item WHERE external_id = %d", key)
			}
			ending := "COMMIT"
			if sequence%5 == 0 {
				ending = "ROLLBACK"
			}
			const transaction = "BEGIN; %s; INSERT INTO $outbox (record_key) VALUES (%d); %s"
			if _, err := f.shop.Exec(f.shop.Expand(fmt.Sprintf(transaction, statement, key, ending))); err == nil {
				f.commitCount.Add(1)
			}
			time.Sleep(5 * time.Millisecond)
		}
	})
	stop = func() {
		isStopped.Store(true)
		writer.Wait()
	}
	f.t.Cleanup(stop)
	return stop
}

func (f *sourceFixture) waitForShopCommits() {
	expectedCount := f.commitCount.Load() + 10
	testenv.WaitUntil(f.t, "the shop to commit", func() bool { return f.commitCount.Load() >= expectedCount })
}

// auditShop asserts that the products, and all that is derived from them, converge on the shop's table.
func (f *sourceFixture) auditShop() {
	status := f.shop.WaitUntilSynced(f.getClient())
	require.Zero(f.t, status.RejectedCount)
	f.shop.RequireEqualProducts()
	f.getClient().WaitUntilIdle()
	report, err := runCommand(f.t, "check", "--server", f.getClient().URL, "--token", apptest.Token)
	require.NoError(f.t, err, report)
}

func TestSourceSurvivesKills(t *testing.T) {
	t.Parallel()
	f := newSourceFixture(t, testenv.NewMySQLBackend(t))
	mysql := startProxy(t, f.backend.MySQL)
	f.startServer(f.listFlags(noWorkers)...)

	// The first kill is in the first load, after its save has committed.
	commit := mysql.dropCommitResponse("aftersave_source_state SET revision")
	worker := f.startProcess("work", f.listFlags("--mysql", mysql.dsn)...)
	commit.waitUntilReached(t)
	worker.Kill()

	// The second is directly before a batch of the outbox commits.
	stopLoad := f.startShopLoad()
	commit = mysql.blockCommit("DELETE o FROM JSON_TABLE")
	worker = f.startProcess("work", f.listFlags("--mysql", mysql.dsn)...)
	commit.waitUntilReached(t)
	worker.Kill()
	f.waitForShopCommits()
	stopLoad()

	f.startWorker(f.listFlags()...)
	f.auditShop()
}

func TestSourceSurvivesAMySQLRestart(t *testing.T) {
	t.Parallel()
	backend, mysql := newBackendWithPrivateMySQL(t)
	f := newSourceFixture(t, backend)
	f.startServer(f.listFlags()...)
	f.shop.WaitUntilSynced(f.getClient())

	stopLoad := f.startShopLoad()
	f.waitForShopCommits()
	mysql.Kill()
	require.NoError(t, mysql.Start())
	f.waitForShopCommits()
	stopLoad()
	f.auditShop()
}

func TestFrozenWorkerDoesNotSaveAnOlderReadOfTheView(t *testing.T) {
	t.Parallel()
	f := newSourceFixture(t, testenv.NewMySQLBackend(t))
	mysql := startProxy(t, f.backend.MySQL)
	f.startServer(f.listFlags(noWorkers)...)
	frozen := f.startWorker(f.listFlags("--mysql", mysql.dsn)...)
	f.shop.WaitUntilSynced(f.getClient())

	// The digests are read after the view, and before the transaction begins.
	digestsRead := newBarrier(t)
	mysql.rewriteQueries(func(query string) string {
		if strings.Contains(query, "LEFT JOIN aftersave_source_digests") {
			digestsRead.waitForRelease()
		}
		return query
	})
	const change = "BEGIN; UPDATE item SET stock = ? WHERE external_id = 1; " +
		"INSERT INTO $outbox (record_key) VALUES (1); COMMIT"
	f.shop.Run(change, 2)
	digestsRead.waitUntilReached(t)
	frozen.Pause()
	digestsRead.release()
	finishedCount := len(frozen.Log.FindLines("job finished", source.SyncKind))

	f.shop.Run(change, 3)
	f.startWorker(f.listFlags()...)
	f.shop.WaitUntilSynced(f.getClient())
	frozen.Signal(syscall.SIGCONT)
	testenv.WaitUntil(t, "the frozen attempt to end", func() bool {
		return len(frozen.Log.FindLines("job finished", source.SyncKind)) > finishedCount
	})
	f.auditShop()
}
