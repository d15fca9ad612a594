package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify"
	"aftersave/internal/ops/monitor"
	"aftersave/internal/testenv"
	"aftersave/latency"
	"aftersave/product"
)

// statusServer responds with a photo, and with the status that it holds.
type statusServer struct {
	*httptest.Server
	status atomic.Int32
}

func startStatusServer(t *testing.T, status int32, beforeResponse func(*http.Request)) *statusServer {
	photo := apptest.GeneratePhoto(40, 30)
	server := &statusServer{}
	server.status.Store(status)
	server.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		beforeResponse(r)
		w.WriteHeader(int(server.status.Load()))
		_, _ = w.Write(photo)
	}))
	t.Cleanup(server.Close)
	return server
}

func (s *statusServer) getHost() string { return strings.TrimPrefix(s.URL, "http://") }

func createProductsWithURLs(server *apptest.App, baseURL string, productCount int) {
	for index := range productCount {
		server.CreateProduct(apptest.JSON{"name": "Lamp", "image_urls": []string{fmt.Sprint(baseURL, "/", index)}})
	}
}

func waitForCause(t *testing.T, server *apptest.App, causes ...latency.Cause) (report monitor.Report) {
	t.Helper()
	testenv.WaitUntil(t, fmt.Sprint("the cause ", causes), func() bool {
		report = apptest.GetJSON[monitor.Report](server.Client, "/pipeline")
		return slices.Contains(causes, report.Diagnosis.Cause)
	})
	return report
}

func TestSlowImageHostIsNamedAndTheRecommendedLimitClearsItsQueue(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		t.Parallel()
		// The host responds only after it has had two requests at once, which needs a higher limit.
		pairs := make(chan struct{})
		unblocked, unblock := context.WithCancel(t.Context())
		defer unblock()
		host := startStatusServer(t, http.StatusOK, func(r *http.Request) {
			select {
			case pairs <- struct{}{}:
			case <-pairs:
				unblock()
			case <-unblocked.Done():
			case <-r.Context().Done():
			}
		})
		flags := []string{"--allow-host", "127.0.0.1", "--delay-target", "1ms", "--shutdown-grace", "0s"}
		server := apptest.StartServer(t, backend, append(flags, "--downloads-per-host", "1")...)
		createProductsWithURLs(server, host.URL, 6)
		diagnosis := waitForCause(t, server, latency.CauseHostSlow).Diagnosis
		require.False(t, diagnosis.OnTime)
		require.Equal(t, host.getHost(), diagnosis.Host)
		require.Zero(t, diagnosis.MoreWorkers)
		require.Zero(t, diagnosis.DrainMS, "nothing has finished")
		require.Contains(t, diagnosis.Sentence, "raise --downloads-per-host to 2")
		uploaded := server.CreateProduct(apptest.BuildProductForm("Uploaded", apptest.GeneratePhoto(40, 30)))
		require.Equal(t, product.ImageReady, server.WaitUntilProcessed(uploaded.ID).Images[0].State)
		server.Stop()

		recommended := strconv.Itoa(diagnosis.RecommendedSlots)
		server = apptest.StartServer(t, backend, append(flags, "--downloads-per-host", recommended)...)
		server.WaitUntilIdle()
		require.Zero(t, waitForCause(t, server, latency.CauseCaughtUp, latency.CauseNone).Diagnosis.Waiting)
		require.True(t, slices.ContainsFunc(server.Log.FindLines("job finished", product.PostprocessKind),
			func(line apptest.Line) bool { return line["download_ms"] != nil && line["host"] == host.getHost() }))
	})
}

func TestFailingImagesAreReportedUntilTheyAreRetried(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		t.Parallel()
		server := apptest.StartServer(t, backend, "--allow-host", "127.0.0.1", "--delay-target", "1h")
		// The first status makes the images fail, and the second makes them wait for a retry.
		for _, status := range []int32{http.StatusNotFound, http.StatusServiceUnavailable} {
			host := startStatusServer(t, status, func(*http.Request) {})
			createProductsWithURLs(server, host.URL, 5)
			testenv.WaitUntil(t, "five failures", func() bool {
				problem := waitForCause(t, server, latency.CauseImagesFailing).Diagnosis.Problem
				return problem.Failed+problem.Retrying == 5
			})
			diagnosis := waitForCause(t, server, latency.CauseImagesFailing).Diagnosis
			require.False(t, diagnosis.OnTime)
			require.Contains(t, diagnosis.Sentence, host.getHost())
			require.Contains(t, diagnosis.Sentence, http.StatusText(int(status)))
			require.Contains(t, diagnosis.Sentence, "aftersave images retry")

			host.status.Store(http.StatusOK)
			server.MustRunCommand("images", "retry")
			waitForCause(t, server, latency.CauseNone)
		}
	})
}

func TestFailingAndPausedDeliveriesAreReportedUntilTheyResume(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		t.Parallel()
		endpoint := startStatusServer(t, http.StatusBadGateway, func(*http.Request) {})
		server := apptest.StartServer(t, backend, "--allow-host", "127.0.0.1", "--delay-target", "1h")
		subscription := apptest.JSON{"webhook_url": endpoint.URL + "/s3cret"}
		server.ExpectStatus(http.StatusCreated, http.MethodPost, "/subscriptions", subscription)
		server.CreateProduct(apptest.JSON{"name": "Lamp"})
		diagnosis := waitForCause(t, server, latency.CauseDeliveriesFailing).Diagnosis
		require.True(t, diagnosis.OnTime)
		require.Contains(t, diagnosis.Sentence, "the endpoint on "+endpoint.getHost())
		require.Contains(t, diagnosis.Sentence, "502")
		require.NotContains(t, diagnosis.Sentence, "s3cret")
		endpoint.status.Store(http.StatusOK)
		server.MustRunCommand("jobs", "retry", notify.DeliverKind)
		waitForCause(t, server, latency.CauseNone)

		server.MustRunCommand("jobs", "pause", notify.DeliverKind)
		report := waitForCause(t, server, latency.CauseKindPaused)
		require.Contains(t, report.Problems[0].Sentence, "aftersave jobs resume "+notify.DeliverKind)
		server.MustRunCommand("jobs", "resume", notify.DeliverKind)
		require.Empty(t, waitForCause(t, server, latency.CauseNone).Problems)
	})
}

func TestDelaysListsMaintenanceOnlyOnRequest(t *testing.T) {
	t.Parallel()
	server := apptest.StartServer(t, testenv.NewSQLiteBackend(t))
	server.WaitUntilProcessed(server.CreateProduct(apptest.JSON{"name": "Lamp"}).ID)
	testenv.WaitUntil(t, "a maintenance job", func() bool {
		return len(server.Log.FindLines("job started", notify.PruneKind)) > 0
	})
	server.Stop()
	output := apptest.RunCommand(t, server.Log.String(), "delays").Out
	require.Regexp(t, `MAX\nproduct.postprocess +save .*\n--all adds \d+ rows? of maintenance jobs`, output)
	output = apptest.RunCommand(t, server.Log.String(), "delays", "--all").Out
	require.Regexp(t, `(?s)MAX\nproduct.postprocess +save .*`+notify.PruneKind, output)
}
