package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/testenv"
	"aftersave/product"
)

func TestWebhookFromAWorkerIsSignedAndHasAbsoluteImageURLs(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		app := notifyFixture{App: apptest.StartServer(t, backend, "--allow-private-urls", "--workers", "0"), t: t}
		apptest.StartWorker(t, backend, "--allow-private-urls")
		receiver := startEndpoint(t, nil)
		target := app.addSubscription(apptest.JSON{"webhook_url": receiver.URL})
		app.CreateProduct(apptest.BuildProductForm("Mug", apptest.GeneratePhoto(64, 48)))
		app.waitForState(target, notify.StateSent)

		request := receiver.listRequests()[0]
		verifier, err := standardwebhooks.NewWebhook(target.Secret)
		require.NoError(t, err)
		require.NoError(t, verifier.Verify(request.body, request.header))
		require.EqualValues(t, 1, request.Data.Version)
		require.Equal(t, product.ImageReady, request.Data.Images[0].State)
		require.True(t, strings.HasPrefix(request.Data.Images[0].Thumbnails.Small, app.URL+"/media/"))
		thumbnailURL := request.Data.Images[0].Thumbnails.Small
		thumbnail := app.WithoutToken().ExpectStatus(http.StatusOK, http.MethodGet, thumbnailURL, nil)
		require.Equal(t, "image/jpeg", thumbnail.Header.Get("Content-Type"))
		list := app.ExpectStatus(http.StatusOK, http.MethodGet, "/subscriptions", nil)
		require.NotContains(t, string(list.Body), "whsec_")

		response := app.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/subscriptions",
			apptest.JSON{"email": "ann@example.com"})
		require.Contains(t, string(response.Body), "--smtp")
	})
}

func TestWebhookReceivesSubscribedUpdateAndDeleteEvents(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		receiver := startEndpoint(t, nil)
		app.addSubscription(apptest.JSON{
			"webhook_url": receiver.URL, "keyword": "mug", "events": []string{"product.updated", "product.deleted"},
		})
		id := app.createProcessedProduct(apptest.JSON{"name": "Mug"})
		app.PatchProduct(id, apptest.JSON{"name": "Blue mug"})
		app.waitForJobs()
		app.ExpectStatus(http.StatusNoContent, http.MethodDelete, apptest.BuildProductPath(id), nil)
		app.waitForJobs()
		require.Equal(t, []string{"product.updated Blue mug", "product.deleted Blue mug"}, receiver.listSummaries())
		require.EqualValues(t, 3, receiver.listRequests()[1].Data.Version)
	})
}

func TestRetryAfterDelaysLaterEventsAndPreservesOrder(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		var requestCount atomic.Int64
		receiver := startEndpoint(t, func(_ recordedRequest, header http.Header) int {
			if requestCount.Add(1) > 1 {
				return http.StatusOK
			}
			header.Set("Retry-After", "3600")
			return http.StatusTooManyRequests
		})
		target := app.addSubscription(apptest.JSON{"webhook_url": receiver.URL})
		app.CreateProduct(apptest.JSON{"name": "First"})
		first := app.waitForState(target, notify.StateRetrying)
		require.Contains(t, first.Error, "429")
		app.CreateProduct(apptest.JSON{"name": "Second"})
		testenv.WaitUntil(t, "a second attempt", func() bool {
			return len(app.Log.FindLines("job finished", notify.DeliverKind)) == 2
		})
		require.Len(t, receiver.listRequests(), 1)

		app.retryDelivery(http.StatusNoContent, target, first)
		app.waitForJobs()
		require.Equal(t, []string{
			"product.published First", "product.published First", "product.published Second",
		}, receiver.listSummaries())
		requests := receiver.listRequests()
		require.Equal(t, requests[0].header.Get("webhook-id"), requests[1].header.Get("webhook-id"))
		require.Equal(t, requests[0].body, requests[1].body)
		require.NotEqual(t, requests[0].header.Get("webhook-id"), requests[2].header.Get("webhook-id"))
		require.NotContains(t, app.Log.String(), "private")
	})
}

