//go:build releasefixture

package e2e_test

import (
	"archive/zip"
	"encoding/json/v2"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/testenv"
)

// TestGenerateReleaseFixture writes the archives in testdata/release. generate.sh in that directory runs it.
func TestGenerateReleaseFixture(t *testing.T) {
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		generator := &fixtureGenerator{t: t, backend: backend, smtp: mailtest.StartServer(t, mailtest.Config{})}
		generator.manifest = releaseManifest{
			ShopURL:          startExternalServer(t).URL,
			Responses:        map[string][]byte{},
			ProductIDs:       map[string]int64{},
			ImportPaths:      map[string]string{},
			UnsubscribePaths: map[string]string{},
		}
		generator.startRelease()
		generator.createCatalog()
		generator.createSubscriptions()
		generator.queueDeliveries()
		generator.stopRelease()

		generator.startRelease("--workers", "0")
		generator.queueJobs()
		generator.recordResponses()
		generator.stopRelease()
		generator.writeArchive()
	})
}

type fixtureGenerator struct {
	*apptest.Process
	t        *testing.T
	backend  testenv.Backend
	smtp     *mailtest.Server
	manifest releaseManifest
}

func (g *fixtureGenerator) startRelease(flags ...string) {
	arguments := apptest.BuildArguments("serve", g.backend, buildReleaseFlags(g.smtp, flags...)...)
	g.Process = apptest.StartProcess(g.t, exec.Command(os.Getenv("AFTERSAVE_RELEASE_BINARY"), arguments...))
	g.WaitUntilListening()
}

func (g *fixtureGenerator) stopRelease() {
	g.Signal(syscall.SIGTERM)
	<-g.Exited
	g.manifest.StoppedAt = time.Now().UTC()
}

func (g *fixtureGenerator) createProduct(body any, headers ...string) int64 {
	created := g.CreateProduct(body, headers...)
	g.manifest.ProductIDs[created.Name] = created.ID
	return created.ID
}

func (g *fixtureGenerator) createIdempotently(key string, body apptest.RawBody) {
	request := idempotentRequest{Key: key, Body: body, ProductID: g.createProduct(body, "Idempotency-Key", key)}
	g.manifest.IdempotentRequests = append(g.manifest.IdempotentRequests, request)
}

func (g *fixtureGenerator) patchProduct(name string, body apptest.JSON) {
	g.PatchProduct(g.manifest.ProductIDs[name], body)
}

func (g *fixtureGenerator) importFile(filename, content string, enabledOptions ...string) string {
	g.manifest.ImportPaths[filename] = postImport(g.Client, filename, []byte(content), enabledOptions...)
	return g.manifest.ImportPaths[filename]
}

func (g *fixtureGenerator) createCatalog() {
	g.createIdempotently("json-key", apptest.RawBody{ContentType: "application/json", Body: fmt.Appendf(nil, `{
		"name": "Stoneware mug", "external_id": "mug-1", "sku": "007", "description": "<p>Holds 350 ml</p>",
		"price": "12.50", "stock": 7, "category": "Kitchen > Mugs", "tags": ["gift", "blue"],
		"attributes": {"supplier": {"code": 4}}, "image_urls": ["%s/photo.jpg"]}`, g.manifest.ShopURL)})
	g.createIdempotently("multipart-key",
		apptest.BuildProductForm("Oak tray", apptest.GeneratePhoto(32, 20), apptest.GeneratePhoto(20, 32)))
	g.createProduct(apptest.JSON{"name": "도자기 접시", "status": "draft", "category": "주방 > 접시", "price": "12900"})
	g.createProduct(apptest.JSON{"name": "Desk lamp", "stock": 0, "category": "Lighting"})
	g.createProduct(apptest.JSON{"name": "Cotton hoodie", "price": "39.90", "category": "Clothing"})
	g.createProduct(apptest.JSON{"name": "Linen shirt", "price": "49.00", "category": "Clothing"})
	g.createProduct(apptest.JSON{"name": "Wool scarf", "category": "Clothing"})
	g.createProduct(apptest.JSON{"name": "Wall clock", "image_urls": []string{g.manifest.ShopURL + "/missing.jpg"}})
	waitForImport(g.t, g.Client, g.importFile("finished.csv", "sku,name,price\nB-1,Bowl,8\nB-2,Ladle,-1\n"))
	waitForImport(g.t, g.Client, g.importFile("preview.csv", "sku,name,price\nP-1,Pitcher,21\n", "dry_run"))
	g.WaitUntilIdle()
}

