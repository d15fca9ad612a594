package e2e_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/e2e/shoptest"
	"aftersave/internal/notify"
	"aftersave/internal/source"
	"aftersave/internal/testenv"
	"aftersave/internal/web/problem"
	"aftersave/internal/web/view"
	"aftersave/product"
)

// sourceFixture is a shop, and a server that follows its view.
type sourceFixture struct {
	*apptest.App
	t              *testing.T
	shop           *shoptest.Shop
	imageDirectory string
}

// newSourceFixture calls t.Parallel, and starts no server.
func newSourceFixture(t *testing.T, schemaSQL string) *sourceFixture {
	t.Parallel()
	shop := shoptest.New(t, testenv.NewMySQLBackend(t), schemaSQL)
	return &sourceFixture{t: t, shop: shop, imageDirectory: t.TempDir()}
}

func (f *sourceFixture) listFlags() []string {
	return []string{"--source-view", f.shop.View, "--source-image-dir", f.imageDirectory, "--allow-private-urls"}
}

func (f *sourceFixture) startServer(flags ...string) {
	f.App = apptest.StartServer(f.t, f.shop.Backend, append(f.listFlags(), flags...)...)
}

func (f *sourceFixture) startAndLoad(flags ...string) source.Status {
	f.startServer(flags...)
	return f.shop.WaitUntilSynced(f.Client)
}

// syncChange runs statements and inserts an outbox row for each of keys, in one transaction, and waits for the saves.
func (f *sourceFixture) syncChange(statements string, keys ...string) source.Status {
	f.t.Helper()
	var args []any
	for _, key := range keys {
		statements += "; INSERT INTO $outbox (record_key) VALUES (?)"
		args = append(args, key)
	}
	f.shop.Run("BEGIN; "+statements+"; COMMIT", args...)
	return f.shop.WaitUntilSynced(f.Client)
}

func (f *sourceFixture) getStatus() source.Status {
	return apptest.GetJSON[source.Status](f.Client, "/source")
}

func buildExternalPath(key string) string { return "/products/external/" + url.PathEscape(key) }

func (f *sourceFixture) getProduct(key string) view.Product {
	f.t.Helper()
	return apptest.GetJSON[view.Product](f.Client, buildExternalPath(key))
}

func (f *sourceFixture) getProcessedProduct(key string) view.Product {
	f.t.Helper()
	return f.WaitUntilProcessed(f.getProduct(key).ID)
}

func (f *sourceFixture) requireNoProduct(key string) {
	f.t.Helper()
	f.ExpectStatus(http.StatusNotFound, http.MethodGet, buildExternalPath(key), nil)
}

func (f *sourceFixture) readLastActor(key string) (actor string) {
	query := "SELECT actor FROM " + f.shop.GetTable("changes") + " WHERE product_id = ? ORDER BY version DESC LIMIT 1"
	require.NoError(f.t, f.shop.Get(&actor, query, f.getProduct(key).ID))
	return actor
}

func (f *sourceFixture) writePhoto(name string, width int) {
	path := filepath.Join(f.imageDirectory, name)
	require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(f.t, os.WriteFile(path, apptest.GeneratePhoto(width, 30), 0o600))
}

func (f *sourceFixture) scrapeMetrics() string {
	return string(f.ExpectStatus(http.StatusOK, http.MethodGet, "/metrics", nil).Body)
}

// subscribeWebhook subscribes a new endpoint, and returns a function that lists its events once all are delivered.
func (f *sourceFixture) subscribeWebhook(body apptest.JSON) (listEvents func() []string) {
	endpoint := startEndpoint(f.t, nil)
	body["webhook_url"] = endpoint.URL
	f.ExpectStatus(http.StatusCreated, http.MethodPost, "/subscriptions", body)
	return func() []string {
		waitForJobs(f.t, f.Client, product.PostprocessKind, notify.FanOutKind, notify.DeliverKind)
		return endpoint.listSummaries()
	}
}

func TestOutboxRowsAreProcessedIfAndOnlyIfTheyCommit(t *testing.T) {
	f := newSourceFixture(t, shoptest.ItemSchema)
	f.shop.InsertItems(8)
	f.startAndLoad()
	f.shop.RequireEqualProducts()

	// The row with the lower id commits after a later one has been processed.
	late := f.shop.MustBegin()
	late.MustExec(f.shop.Expand("UPDATE item SET price = 11 WHERE external_id = 1; " +
		"INSERT INTO $outbox (record_key) VALUES ('1')"))
	f.shop.Run("BEGIN; UPDATE item SET price = 1 WHERE external_id = 2; " +
		"INSERT INTO $outbox (record_key) VALUES ('2'); ROLLBACK")
	f.syncChange("DELETE FROM item WHERE external_id = 3; INSERT INTO item VALUES (9, 'New', 5, 5, 3)", "3", "9", "9")
	assert.Equal(t, "10.00", *f.getProduct("1").Price)
	require.NoError(t, late.Commit())
	f.shop.WaitUntilSynced(f.Client)
	f.shop.RequireEqualProducts()
	assert.EqualValues(t, 1, f.getProduct("2").Version)

	// A group covers the rows that join it, those that leave it, and those that are deleted from it.
	f.syncChange(`UPDATE item SET group_id = 2 WHERE external_id = 1;
		UPDATE item SET group_id = 7 WHERE external_id = 5;
		DELETE FROM item WHERE external_id = 6; INSERT INTO $outbox (group_key) VALUES ('2')`)
	f.shop.RequireEqualProducts()

	// The server would find the row 4 for the key 4abc. The key 004 is what a ZEROFILL column inserts.
	f.syncChange("UPDATE item SET price = 44 WHERE external_id = 4", "4abc", "4) OR (1", "😀")
	assert.Equal(t, "10.00", *f.getProduct("4").Price)
	f.syncChange("DELETE FROM item WHERE external_id = 4", "004")
	f.shop.RequireEqualProducts()
}

