package e2e_test

import (
	"archive/zip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/testenv"
)

const (
	releasePublicURL     = "https://catalog.shop.example"
	releaseWebhookSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
)

// releaseManifest records the requests that the release accepted and the responses that it sent.
// It is manifest.json in the fixture archive.
type releaseManifest struct {
	StoppedAt time.Time `json:"stopped_at"`
	// ShopURL is the origin of the stored webhook URL and image URLs.
	ShopURL string `json:"shop_url"`
	// Responses maps the path of a GET request to the response body.
	Responses map[string][]byte `json:"responses"`
	// ProductIDs and ImportPaths are keyed by product name and by file name.
	ProductIDs  map[string]int64  `json:"product_ids"`
	ImportPaths map[string]string `json:"import_paths"`
	// UnsubscribePaths maps a mail address to the link in a mail that the release sent to it.
	UnsubscribePaths   map[string]string   `json:"unsubscribe_paths"`
	IdempotentRequests []idempotentRequest `json:"idempotent_requests"`
}

// idempotentRequest is a POST /products that carried an Idempotency-Key.
type idempotentRequest struct {
	Key       string          `json:"key"`
	Body      apptest.RawBody `json:"body"`
	ProductID int64           `json:"product_id"`
}

// releaseFixture is an installation that the release wrote, restored into a test's backend.
type releaseFixture struct {
	releaseManifest
	// timeOffset has been added to every stored timestamp.
	timeOffset time.Duration
}

func getFixturePath(backend testenv.Backend) string {
	if backend.MySQL != "" {
		return "testdata/release/mysql.zip"
	}
	return "testdata/release/sqlite.zip"
}

// restoreReleaseFixture fills the empty backend with the release's data, as if the release had just stopped
// and the external server were at externalURL. It runs no migration.
func restoreReleaseFixture(t *testing.T, backend testenv.Backend, externalURL string) releaseFixture {
	archive, err := zip.OpenReader(getFixturePath(backend))
	require.NoError(t, err)
	defer archive.Close()
	var fixture releaseFixture
	manifest, err := fs.ReadFile(archive, "manifest.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(manifest, &fixture.releaseManifest))
	dataDirectory, err := fs.Sub(archive, "data")
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(backend.DataDirectory, dataDirectory))

	db := connectWithoutMigrating(t, backend)
	defer db.Close()
	if backend.MySQL != "" {
		dump, err := fs.ReadFile(archive, "dump.sql")
		require.NoError(t, err)
		db.MustExec(string(dump))
		renameStorageDirectory(t, db, backend.DataDirectory)
	}
	fixture.timeOffset = time.Since(fixture.StoppedAt).Truncate(time.Microsecond)
	shiftTimestamps(db, fixture.timeOffset)
	replaceExternalURL(db, fixture.ShopURL, externalURL)
	for path, body := range fixture.Responses {
		fixture.Responses[path] = []byte(strings.ReplaceAll(string(body), fixture.ShopURL, externalURL))
	}
	return fixture
}

func connectWithoutMigrating(t *testing.T, backend testenv.Backend) *sqlx.DB {
	if backend.MySQL == "" {
		return sqlx.MustConnect("sqlite", filepath.Join(backend.DataDirectory, "aftersave.db"))
	}
	config, err := mysql.ParseDSN(backend.MySQL)
	require.NoError(t, err)
	config.MultiStatements = true
	return sqlx.MustConnect("mysql", config.FormatDSN())
}

// renameStorageDirectory gives the image directory the installation id that the release derives from
// the name of the test's schema.
func renameStorageDirectory(t *testing.T, db *sqlx.DB, dataDirectory string) {
	var secret, schema string
	row := db.QueryRow("SELECT value, DATABASE() FROM aftersave_settings WHERE name = 'secret'")
	require.NoError(t, row.Scan(&secret, &schema))
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("identity of " + schema))
	installationID := hex.EncodeToString(mac.Sum(nil)[:6])

	directories, err := filepath.Glob(filepath.Join(dataDirectory, "images", "*"))
	require.NoError(t, err)
	require.Len(t, directories, 1)
	require.NoError(t, os.Rename(directories[0], filepath.Join(dataDirectory, "images", installationID)))
}

