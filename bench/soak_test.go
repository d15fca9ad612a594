package bench_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

// BenchmarkSoak runs a mixed load on a catalog of fixed size for $SOAK, and periodically prints memory usage, row
// counts and Redis usage. Only the delivery records should grow.
func BenchmarkSoak(b *testing.B) {
	duration, err := time.ParseDuration(cmp.Or(os.Getenv("SOAK"), "10m"))
	require.NoError(b, err)
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer receiver.Close()
	backend := testenv.NewMySQLBackend(b)
	server := startServer(b, apptest.BuildBinary(b), backend, "--allow-private-urls")
	server.ExpectStatus(201, "POST", "/subscriptions", apptest.JSON{"webhook_url": receiver.URL, "category": "Room 3"})
	seedCatalog(server.Client)

	var results table
	var requests atomic.Int64
	const periods = 5
	for period := range periods {
		var clients sync.WaitGroup
		for range 4 {
			clients.Go(func() { runMixedLoad(b, server.Client, duration/periods, &requests) })
		}
		clients.Wait()
		server.WaitUntilIdle()
		results.columns = append(results.columns, (time.Duration(period+1) * duration / periods).String())
		results.addCell("requests so far", float64(requests.Load()))
		results.addCell("resident MB", server.ReadUsage().ResidentMB)
		goroutines := regexp.MustCompile(`(?m)^go_goroutines (\d+)`).FindSubmatch(server.ExpectStatus(200, "GET",
			"/metrics", nil).Body)
		count, _ := strconv.ParseFloat(string(goroutines[1]), 64)
		results.addCell("goroutines", count)
		addStorageUsage(b, backend, &results)
	}
	server.MustRunCommand("check")
	fmt.Printf("\n%s\n", &results)
}

func runMixedLoad(b *testing.B, client *apptest.Client, duration time.Duration, requests *atomic.Int64) {
	photo := apptest.GeneratePhoto(800, 600)
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for startTime := time.Now(); time.Since(startTime) < duration; <-ticker.C {
		method := "GET"
		path := fmt.Sprint("/products/external/seed-", rand.N(seedCount))
		var body any
		switch n := rand.N(200); {
		case n == 0:
			method = "PUT"
			body = apptest.BuildProductForm("oak lamp", photo)
		case n < 50:
			method = "PUT"
			body = buildProductBody(rand.N(100_000))
		case n < 55:
			method = "DELETE"
		case n < 100:
			path = fmt.Sprint("/search?q=oak+", rand.N(97))
		case n < 150:
			path = "/suggest?q=wa"
		case n < 175:
			path = "/products?sort=price"
		}
		requests.Add(1)
		response, err := client.SendRequest(method, path, body)
		if err != nil || response.Status >= 400 && response.Status != 404 {
			b.Errorf("%s %s: %v %s", method, path, err, response.Body)
			return
		}
	}
}

func addStorageUsage(b *testing.B, backend testenv.Backend, results *table) {
	db, conn := backend.Open(b)
	var tables []string
	require.NoError(b, db.Select(&tables, "SHOW TABLES"))
	for _, name := range tables {
		var rows float64
		require.NoError(b, db.Get(&rows, "SELECT COUNT(*) FROM "+name))
		results.addCell("rows of "+name, rows)
	}
	require.NoError(b, conn.Do(b.Context(), func(ctx context.Context, client redis.UniversalClient) error {
		keys, err := client.Keys(ctx, conn.BuildKey("*")).Result()
		var bytes int64
		for _, key := range keys {
			bytes += client.MemoryUsage(ctx, key, 0).Val()
		}
		results.addCell("Redis KB", float64(bytes)/1024)
		return err
	}))
}
