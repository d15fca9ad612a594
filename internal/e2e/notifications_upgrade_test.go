package e2e_test

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/require"

	"aftersave/internal/notify"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/notify/webhook"
	"aftersave/internal/testenv"
	"aftersave/product"
)

// openSchemaWithEvents creates the last schema that has aftersave_events.
func openSchemaWithEvents(t *testing.T, backend testenv.Backend) *sql.DB {
	driver := "sqlite"
	dialect := goose.DialectSQLite3
	source := filepath.Join(backend.DataDirectory, "aftersave.db")
	if backend.MySQL != "" {
		driver = "mysql"
		dialect = goose.DialectMySQL
		source = backend.MySQL
	}
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	files := os.DirFS(filepath.Join("..", "database", "migrations", driver))
	provider, err := goose.NewProvider(dialect, db, files, goose.WithTableName("aftersave_migrations"))
	require.NoError(t, err)
	_, err = provider.UpTo(t.Context(), 7)
	require.NoError(t, err)
	return db
}

func TestPendingEventsAndNoticesAreDeliveredAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		db := openSchemaWithEvents(t, backend)
		receiver := startEndpoint(t, nil)
		now := time.Now().UnixMicro()
		insertRow := func(into string, values ...any) {
			placeholders := "(?" + strings.Repeat(",?", len(values)-1) + ")"
			_, err := db.Exec("INSERT INTO aftersave_"+into+" VALUES "+placeholders, values...)
			require.NoError(t, err)
		}
		enqueueJob := func(kind string, key int64) {
			insertRow("jobs (id, kind, priority, source, request_id, external_id, enqueued_at, due_at)",
				key*1000+int64(crc32.ChecksumIEEE([]byte(kind))%1000), kind, 0, "save", "", "", now, now)
		}
		addressKey := sha256.Sum256([]byte(receiver.URL))
		insertRow("recipients", 1, addressKey[:], receiver.URL, webhook.NewSecret(), "", "active", "", 0, 0)
		insertRow("subscriptions", 1, 1, -5, 1, 1|2|4|16, 1, "kitchen", "")
		insertRow("topics", -5, 1, "", "")
		insertRow("categories", 1, "Kitchen", addressKey[:16], 0, 0)
		for id := int64(1); id <= 3; id++ {
			insertRow("products (id, version, sku, name, price, price_order, stock, category_id, published, "+
				"announced, image_count, created_at, updated_at, tags, description, attributes)",
				id, 5, "", fmt.Sprint("Mug ", id), "80", 800000, 3, 1, 1, 1, 0, now, now, "[]", "", "{}")
		}
		insertRow("events", 1, 5, 1, nil, nil, now)
		insertRow("events", 2, 2, 8|2, nil, nil, now)
		insertRow("events", 2, 4, 8|4, "100", nil, now)
		insertRow("events", 4, 2, 16, nil, `{"id": 4, "name": "Mug 4", "category": "Kitchen"}`, now)
		for _, id := range []int64{1, 2, 4} {
			enqueueJob(product.PostprocessKind, id)
		}
		body := `{"type":"product.restocked","data":{"name":"Mug 3","description":"` + strings.Repeat("é", 3000) + `"}}`
		insertRow("notices (id, product_id, type, old_price, saved_at, created_at, product_name, untold, body)",
			7, 3, 2, "", now, now, "Mug 3", "null", body)
		insertRow("deliveries (notice_id, recipient_id, subscription_id, queued_at)", 7, 1, 1, now)
		enqueueJob(notify.DeliverKind, 1)

		app := startNotifyFixture(t, backend, mailtest.Config{})
		app.waitForJobs()
		require.ElementsMatch(t, []string{
			"product.published Mug 1", "product.restocked Mug 2", "product.price_dropped Mug 2",
			"product.restocked Mug 3", "product.deleted Mug 4",
		}, receiver.listSummaries())
		require.Equal(t, body, string(receiver.listRequests()[0].body))
		require.Equal(t, 1, app.countRows("aftersave_notices WHERE old_price = '100' AND id > 7"))
	})
}