// shiftTimestamps adds offset to the timestamps of the release's schema, so that nothing in the fixture expires.
func shiftTimestamps(db *sqlx.DB, offset time.Duration) {
	columnsByTable := map[string][]string{
		"products":         {"created_at", "updated_at"},
		"events":           {"saved_at"},
		"idempotency_keys": {"created_at"},
		"jobs":             {"enqueued_at", "due_at", "lease_until"},
		"recipients":       {"mailed_at", "not_before"},
		"subscriptions":    {"created_at"},
		"notices":          {"saved_at", "created_at"},
		"deliveries":       {"queued_at", "aside_until", "updated_at"},
		"imports":          {"started_at"},
		"samples":          {"taken_at"},
	}
	// Values outside the years 2001 to 2096 are sentinels, such as 0 for "never".
	const statement = "UPDATE aftersave_%s SET %[2]s = %[2]s + ? WHERE %[2]s BETWEEN 1e15 AND 4e15"
	for table, columns := range columnsByTable {
		for _, column := range columns {
			db.MustExec(fmt.Sprintf(statement, table, column), offset.Microseconds())
		}
	}
}

// replaceExternalURL changes the origin of the stored URLs, because each test's server has its own port.
func replaceExternalURL(db *sqlx.DB, oldURL, newURL string) {
	db.MustExec("UPDATE aftersave_images SET source_url = REPLACE(source_url, ?, ?)", oldURL, newURL)
	addressKey := sha256.Sum256([]byte(newURL + "/webhook"))
	db.MustExec("UPDATE aftersave_recipients SET address = ?, address_key = ? WHERE address = ?",
		newURL+"/webhook", addressKey[:], oldURL+"/webhook")
}

// externalServer serves /photo.jpg and records the requests to /webhook.
type externalServer struct {
	*httptest.Server
	mutex    sync.Mutex
	webhooks []webhookRequest
}

type webhookRequest struct {
	header http.Header
	body   []byte
}

func startExternalServer(t *testing.T) *externalServer {
	server := &externalServer{}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /photo.jpg", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(apptest.GeneratePhoto(24, 16))
	})
	mux.HandleFunc("POST /webhook", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A truncated body fails the signature check.
		server.mutex.Lock()
		defer server.mutex.Unlock()
		server.webhooks = append(server.webhooks, webhookRequest{r.Header, body})
	})
	server.Server = httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func (s *externalServer) getWebhooks() []webhookRequest {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.webhooks)
}

// buildReleaseFlags returns flags that both the release and the current program accept.
func buildReleaseFlags(smtp *mailtest.Server, extraFlags ...string) []string {
	flags := []string{
		"--smtp", "smtp://" + smtp.Addr, "--mail-from", "news@shop.example", "--public-url", releasePublicURL,
		"--mail-rate", "0", "--mail-digest", "0s", "--allow-host", "127.0.0.1",
	}
	return append(flags, extraFlags...)
}

// importReport holds the fields of an import's report that the upgrade tests compare.
type importReport struct {
	State     string `json:"state"`
	Created   int    `json:"created"`
	Updated   int    `json:"updated"`
	Unchanged int    `json:"unchanged"`
	Refused   int    `json:"refused"`
}

// postImport uploads content, with each of enabledOptions set to true, and returns the path of the report.
func postImport(client *apptest.Client, filename string, content []byte, enabledOptions ...string) string {
	parts := []apptest.Part{{Name: "file", Filename: filename, Content: content}}
	for _, option := range enabledOptions {
		parts = append(parts, apptest.Part{Name: option, Content: []byte("true")})
	}
	response := client.ExpectStatus(http.StatusAccepted, http.MethodPost, "/imports", apptest.EncodeMultipart(parts...))
	return response.Header.Get("Location")
}

func waitForImport(t *testing.T, client *apptest.Client, path string) importReport {
	var report importReport
	testenv.WaitUntil(t, "the end of "+path, func() bool {
		report = apptest.GetJSON[importReport](client, path)
		return report.State != "running"
	})
	return report
}

// waitForJobs waits until no job of each kind is left, in the given order.
func waitForJobs(t *testing.T, client *apptest.Client, kinds ...string) {
	for _, kind := range kinds {
		testenv.WaitUntil(t, "the end of all "+kind+" jobs", func() bool {
			return len(apptest.GetJSON[struct{ Items []struct{} }](client, "/jobs?kind="+kind).Items) == 0
		})
	}
}
