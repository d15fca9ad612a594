// Package bench_test benchmarks the binary on catalogs of increasing size, and under sustained load.
package bench_test

import (
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/product"
)

// BenchmarkScale prints a table for each database: every route and page at each size in $SIZES.
func BenchmarkScale(b *testing.B) {
	// Linux counts all of a file that the linker has just written as resident, and less of an installed one.
	binary := filepath.Join(b.TempDir(), "aftersave")
	require.NoError(b, exec.Command("install", apptest.BuildBinary(b), binary).Run())
	testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
		var results table
		server := startServer(b, binary, backend)
		seedCatalog(server.Client)
		for _, size := range readCatalogSizes(b) {
			growCatalog(b, backend, size)
			moveToFirstCategory(b, backend, size/20)
			rebuilt := measureDuration(func() { server.MustRunCommand("rebuild", "search") })
			server.MustRunCommand("rebuild", "counts")
			server.WaitUntilIdle()
			server.Signal(syscall.SIGTERM)
			<-server.Exited
			results.addCell("start-up, ms", toMilliseconds(measureDuration(func() {
				server = startServer(b, binary, backend)
				server.ExpectStatus(200, "GET", "/products?limit=1", nil)
			})))
			server.WaitUntilIdle()
			cpu := server.ReadUsage().CPU
			const idleDuration = 4 * time.Second
			time.Sleep(idleDuration)
			results.addCell("idle, % of a core", 100*(server.ReadUsage().CPU-cpu).Seconds()/idleDuration.Seconds())
			results.addCell("idle, MB", server.ReadUsage().ResidentMB)
			results.addCell("idle, MB besides the binary", server.ReadUsage().AnonymousMB)
			results.addCell("`rebuild search`, s", rebuilt.Seconds())
			measureReads(server, &results)
			measureWrites(b, server, &results)
			results.addCell("`export`, s",
				measureDuration(func() { server.MustRunCommand("export", b.TempDir()+"/all.csv") }).Seconds())
			results.addCell("`check`, s", measureDuration(func() { server.MustRunCommand("check") }).Seconds())
			results.columns = append(results.columns, strconv.Itoa(size))
		}
		fmt.Printf("\n%s\n%s\n", b.Name(), &results)
	})
}

func startServer(b *testing.B, binary string, backend testenv.Backend, flags ...string) *apptest.Process {
	return apptest.StartProcess(b,
		exec.Command(binary, apptest.BuildArguments("serve", backend, flags...)...)).WaitUntilListening()
}

func measureReads(server *apptest.Process, results *table) {
	signedIn := server.WithoutToken().ExpectStatus(303, "POST", "/admin/sign-in", url.Values{"token": {apptest.Token}})
	cookie, _, _ := strings.Cut(signedIn.Header.Get("Set-Cookie"), ";")
	for _, route := range []string{
		"/products/{id}", "/products/external/seed-7", "/products", "/products?offset=9000",
		"/products?sort=price",
		"/products?category=Room+3&sort=price", "/products?category=Room+3+>+Shelf+13&sort=price",
		"/products?status=draft",
		"/products?category=Room+0+>+Shelf+0&sort=popular",
		"/categories", "/search?q=oak", "/search?q=oak+lamp&category=Room+3", "/suggest?q=oa", "/queues",
		"/jobs?state=failed",
		"/subscriptions", "/pipeline", "/metrics",
		"/admin/products", "/admin/products/{id}", "/admin/products?q=oak", "/admin/pipeline", "/admin/jobs",
		"/admin/subscriptions",
	} {
		results.addCell("`GET "+route+"`, ms", measureMedian(func(i int) {
			path := strings.ReplaceAll(route, "{id}", strconv.Itoa(1+i*7919%seedCount))
			server.ExpectStatus(200, "GET", path, nil, "Cookie", cookie)
		}))
	}
}

func measureWrites(b *testing.B, server *apptest.Process, results *table) {
	var ids []int64
	results.addCell("`POST /products`, ms", measureMedian(func(i int) {
		ids = append(ids, server.CreateProduct(buildProductBody(i)).ID)
	}))
	results.addCell("`PATCH /products/{id}`, ms", measureMedian(func(i int) {
		server.PatchProduct(ids[i], apptest.JSON{"stock": i})
	}))
	results.addCell("`DELETE /products/{id}`, ms", measureMedian(func(i int) {
		server.ExpectStatus(204, "DELETE", apptest.BuildProductPath(ids[i]), nil)
	}))
	server.WaitUntilIdle()

	// Changing categories triggers recounts continuously without changing the product count.
	const loadDuration = 5 * time.Second
	recounts := len(server.Log.FindLines("job finished", product.RecountKind))
	var saved atomic.Int64
	var savers sync.WaitGroup
	for range 32 {
		savers.Go(func() {
			for startTime := time.Now(); time.Since(startTime) < loadDuration; {
				n := saved.Add(1)
				response, err := server.SendRequest("PATCH", apptest.BuildProductPath(1+n%seedCount),
					apptest.JSON{"category": buildCategoryPath(int(n / 7))})
				if err != nil || response.Status != 200 {
					b.Errorf("%v %s", err, response.Body)
					return
				}
			}
		})
	}
	savers.Wait()
	results.addCell("edits/s, 32 clients, jobs running", float64(saved.Load())/loadDuration.Seconds())
	server.WaitUntilIdle()
	var recountDurations []float64
	for _, line := range server.Log.FindLines("job finished", product.RecountKind)[recounts:] {
		recountDurations = append(recountDurations, line["count_ms"].(float64))
	}
	require.NotEmpty(b, recountDurations)
	results.addCell("slowest recount meanwhile, ms", slices.Max(recountDurations))
}

func measureDuration(run func()) time.Duration {
	startTime := time.Now()
	run()
	return time.Since(startTime)
}

func toMilliseconds(elapsed time.Duration) float64 { return elapsed.Seconds() * 1000 }

func measureMedian(run func(i int)) float64 {
	times := make([]time.Duration, 21)
	for i := range times {
		times[i] = measureDuration(func() { run(i) })
	}
	slices.Sort(times)
	return toMilliseconds(times[len(times)/2])
}

// table collects measurements one column at a time, and formats them as Markdown.
type table struct {
	columns, rows []string
	cells         map[string]string
}

func (t *table) addCell(row string, value float64) {
	if t.cells == nil {
		t.cells = map[string]string{}
	}
	if t.cells[row] == "" {
		t.rows = append(t.rows, row)
	}
	t.cells[row] += fmt.Sprintf(" %.1f |", value)
}

func (t *table) String() string {
	text := "| | " + strings.Join(t.columns, " | ") + " |\n|---|" + strings.Repeat("--:|", len(t.columns)) + "\n"
	for _, row := range t.rows {
		text += "| " + row + " |" + t.cells[row] + "\n"
	}
	return text
}
