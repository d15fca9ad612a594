//go:build servers

package extensions_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	importedProductCount = 50_000
	warmupProductCount   = 10_000
)

func BenchmarkImportToMeilisearch(b *testing.B) {
	benchmarkImport(b, testenv.StartMeilisearch(b), newMeilisearchIndex)
}

func BenchmarkImportToOpenSearch(b *testing.B) {
	benchmarkImport(b, testenv.StartOpenSearch(b), newOpenSearchIndex)
}

// benchmarkImport times an import without the engine, the engine's own bulk load of the resulting documents,
// and an import with the engine. The ratio compares the last with the longer of the first two.
func benchmarkImport(b *testing.B, engine *testenv.Server, newIndex newIndexFunc) {
	path := writeCatalogFile(b, importedProductCount)
	server, importTime := timeImport(b, path)
	documents := readPublicProducts(server)
	server.Stop()

	newIndex(b, engine, "warmup").loadInBulk(documents[:warmupProductCount])
	startTime := time.Now()
	newIndex(b, engine, "bulk").loadInBulk(documents)
	bulkTime := time.Since(startTime)

	server, combinedTime := timeImport(b, path, newIndex(b, engine, "imported").buildFlag(engine.Addr))
	require.Zero(b, apptest.GetJSON[jobs.Stats](server.Client, "/queues").Failed)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(importTime.Seconds(), "import-s")
	b.ReportMetric(bulkTime.Seconds(), "bulk-s")
	b.ReportMetric(combinedTime.Seconds(), "combined-s")
	b.ReportMetric(combinedTime.Seconds()/max(importTime, bulkTime).Seconds(), "ratio")
}

// writeCatalogFile writes products with names of 4 words and descriptions of 20, from a vocabulary of 5,000.
func writeCatalogFile(t testing.TB, productCount int) string {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := make([]string, 5000)
	for i := range vocabulary {
		for range 4 + random.IntN(5) {
			vocabulary[i] += string(rune('a' + random.IntN(26)))
		}
	}
	generateText := func(wordCount int) string {
		words := make([]string, wordCount)
		for i := range words {
			words[i] = vocabulary[random.IntN(1+random.IntN(len(vocabulary)))]
		}
		return strings.Join(words, " ")
	}
	text := []byte("sku,name,description,price,category\n")
	for i := range productCount {
		const rowFormat = "SKU-%d,%s,%s,%d.90,Category %d\n"
		text = fmt.Appendf(text, rowFormat, i, generateText(4), generateText(20), random.IntN(200), random.IntN(50))
	}
	path := filepath.Join(t.TempDir(), "products.csv")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

// timeImport returns the time from the upload until every product's job has ended, on MariaDB and Redis.
func timeImport(b *testing.B, path string, flags ...string) (*apptest.App, time.Duration) {
	server := apptest.StartServer(b, testenv.NewMySQLBackend(b), flags...)
	server.WaitUntilIdle()
	startTime := time.Now()
	server.MustRunCommand("import", path)
	// Counting a long queue is costly, so the interval is longer than that of the tests.
	for countPendingJobs(server, product.PostprocessKind) > 0 {
		time.Sleep(250 * time.Millisecond)
	}
	return server, time.Since(startTime)
}

func readPublicProducts(server *apptest.App) []json.RawMessage {
	var documents []json.RawMessage
	for cursor := new(""); cursor != nil; {
		page := apptest.GetJSON[api.Page[json.RawMessage]](server.WithoutToken(), "/products?limit=200&cursor="+*cursor)
		documents = append(documents, page.Items...)
		cursor = page.NextCursor
	}
	return documents
}

// loadInBulk sends all documents in one request.
func (m meilisearchIndex) loadInBulk(documents []json.RawMessage) {
	m.runTask(http.MethodPost, "/documents?primaryKey=id", documents)
}

// loadInBulk sends requests of 5,000 documents, and refreshes once at the end.
func (o openSearchIndex) loadInBulk(documents []json.RawMessage) {
	var lines []byte
	for i, document := range documents {
		lines = fmt.Appendf(lines, "{\"index\":{\"_id\":\"%d\"}}\n%s\n", i, bytes.TrimSpace(document))
		if (i+1)%5000 == 0 || i+1 == len(documents) {
			body := apptest.RawBody{ContentType: "application/x-ndjson", Body: lines}
			response := o.ExpectStatus(http.StatusOK, http.MethodPost, "/"+o.name+"/_bulk?filter_path=errors", body)
			require.JSONEq(o.t, `{"errors": false}`, string(response.Body))
			lines = nil
		}
	}
	o.ExpectStatus(http.StatusOK, http.MethodPost, "/"+o.name+"/_refresh", nil)
}
