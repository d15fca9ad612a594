package e2e_test

import (
	"database/sql"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/e2e/shoptest"
	"aftersave/internal/testenv"
)

// insertWithoutWaiting changes an item and inserts its outbox row. On MariaDB any wait for a lock fails it at once.
// MySQL raises the timeout to its minimum of one second.
func insertWithoutWaiting(shop *shoptest.Shop, tx *sql.Tx, key int) error {
	_, err := tx.Exec(shop.Expand(`SET innodb_lock_wait_timeout = 0;
		UPDATE item SET stock = stock + 1 WHERE external_id = ?;
		INSERT INTO $outbox (record_key) VALUES (?)`), key, key)
	return err
}

// Each writer has its own items, so the only locks that one could wait for are aftersave's. A deadlock needs a wait.
func TestShopNeverWaitsForAftersaveNorAftersaveForTheShop(t *testing.T) {
	const writerCount, roundCount, itemsPerWriter = 4, 60, 10
	f := newSourceFixture(t, shoptest.ItemSchema)
	f.shop.InsertItems(2 * writerCount * itemsPerWriter)
	f.startAndLoad("--reconcile-interval", "1ms")
	apptest.StartWorker(t, f.shop.Backend, f.listFlags()...)

	longTransactions := make([]*sql.Tx, writerCount)
	var writers errgroup.Group
	for writer := range writerCount {
		long := f.shop.MustBegin().Tx
		t.Cleanup(func() { _ = long.Rollback() })
		longTransactions[writer] = long
		random := rand.New(rand.NewPCG(1, uint64(writer)))
		firstKey := 1 + 2*writer*itemsPerWriter
		writers.Go(func() error {
			for range roundCount {
				// The uncommitted rows of the long transaction are interleaved with those that aftersave deletes.
				if err := insertWithoutWaiting(f.shop, long, firstKey+random.IntN(itemsPerWriter)); err != nil {
					return err
				}
				short, err := f.shop.Begin()
				if err != nil {
					return err
				}
				err = insertWithoutWaiting(f.shop, short, firstKey+itemsPerWriter+random.IntN(itemsPerWriter))
				if err := errors.Join(err, short.Commit()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, writers.Wait())

	// Every committed row is consumed while the long transactions are open.
	f.shop.WaitUntilSynced(f.Client)
	f.shop.RequireEqualProducts()
	for i, long := range longTransactions {
		if i%2 == 0 {
			require.NoError(t, long.Commit())
		} else {
			require.NoError(t, long.Rollback())
		}
	}
	f.shop.WaitUntilSynced(f.Client)
	f.shop.RequireEqualProducts()
}

// A full batch is where the server would prefer a scan to the primary key.
func TestFullOutboxBatchSkipsUncommittedRows(t *testing.T) {
	f := newSourceFixture(t, shoptest.ItemSchema)
	f.shop.InsertItems(2)
	f.startAndLoad()
	long := f.shop.MustBegin().Tx
	defer func() { _ = long.Rollback() }()
	require.NoError(t, insertWithoutWaiting(f.shop, long, 1))
	backlog := f.shop.MustBegin()
	insertRows := f.shop.Expand("INSERT INTO $outbox (record_key) SELECT 2 FROM " + shoptest.BuildSequence(1400))
	for range 3 {
		backlog.MustExec(insertRows)
		require.NoError(t, insertWithoutWaiting(f.shop, long, 1))
	}
	backlog.MustExec("UPDATE item SET price = 2 WHERE external_id = 2")
	require.NoError(t, backlog.Commit())
	f.shop.WaitUntilSynced(f.Client)
	f.shop.RequireEqualProducts()
}

func TestBlockedStatementDoesNotLockTheOutboxThroughItsTrigger(t *testing.T) {
	f := newSourceFixture(t, shoptest.ItemSchema)
	f.shop.InsertItems(3)
	f.shop.CreateTriggers("item:external_id")
	holder := f.shop.MustBegin().Tx
	defer func() { _ = holder.Rollback() }()
	require.NoError(t, insertWithoutWaiting(f.shop, holder, 2))

	// This statement runs its trigger for the first item, and then waits for the second.
	var blocked errgroup.Group
	blocked.Go(func() error {
		_, err := f.shop.Exec("SET innodb_lock_wait_timeout = 50; UPDATE item SET price = 5")
		return err
	})
	testenv.WaitUntil(t, "the trigger's uncommitted row", func() bool {
		reader := f.shop.MustBeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelReadUncommitted})
		defer func() { _ = reader.Rollback() }()
		var rowCount int
		require.NoError(t, reader.Get(&rowCount, f.shop.Expand("SELECT COUNT(*) FROM $outbox WHERE record_key = '1'")))
		return rowCount > 0
	})
	require.NoError(t, insertWithoutWaiting(f.shop, holder, 2))
	require.NoError(t, holder.Commit())
	require.NoError(t, blocked.Wait())
}