// createSubscriptions also sends one mail to each subscriber of the whole catalog, for its unsubscribe link.
func (g *fixtureGenerator) createSubscriptions() {
	allEvents := []string{
		"product.published", "product.restocked", "product.price_dropped", "product.updated", "product.deleted",
	}
	for _, subscription := range []apptest.JSON{
		{"email": "all@example.com"},
		{"email": "opt-out@example.com"},
		{"email": "category@example.com", "category": "Kitchen > Mugs", "language": "ko"},
		{"email": "lowercase@example.com", "category": "kitchen > mugs"},
		{"email": "both-cases@example.com", "category": "KITCHEN"},
		{"email": "both-cases@example.com", "category": "Kitchen"},
		{"email": "keyword@example.com", "keyword": "Teapot"},
		{"email": "product@example.com", "product_id": g.manifest.ProductIDs["Desk lamp"], "events": allEvents[1:2]},
		{"webhook_url": g.manifest.ShopURL + "/webhook", "secret": releaseWebhookSecret, "events": allEvents},
	} {
		g.ExpectStatus(http.StatusCreated, http.MethodPost, "/subscriptions", subscription)
	}
	g.createProduct(apptest.JSON{"name": "Paper kite"})
	g.WaitUntilIdle()
	for _, mail := range g.smtp.ListReceived() {
		g.manifest.UnsubscribePaths[mail.To] = strings.TrimPrefix(
			mail.DecodeMessage(g.t).UnsubscribeURL,
			releasePublicURL,
		)
	}
	g.ExpectStatus(http.StatusOK, http.MethodPost, g.manifest.UnsubscribePaths["opt-out@example.com"], nil)
}

// queueDeliveries leaves mail and webhooks that are recorded and not sent.
func (g *fixtureGenerator) queueDeliveries() {
	g.ExpectStatus(http.StatusNoContent, http.MethodPost, "/queues/notify.deliver/pause", nil)
	g.createProduct(apptest.JSON{"name": "Enamel mug", "category": "Kitchen > Mugs"})
	g.patchProduct("Cotton hoodie", apptest.JSON{"price": "29.90"})
	waitForJobs(g.t, g.Client, "product.postprocess", "category.count")
}

// queueJobs leaves jobs, events and an import that no worker has started.
func (g *fixtureGenerator) queueJobs() {
	g.createProduct(apptest.EncodeMultipart(
		apptest.Part{Name: "name", Content: []byte("Travel mug")},
		apptest.Part{Name: "category", Content: []byte("Kitchen > Mugs")},
		apptest.Part{Name: "images", Filename: "photo.jpg", Content: apptest.GeneratePhoto(28, 28)},
	))
	g.createProduct(apptest.JSON{"name": "Glass teapot", "image_urls": []string{g.manifest.ShopURL + "/photo.jpg"}})
	g.patchProduct("Desk lamp", apptest.JSON{"stock": 3})
	g.patchProduct("Linen shirt", apptest.JSON{"price": "45.00"})
	g.ExpectStatus(http.StatusNoContent, http.MethodDelete,
		apptest.BuildProductPath(g.manifest.ProductIDs["Wool scarf"]), nil)
	g.importFile("waiting.csv", "sku,name,price,stock,category\nW-1,Whisk,4.20,9,Kitchen\nW-2,Sieve,6,,Kitchen\n")
}

func (g *fixtureGenerator) recordResponses() {
	paths := []string{"/products", "/categories", "/search?q=stoneware", "/imports", "/export?format=csv"}
	for _, name := range []string{"all", "opt-out", "category", "keyword", "product"} {
		paths = append(paths, "/subscriptions?email="+name+"@example.com")
	}
	paths = append(paths, "/subscriptions/1/deliveries", g.manifest.ImportPaths["finished.csv"])
	for _, image := range g.WaitUntilProcessed(g.manifest.ProductIDs["Oak tray"]).Images {
		paths = append(paths, *image.Original, image.Thumbnails.Large, image.Thumbnails.Tiny)
	}
	for _, path := range paths {
		g.manifest.Responses[path] = g.ExpectStatus(http.StatusOK, http.MethodGet, path, nil).Body
	}
}

func (g *fixtureGenerator) writeArchive() {
	t := g.t
	// The storage setting is a 26-character stamp, then the host name and path that only error messages use.
	db := connectWithoutMigrating(t, g.backend)
	var storageSetting string
	require.NoError(t, db.Get(&storageSetting, "SELECT value FROM aftersave_settings WHERE name = 'storage'"))
	db.MustExec("UPDATE aftersave_settings SET value = ? WHERE name = 'storage'",
		storageSetting[:26]+" shop:data/images")
	if g.backend.MySQL == "" {
		db.MustExec("VACUUM")
	}
	require.NoError(t, db.Close())

	directory := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(directory, "data"), os.DirFS(g.backend.DataDirectory)))
	manifest, err := json.Marshal(g.manifest, json.Deterministic(true))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(directory, "manifest.json"), manifest, 0o600))
	if g.backend.MySQL != "" {
		require.NoError(t, os.WriteFile(filepath.Join(directory, "dump.sql"), g.dumpMySQL(), 0o600))
	}

	file, err := os.Create(getFixturePath(g.backend))
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	require.NoError(t, archive.AddFS(os.DirFS(directory)))
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
}

func (g *fixtureGenerator) dumpMySQL() []byte {
	config, err := mysql.ParseDSN(g.backend.MySQL)
	require.NoError(g.t, err)
	host, port, err := net.SplitHostPort(config.Addr)
	require.NoError(g.t, err)
	dump, err := exec.Command("mariadb-dump", "--no-defaults", "--host="+host, "--port="+port, "--user=root",
		"--compact", "--hex-blob", "--default-character-set=utf8mb4", config.DBName).Output()
	require.NoError(g.t, err)
	// MariaDB's first line is a comment for its own client, which a server rejects as an empty statement.
	return dump[strings.Index(string(dump), "/*!40101"):]
}
