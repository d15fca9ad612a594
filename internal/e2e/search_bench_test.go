package e2e_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
)

// BenchmarkSearch measures the index build time of a sample catalog, and the latency of sequential requests.
// AFTERSAVE_BENCH_LARGE=1 adds a catalog of ten times the size.
func BenchmarkSearch(b *testing.B) {
	sizes := []int{51_200}
	if os.Getenv("AFTERSAVE_BENCH_LARGE") != "" {
		sizes = append(sizes, 512_000)
	}
	for _, size := range sizes {
		for _, setup := range []string{"sqlite", "sqlite+redis", "mysql+redis"} {
			b.Run(fmt.Sprintf("%d/%s", size, setup), func(b *testing.B) {
				backend := testenv.NewSQLiteBackend(b)
				if strings.HasPrefix(setup, "mysql") {
					backend = testenv.NewMySQLBackend(b)
				}
				var client *redis.Client
				if strings.HasSuffix(setup, "redis") {
					client = startDedicatedRedis(b)
					backend.Redis = "redis://" + client.Options().Addr
				}
				benchmarkSearch(b, backend, client, newSampleCatalog(b, size))
			})
		}
	}
	b.Run("51200/zadd-per-prefix", benchmarkZAddPerPrefix)
}

func startDedicatedRedis(b *testing.B) *redis.Client {
	server, err := testenv.StartRedis("")
	require.NoError(b, err)
	b.Cleanup(server.Close)
	client := redis.NewClient(&redis.Options{Addr: server.Addr, PoolSize: 16})
	b.Cleanup(func() { _ = client.Close() })
	return client
}

func benchmarkSearch(b *testing.B, backend testenv.Backend, client *redis.Client, catalog sampleCatalog) {
	// Initialize the empty index first. Otherwise the next start would refill the suggestions outside the measurement.
	apptest.StartServer(b, backend).Stop()
	catalog.saveWithoutIndexing(b, backend)
	app := apptest.StartServer(b, backend)
	app.WaitUntilIdle()
	for _, metric := range []string{"first-build-s", "rebuild-s"} {
		started := time.Now()
		app.MustRunCommand("rebuild", "search")
		b.ReportMetric(time.Since(started).Seconds(), metric)
	}
	if client != nil {
		var used float64
		_, err := fmt.Sscan(client.InfoMap(b.Context(), "memory").Item("Memory", "used_memory"), &used)
		require.NoError(b, err)
		b.ReportMetric(used/float64(len(catalog)), "redis-B/product")
	}

	random := rand.New(rand.NewPCG(3, 4))
	for viewed := range slices.Chunk(random.Perm(len(catalog))[:len(catalog)/10], 5000) {
		var report api.ViewReport
		for _, i := range viewed {
			viewCount := 1 + 1000/(1+random.Int64N(1000))
			report.Views = append(report.Views, api.ViewCount{ProductID: int64(i + 1), Count: &viewCount})
		}
		app.ExpectStatus(http.StatusAccepted, http.MethodPost, "/views", report)
	}
	app.WaitUntilIdle()

	anonymousClient := app.WithoutToken()
	reportLatency(b, anonymousClient, "suggest", 3000, func(apptest.Response) string {
		return "/suggest?q=" + url.QueryEscape(catalog.generateSuggestQuery(random))
	})
	reportLatency(b, anonymousClient, "search", 1000, func(apptest.Response) string {
		return "/search?" + catalog.generateSearchQuery(random).Encode()
	})
	var list url.Values
	reportLatency(b, anonymousClient, "list", 1000, func(last apptest.Response) string {
		if list != nil && random.IntN(100) > 0 {
			if next := apptest.DecodeJSON[api.Page[struct{}]](b, last).NextCursor; next != nil {
				list.Set("cursor", *next)
				return "/products?" + list.Encode()
			}
		}
		list = url.Values{
			"sort":     {chooseRandom(random, []string{"newest", "price", "popular"})},
			"category": {chooseRandom(random, []string{"", chooseRandom(random, catalog).category})},
		}
		return "/products?" + list.Encode()
	})
	b.ReportMetric(0, "ns/op")
}

// reportLatency sends count requests, and reports their median and 99th percentile latency. The buildPath function
// receives the previous response.
func reportLatency(
	b *testing.B, client *apptest.Client, name string, count int, buildPath func(apptest.Response) string,
) {
	latencies := make([]time.Duration, count)
	var response apptest.Response
	for i := range latencies {
		path := buildPath(response)
		started := time.Now()
		response = client.ExpectStatus(http.StatusOK, http.MethodGet, path, nil)
		latencies[i] = time.Since(started)
	}
	slices.Sort(latencies)
	b.ReportMetric(latencies[count/2].Seconds()*1e3, name+"-p50-ms")
	b.ReportMetric(latencies[count*99/100].Seconds()*1e3, name+"-p99-ms")
}

// benchmarkZAddPerPrefix is the baseline for building suggestions: 16 goroutines send one ZADD for each prefix of
// each name.
func benchmarkZAddPerPrefix(b *testing.B) {
	client := startDedicatedRedis(b)
	catalog := newSampleCatalog(b, 51_200)
	started := time.Now()
	var pool errgroup.Group
	pool.SetLimit(16)
	for _, p := range catalog {
		pool.Go(func() error {
			letters := []rune(p.name)
			for end := range letters {
				member := redis.Z{Member: string(letters[:end+1])}
				if err := client.ZAdd(context.Background(), "prefixes", member).Err(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(b, pool.Wait())
	b.ReportMetric(time.Since(started).Seconds(), "first-build-s")
	b.ReportMetric(0, "ns/op")
}
