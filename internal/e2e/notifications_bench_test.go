package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/jobs"
	"aftersave/product"
)

// These benchmarks time one large run each, so they ignore b.N. Run them with -benchtime 1x.

func buildCSV(header string, rowCount int, formatRow func(i int) string) string {
	var file strings.Builder
	fmt.Fprintln(&file, header)
	for i := range rowCount {
		fmt.Fprintln(&file, formatRow(i))
	}
	return file.String()
}

func (app notifyFixture) publishProducts(count int) {
	file := buildCSV("name,category,description", count, func(i int) string {
		const description = "Soft washed jersey with a roomy hood and a ribbed hem that keeps its shape."
		return fmt.Sprintf("Cotton hoodie %d,Clothing > Line %d,%s", i, i%50, description)
	})
	args := []string{"import", "-", "--notify", "--no-wait", "--server", app.URL, "--token", app.Token}
	require.Zero(app.t, apptest.RunCommand(app.t, file, args...).Status)
	testenv.WaitUntil(app.t, "the import", func() bool {
		response := app.ExpectStatus(http.StatusOK, http.MethodGet, "/imports", nil)
		return !strings.Contains(string(response.Body), `"running"`)
	})
}

func readLiveHeapMB() float64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64()) / 1e6
}

// BenchmarkFanOut restocks a product with 100,000 subscribers, and saves another product every 20 ms.
func BenchmarkFanOut(b *testing.B) {
	const recipientCount = 100_000
	testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
		app := startNotifyFixture(b, backend, mailtest.Config{}, "--mail-rate", "10", "--mail-digest", "1m")
		id := app.CreateProduct(apptest.JSON{"name": "Console", "stock": 0}).ID
		started := time.Now()
		app.importSubscriptions(buildCSV("email,product_id", recipientCount, func(i int) string {
			return fmt.Sprintf("shopper%d@example.com,%d", i, id)
		}))
		b.ReportMetric(recipientCount/time.Since(started).Seconds(), "imported/s")
		runtime.GC()
		runtime.GC()
		baselineMB := readLiveHeapMB()
		peakMB := 0.0

		started = time.Now()
		app.PatchProduct(id, apptest.JSON{"stock": 1}, "Prefer", "wait=10")
		var saveDurations []float64
		for len(apptest.GetJSON[api.Page[jobs.Info]](app.Client, "/jobs?kind="+notify.FanOutKind).Items) > 0 {
			saveStarted := time.Now()
			app.CreateProduct(apptest.JSON{"name": "Another product"})
			saveDurations = append(saveDurations, time.Since(saveStarted).Seconds()*1000)
			peakMB = max(peakMB, readLiveHeapMB())
			time.Sleep(20 * time.Millisecond)
		}
		b.ReportMetric(time.Since(started).Seconds(), "s")
		require.Equal(b, recipientCount, app.countRows("aftersave_deliveries"))

		var delays []float64
		for _, line := range app.Log.FindLines("job started", product.PostprocessKind) {
			delays = append(delays, line["delay_ms"].(float64))
		}
		slices.Sort(delays)
		b.ReportMetric(delays[len(delays)/2], "delay-median-ms")
		b.ReportMetric(slices.Max(delays), "delay-max-ms")
		b.ReportMetric(slices.Max(saveDurations), "save-max-ms")
		b.ReportMetric(max(peakMB-baselineMB, 0), "heap-growth-MB")
		b.ReportMetric(0, "ns/op")
	})
}

// measureThroughput starts a worker on the queued jobs of kind, and returns count divided by the elapsed seconds.
func (app notifyFixture) measureThroughput(kind string, count int) float64 {
	app.Stop()
	app.App = apptest.StartServer(app.t, app.backend, buildNotifyFlags(app.smtp, "--workers", "0")...)
	app.MustRunCommand("jobs", "resume", kind)
	started := time.Now()
	apptest.StartWorker(app.t, app.backend, buildNotifyFlags(app.smtp, "--workers", "32")...)
	for len(apptest.GetJSON[api.Page[jobs.Info]](app.Client, "/jobs?limit=1&kind="+kind).Items) > 0 {
		time.Sleep(20 * time.Millisecond)
	}
	return float64(count) / time.Since(started).Seconds()
}