func TestOutboxRowCarriesItsDelayActorAndRequestID(t *testing.T) {
	f := newSourceFixture(t, shoptest.ItemSchema)
	f.shop.InsertItems(1)
	f.startAndLoad()
	f.getProcessedProduct("1")
	f.Stop()

	f.shop.Run(`UPDATE item SET stock = 7; INSERT INTO $outbox (record_key, actor, request_id, created_at)
		VALUES ('1', 'erp', 'a1', UTC_TIMESTAMP(6) - INTERVAL 1 HOUR)`)
	f.startAndLoad()
	saved := f.getProcessedProduct("1")
	assert.EqualValues(t, 7, *saved.Stock)
	testenv.WaitUntil(t, "the log lines", func() bool {
		return len(f.Log.FindLines("job started", product.PostprocessKind)) > 0 &&
			len(f.Log.FindLines("source row saved", "")) > 0
	})
	started := f.Log.FindLines("job started", product.PostprocessKind)[0]
	assert.Equal(t, "a1", started["request_id"])
	assert.GreaterOrEqual(t, started["delay_ms"], float64(time.Hour.Milliseconds()))
	assert.Subset(t, f.Log.FindLines("source row saved", "")[0], apptest.Line{"actor": "erp", "request_id": "a1"})
	assert.Equal(t, "erp", f.readLastActor("1"))
}

func TestFirstLoadAndSilentRowsNotifyNobody(t *testing.T) {
	f := newSourceFixture(t, shoptest.ItemSchema)
	f.shop.InsertItems(2)
	f.shop.Run("INSERT INTO $outbox (record_key) VALUES ('2')")
	f.App = apptest.StartServer(t, f.shop.Backend, "--allow-private-urls")
	listEvents := f.subscribeWebhook(apptest.JSON{"events": []string{"product.published", "product.price_dropped"}})
	f.ExpectStatus(http.StatusNotFound, http.MethodGet, "/source", nil)
	f.Stop()

	f.startAndLoad()
	f.syncChange("UPDATE item SET price = 9; INSERT INTO $outbox (group_key, notify) VALUES ('1', 0)")
	assert.Empty(t, listEvents())

	f.syncChange("UPDATE item SET price = 8 WHERE external_id = 1; INSERT INTO item VALUES (3, 'New', 5, 5, 3)",
		"1", "3")
	assert.ElementsMatch(t, []string{"product.price_dropped Item 1", "product.published New"}, listEvents())
}

func TestFieldsWithAColumnBelongToTheShop(t *testing.T) {
	f := newSourceFixture(t, shoptest.ItemSchema)
	f.shop.InsertItems(1)
	f.startAndLoad()
	id := f.getProduct("1").ID
	path := apptest.BuildProductPath(id)

	response := f.ExpectStatus(http.StatusConflict, http.MethodPatch, path, apptest.JSON{"price": "1"})
	assert.Contains(t, apptest.DecodeJSON[problem.Document](t, response).Detail, "price")
	f.ExpectStatus(http.StatusConflict, http.MethodPatch, path, apptest.JSON{"external_id": nil})
	f.ExpectStatus(http.StatusConflict, http.MethodDelete, path, nil)
	f.ExpectStatus(http.StatusConflict, http.MethodPut, buildExternalPath("2"), apptest.JSON{"name": "Mug"})
	f.PatchProduct(id, apptest.JSON{"name": "Item 1", "description": "Written by an editor"})
	unkeyed := f.CreateProduct(apptest.JSON{"name": "Gift card"})
	f.ExpectStatus(http.StatusConflict, http.MethodPatch, apptest.BuildProductPath(unkeyed.ID),
		apptest.JSON{"external_id": "5"})

	f.syncChange("UPDATE item SET price = NULL", "1")
	f.MustRunCommand("source", "reconcile")
	assert.Nil(t, f.getProduct("1").Price)
	assert.Equal(t, "Written by an editor", f.getProduct("1").Description)
	assert.Equal(t, "Gift card", f.PatchProduct(unkeyed.ID, apptest.JSON{"price": "5"}).Name)

	// A new column is loaded without an outbox row, and one that is dropped releases its field.
	f.shop.Run("ALTER VIEW catalog AS SELECT external_id, name, 'From the shop' AS description FROM item")
	testenv.WaitUntil(t, "the new column", func() bool { return f.getProduct("1").Description == "From the shop" })
	testenv.WaitUntil(t, "the price to be writable", func() bool {
		response, err := f.SendRequest(http.MethodPatch, path, apptest.JSON{"price": "1"})
		return err == nil && response.Status == http.StatusOK
	})
}