func TestRepeatedlyRejectedWebhookIsDeferredAndThenFails(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		receiver := startEndpoint(t, func(request recordedRequest, _ http.Header) int {
			return map[string]int{"Rejected": http.StatusBadRequest}[request.Data.Name]
		})
		target := app.addSubscription(apptest.JSON{"webhook_url": receiver.URL})
		app.MustRunCommand("jobs", "pause", notify.DeliverKind)
		app.createProcessedProduct(apptest.JSON{"name": "Rejected"})
		app.executeSQL("UPDATE aftersave_deliveries SET attempts = 4")
		app.createProcessedProduct(apptest.JSON{"name": "Mug"})
		app.MustRunCommand("jobs", "resume", notify.DeliverKind)
		app.waitForState(target, notify.StateSent)
		require.Equal(t, notify.StateRetrying, app.listDeliveries(target)[1].State)

		app.executeSQL("UPDATE aftersave_deliveries SET queued_at = 1")
		testenv.WaitUntil(t, "the permanent failure", func() bool {
			return app.listDeliveries(target)[1].State == notify.StateFailed
		})
		app.waitForJobs()
	})
}

func TestStatus410DisablesTheEndpointUntilResubscription(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		receiver := startEndpoint(t, func(request recordedRequest, _ http.Header) int {
			return map[string]int{"First": http.StatusGone}[request.Data.Name]
		})
		target := app.addSubscription(apptest.JSON{"webhook_url": receiver.URL})
		app.runWithDeliveriesPaused(func() {
			app.createProcessedProduct(apptest.JSON{"name": "First"})
			app.CreateProduct(apptest.JSON{"name": "Queued"})
		})
		app.CreateProduct(apptest.JSON{"name": "While disabled"})
		app.waitForJobs()
		disabled := apptest.GetJSON[subscription.Subscription](app.Client, buildSubscriptionPath(target))
		require.Equal(t, subscription.StatusDisabled, disabled.Status)
		require.Contains(t, disabled.Reason, "410")

		app.ExpectStatus(http.StatusOK, http.MethodPost, "/subscriptions", apptest.JSON{"webhook_url": receiver.URL})
		app.CreateProduct(apptest.JSON{"name": "Again"})
		app.waitForJobs()
		require.Equal(t, []string{"product.published First", "product.published Again"}, receiver.listSummaries())
	})
}

func TestBlockedEndpointAndQueuedMailDoNotDelayOtherWebhooks(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		release := make(chan struct{})
		defer close(release)
		blockCommand := func(string, string) error {
			<-release
			return nil
		}
		app := startNotifyFixture(t, backend, mailtest.Config{ReplyToCommand: blockCommand}, "--deliveries", "8",
			"--webhook-timeout", "2m")
		for i := range 10 {
			app.addSubscription(apptest.JSON{"email": fmt.Sprintf("shopper%d@example.com", i)})
		}
		blocked := startEndpoint(t, func(recordedRequest, http.Header) int {
			<-release
			return 0
		})
		app.addSubscription(apptest.JSON{"webhook_url": blocked.URL})
		receiver := startEndpoint(t, nil)
		app.addSubscription(apptest.JSON{"webhook_url": receiver.URL})
		for i := range 10 {
			app.CreateProduct(apptest.JSON{"name": "Mug"})
			testenv.WaitUntil(t, "the webhook", func() bool { return len(receiver.listRequests()) == i+1 })
		}
	})
}

func TestPrivateEndpointIsRejectedByDefault(t *testing.T) {
	t.Parallel()
	backend := testenv.NewSQLiteBackend(t)
	receiver := startEndpoint(t, nil)
	permissive := startNotifyFixture(t, backend, mailtest.Config{})
	target := permissive.addSubscription(apptest.JSON{"webhook_url": receiver.URL})
	permissive.Stop()

	app := notifyFixture{App: apptest.StartServer(t, backend), t: t}
	response := app.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/subscriptions",
		apptest.JSON{"webhook_url": receiver.URL})
	require.Contains(t, string(response.Body), "--allow-private-urls")
	app.CreateProduct(apptest.JSON{"name": "Mug"})
	require.Contains(t, app.waitForState(target, notify.StateRetrying).Error, "--allow-host")
	require.Empty(t, receiver.listRequests())
}