// BenchmarkWebhooks sends 10,000 queued webhooks, distributed over an increasing number of endpoints.
func BenchmarkWebhooks(b *testing.B) {
	const messageCount = 10_000
	for _, endpointCount := range []int{1, 100, messageCount} {
		b.Run(fmt.Sprint("endpoints=", endpointCount), func(b *testing.B) {
			testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
				var received atomic.Int64
				receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
					_, _ = io.Copy(io.Discard, r.Body)
					received.Add(1)
				}))
				defer receiver.Close()
				app := startNotifyFixture(b, backend, mailtest.Config{}, "--workers", "32")
				app.importSubscriptions(buildCSV("webhook_url", endpointCount, func(i int) string {
					return fmt.Sprint(receiver.URL, "/", i)
				}))
				app.MustRunCommand("jobs", "pause", notify.DeliverKind)
				app.publishProducts(messageCount / endpointCount)
				app.waitForJobs(product.PostprocessKind, notify.FanOutKind)
				b.ReportMetric(app.measureThroughput(notify.DeliverKind, messageCount), "deliveries/s")
				b.ReportMetric(0, "ns/op")
				require.EqualValues(b, messageCount, received.Load())
			})
		})
	}
}

// BenchmarkMail sends one mail each to 3,000 recipients, without a rate limit.
func BenchmarkMail(b *testing.B) {
	const recipientCount = 3000
	testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
		app := startNotifyFixture(b, backend, mailtest.Config{})
		app.importSubscriptions(buildCSV("email", recipientCount, func(i int) string {
			return fmt.Sprintf("shopper%d@example.com", i)
		}))
		app.MustRunCommand("jobs", "pause", notify.DeliverKind)
		app.publishProducts(1)
		app.waitForJobs(product.PostprocessKind, notify.FanOutKind)
		b.ReportMetric(app.measureThroughput(notify.DeliverKind, recipientCount), "mails/s")
		b.ReportMetric(0, "ns/op")
		require.Len(b, app.smtp.ListReceived(), recipientCount)
	})
}

// BenchmarkUnmatchedProducts processes 20,000 products that match no subscription.
func BenchmarkUnmatchedProducts(b *testing.B) {
	const productCount = 20_000
	const topicCount = 20_000
	for _, subscriptionCount := range []int{0, 1_000_000} {
		b.Run(fmt.Sprint("subscriptions=", subscriptionCount), func(b *testing.B) {
			testenv.RunOnEachBackend(b, func(b *testing.B, backend testenv.Backend) {
				app := startNotifyFixture(b, backend, mailtest.Config{}, "--workers", "32")
				app.publishProducts(topicCount / 4)
				app.waitForJobs()
				if subscriptionCount > 0 {
					app.subscribeToAllTopics(topicCount, subscriptionCount/topicCount)
				}
				app.MustRunCommand("jobs", "pause", product.PostprocessKind)
				app.publishProducts(productCount)
				b.ReportMetric(app.measureThroughput(product.PostprocessKind, productCount), "products/s")
				b.ReportMetric(0, "ns/op")
				require.Equal(b, subscriptionCount, app.countRows("aftersave_subscriptions"))
				require.Zero(b, app.countRows("aftersave_notices"))
			})
		})
	}
}

// subscribeToAllTopics subscribes each recipient to every topic. A quarter of the topics are products,
// a quarter are categories, and half are keywords.
func (app notifyFixture) subscribeToAllTopics(topicCount, recipientCount int) {
	app.importSubscriptions(buildCSV("email,product_id,category,keyword", topicCount, func(i int) string {
		word := strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprintf("%05d", i))
		topicCells := [4]string{fmt.Sprint(i/4+1, ",,"), ",Toys > " + word + ",", ",," + word, ",," + word + " hoodie"}
		return fmt.Sprintf("shopper%d@example.com,", i%recipientCount) + topicCells[i%4]
	}))
	// The import has created every topic and recipient. SQL inserts the other pairs much faster.
	app.executeSQL(`INSERT INTO aftersave_subscriptions
		(recipient_id, topic, webhook, events, created_at, category, keyword)
		SELECT r.id, topic, webhook, events, created_at, category, keyword
		FROM aftersave_subscriptions s JOIN aftersave_recipients r ON r.id <> s.recipient_id
		ORDER BY r.id, topic`)
}