const photoSchema = `
	CREATE TABLE catalog (external_id VARCHAR(20) PRIMARY KEY, name VARCHAR(300), stock INT, image_files TEXT)`

func TestImageFilesAreCopiedInOrderAndReplacedWhenTheyChange(t *testing.T) {
	f := newSourceFixture(t, photoSchema)
	f.writePhoto("a.jpg", 40)
	f.writePhoto("2026/사진 b.jpg", 50)
	f.shop.Run(`INSERT INTO catalog VALUES ('1', 'Mug', 1, '[{"path": "a.jpg", "position": 2},
		{"path": "2026/사진 b.jpg", "position": "1", "alt": "Front"}, {"path": null}]')`)
	f.startAndLoad()
	listWidths := func(p view.Product) (widths []int) {
		for _, image := range p.Images {
			const cacheControl = "public, max-age=31536000, immutable"
			widths = append(widths, fetchThumbnailWidth(t, f.Client, image.Thumbnails.Large, cacheControl))
		}
		return widths
	}
	first := f.getProcessedProduct("1")
	assert.Equal(t, []int{50, 40}, listWidths(first))
	assert.Equal(t, "Front", first.Images[0].Alt)
	f.ExpectStatus(http.StatusConflict, http.MethodPatch, apptest.BuildProductPath(first.ID),
		apptest.JSON{"image_urls": []string{}})

	f.writePhoto("a.jpg", 90)
	assert.Contains(t, f.MustRunCommand("source", "reconcile"), "1 updated")
	second := f.getProcessedProduct("1")
	assert.Equal(t, []int{50, 90}, listWidths(second))
	assert.Equal(t, first.Images[0].ID, second.Images[0].ID)

	f.syncChange("UPDATE catalog SET image_files = '"+filepath.Join(f.imageDirectory, "a.jpg")+"'", "1")
	assert.Equal(t, second.Images[1:], f.getProcessedProduct("1").Images)
	f.syncChange("UPDATE catalog SET image_files = NULL", "1")
	assert.Empty(t, f.getProcessedProduct("1").Images)
}

func TestReturningKeyGetsItsIDSubscribersAndImagesBack(t *testing.T) {
	f := newSourceFixture(t, photoSchema)
	f.writePhoto("a.jpg", 40)
	f.shop.Run("INSERT INTO catalog VALUES ('1', 'Mug', 0, 'a.jpg')")
	f.startAndLoad()
	f.PatchProduct(f.getProduct("1").ID, apptest.JSON{"description": "Written by an editor"})
	before := f.getProcessedProduct("1")
	listAllEvents := f.subscribeWebhook(apptest.JSON{"events": []string{"product.published", "product.deleted"}})
	listRestocks := f.subscribeWebhook(apptest.JSON{"product_id": before.ID, "events": []string{"product.restocked"}})

	f.syncChange("DELETE FROM catalog", "1")
	f.requireNoProduct("1")
	assert.Equal(t, []string{"product.deleted Mug"}, listAllEvents())
	f.syncChange("INSERT INTO catalog VALUES ('1', 'Mug', 3, 'a.jpg')", "1")
	after := f.getProcessedProduct("1")
	assert.Equal(t, []any{before.ID, before.Images, before.Description, before.CreatedAt},
		[]any{after.ID, after.Images, after.Description, after.CreatedAt})
	assert.Greater(t, after.Version, before.Version)
	assert.Equal(t, []string{"product.deleted Mug"}, listAllEvents())
	assert.Equal(t, []string{"product.restocked Mug"}, listRestocks())
	assert.Equal(t, []string{"Mug"}, getItemNames(f.Client, "/search?q=mug"))
	f.MustRunCommand("check")

	f.syncChange("DELETE FROM catalog", "1")
	f.syncChange("UPDATE "+f.shop.GetTable("changes")+" SET saved_at = saved_at - 31 * 86400e6; "+
		"INSERT INTO catalog VALUES ('1', 'Mug', 3, 'a.jpg')", "1")
	assert.NotEqual(t, before.ID, f.getProduct("1").ID)
}

func TestSourceViewIsRefusedOnSQLiteAndWhenItWasNeverReadable(t *testing.T) {
	t.Parallel()
	output := apptest.RunCommand(t, "",
		apptest.BuildArguments("serve", testenv.NewSQLiteBackend(t), "--source-view", "shop.catalog")...)
	assert.Equal(t, 1, output.Status)
	assert.Contains(t, output.Err, "--source-view: needs --mysql")

	output = apptest.RunCommand(t, "",
		apptest.BuildArguments("serve", testenv.NewMySQLBackend(t), "--source-view", "shop.catalgo")...)
	assert.Equal(t, 1, output.Status)
	assert.Contains(t, output.Err, "--source-view: the source view does not exist, or GRANT SELECT on it is missing")
}
