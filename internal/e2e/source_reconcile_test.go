package e2e_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/e2e/shoptest"
	"aftersave/internal/ops/monitor"
	"aftersave/internal/source"
	"aftersave/internal/testenv"
	"aftersave/latency"
)

func (f *sourceFixture) waitForProblem(cause latency.Cause) {
	f.t.Helper()
	testenv.WaitUntil(f.t, "the problem "+string(cause), func() bool {
		problems := apptest.GetJSON[monitor.Report](f.Client, "/pipeline").Problems
		return slices.ContainsFunc(problems, func(problem latency.Problem) bool { return problem.Cause == cause })
	})
}

func TestReconcileFindsChangesThatHaveNoOutboxRow(t *testing.T) {
	f := newSourceFixture(t, shoptest.ItemSchema)
	f.shop.InsertItems(4100) // This is more than one page of keys.
	assert.EqualValues(t, 4100, f.startAndLoad().LastReconcile.Created)
	assert.Contains(t, f.MustRunCommand("source", "reconcile"), "0 created, 0 updated, 4100 unchanged, 0 deleted")

	// The view has as many rows as before.
	f.shop.Run(`UPDATE item SET price = 7 WHERE external_id IN (3996, 3997); DELETE FROM item WHERE external_id = 4050;
		INSERT INTO item VALUES (0, 'New', 5, 5, 3)`)
	assert.Contains(t, f.MustRunCommand("source", "reconcile"), "1 created, 2 updated, 4097 unchanged, 1 deleted")
	f.shop.RequireEqualProducts()

	// A process without the flag does not protect the shop's fields.
	unprotected := apptest.StartServer(t, f.shop.Backend)
	unprotected.PatchProduct(f.getProduct("5").ID, apptest.JSON{"price": "1"})
	f.startServer("--reconcile-interval", "1ms")
	testenv.WaitUntil(t, "a periodic reconcile", func() bool { return *f.getProduct("5").Price == "10.00" })
}

func TestEmptiedOrSwappedViewDeletesNothing(t *testing.T) {
	f := newSourceFixture(t, shoptest.ItemSchema)
	f.shop.InsertItems(40)
	f.startAndLoad()

	f.syncChange("ALTER VIEW catalog AS SELECT * FROM item WHERE FALSE", "1", "2")
	f.waitForProblem(monitor.CauseDeletesHeld)
	assert.Contains(t, f.scrapeMetrics(), "aftersave_source_held_deletes 40\n")
	f.shop.RequireEqualProducts()

	f.shop.Run("ALTER VIEW catalog AS SELECT * FROM item")
	f.MustRunCommand("source", "reconcile")
	assert.Zero(t, f.getStatus().HeldDeleteCount)

	// Outbox rows may delete any number of products from a view that still has the others.
	f.syncChange("INSERT INTO $outbox (record_key) SELECT external_id FROM item WHERE external_id > 20; " +
		"DELETE FROM item WHERE external_id > 20")
	f.shop.RequireEqualProducts()

	f.shop.Run("UPDATE item SET external_id = external_id + 100 WHERE external_id <= 11")
	output := f.RunCommand("source", "reconcile")
	assert.Equal(t, 1, output.Status)
	assert.Contains(t, output.Err, "lacks 11 products")
	assert.Equal(t, "Item 1", f.getProduct("1").Name)
	assert.Contains(t, f.MustRunCommand("source", "reconcile", "--allow-deletes"), "11 deleted")
	f.shop.RequireEqualProducts()

	f.shop.Run("DELETE FROM item")
	assert.Contains(t, f.RunCommand("source", "reconcile").Err, "lacks 20 products", "the permission was for one run")
}

func TestBrokenViewKeepsItsOutboxRowsAndTheStorefront(t *testing.T) {
	f := newSourceFixture(t, shoptest.ItemSchema)
	f.shop.InsertItems(2)
	f.startAndLoad()
	f.Stop()

	f.shop.Run("UPDATE item SET price = 3; INSERT INTO $outbox (group_key) VALUES ('1'); RENAME TABLE item TO moved")
	f.startServer()
	f.waitForProblem(monitor.CauseSourceUnreadable)
	assert.Contains(t, f.scrapeMetrics(), "aftersave_source_view_up 0\n")
	assert.EqualValues(t, 1, f.getStatus().Outbox.Length)
	assert.Len(t, getItemNames(f.Client, "/products"), 2)
	f.ExpectStatus(http.StatusConflict, http.MethodPatch, buildExternalPath("1"), apptest.JSON{"price": "1"})

	f.shop.Run("RENAME TABLE moved TO item")
	f.shop.WaitUntilSynced(f.Client)
	f.shop.RequireEqualProducts()
	testenv.WaitUntil(t, "the error to be cleared", func() bool { return f.getStatus().Error == "" })
}

func TestPauseCoversASchemaMigration(t *testing.T) {
	f := newSourceFixture(t, shoptest.ItemSchema)
	f.shop.InsertItems(2)
	f.startAndLoad("--delay-target", "1ms")
	f.MustRunCommand("jobs", "pause", source.SyncKind)
	testenv.WaitUntil(t, "the running attempt to end", func() bool {
		var runningCount int
		query := "SELECT COUNT(*) FROM " + f.shop.GetTable("jobs") + " WHERE kind = ? AND lease <> 0"
		require.NoError(t, f.shop.Get(&runningCount, query, source.SyncKind))
		return runningCount == 0
	})

	f.shop.Run("RENAME TABLE item TO moved; CREATE TABLE item LIKE moved; INSERT INTO $outbox (group_key) VALUES ('1')")
	f.waitForProblem(monitor.CauseOutboxPaused)
	assert.False(t, apptest.GetJSON[monitor.Report](f.Client, "/pipeline").Diagnosis.OnTime)
	assert.Contains(t, f.scrapeMetrics(), "aftersave_outbox_rows 1\n")
	assert.Positive(t, f.getStatus().Outbox.OldestAgeMS)
	assert.Contains(t, f.RunCommand("source", "reconcile").Err, "jobs resume source.sync")
	id := f.getProduct("1").ID

	f.shop.Run("INSERT INTO item SELECT external_id, name, 4, stock, group_id FROM moved")
	f.MustRunCommand("jobs", "resume", source.SyncKind)
	f.shop.WaitUntilSynced(f.Client)
	f.shop.RequireEqualProducts()
	assert.EqualValues(t, 2, f.WaitUntilProcessed(id).Version)
}
