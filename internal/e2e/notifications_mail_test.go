package e2e_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/testenv"
	"aftersave/product"
)

func TestMailUsesTheRecipientLanguage(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		id := app.CreateProduct(apptest.BuildProductForm("후드 티", apptest.GeneratePhoto(64, 48))).ID
		app.PatchProduct(id, apptest.JSON{"price": "12900", "sku": "HD 1"})
		thumbnail := app.WaitUntilProcessed(id).Images[0].Thumbnails.Small
		app.addSubscription(apptest.JSON{"email": "ann@example.com", "language": "ko-KR", "keyword": "후드티"})
		app.PatchProduct(id, apptest.JSON{"price": "9900"})
		app.waitForJobs()

		message := app.smtp.ListReceived()[0].DecodeMessage(t)
		require.Equal(t, "(광고) 가격 인하: 후드 티", message.Subject)
		require.Contains(t, message.Text, "9,900원 (이전 가격 12,900원)\nhttps://shop.example/p/HD%201\n")
		require.Contains(t, message.HTML, notifyPublicURL+thumbnail)
	}, "--product-url", "https://shop.example/p/{sku}", "--mail-price", "{price}원", "--mail-subject-prefix", "(광고)")
}

func TestDigestCombinesEventsAndDelaysTheNextMail(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		target := app.addSubscription(apptest.JSON{"email": "ann@example.com"})
		app.runWithDeliveriesPaused(func() {
			file := "name,sku\n"
			for i := range 210 {
				file += fmt.Sprintf("Mug,%d\n", i)
			}
			output := apptest.RunCommand(t, file, "import", "-", "--notify", "--server", app.URL, "--token", app.Token)
			require.Zero(t, output.Status)
		})
		require.Equal(t, []string{"ann@example.com News of Mug and 209 more"}, app.listMail())
		require.Contains(t, app.smtp.ListReceived()[0].DecodeMessage(t).Text, "And 190 more")

		// The last attempt logs "job finished" after its commit, so that line may still be missing.
		attemptCount := len(app.Log.FindLines("job started", notify.DeliverKind))
		app.CreateProduct(apptest.JSON{"name": "Later product"})
		testenv.WaitUntil(t, "another attempt", func() bool {
			return len(app.Log.FindLines("job finished", notify.DeliverKind)) > attemptCount
		})
		require.Len(t, app.listMail(), 1)
		require.Equal(t, notify.StatePending, app.listDeliveries(target)[0].State)
	}, "--mail-digest", "1h")
}

func TestUnsubscribeLinkStopsMailUntilResubscription(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		target := app.addSubscription(apptest.JSON{"email": "ann@example.com"})
		app.CreateProduct(apptest.JSON{"name": "First"})
		app.waitForJobs()
		link, found := strings.CutPrefix(app.smtp.ListReceived()[0].DecodeMessage(t).UnsubscribeURL, notifyPublicURL)
		require.True(t, found)
		anonymous := app.WithoutToken()
		oneClick := url.Values{"List-Unsubscribe": {"One-Click"}}

		confirmPage := anonymous.ExpectStatus(http.StatusOK, http.MethodGet, link, nil)
		require.Contains(t, string(confirmPage.Body), `<form method="post">`)
		shiftedLink := strings.Replace(link, "/unsubscribe/", "/unsubscribe/AAAA", 1)[:len(link)]
		for _, invalidLink := range []string{link[:len(link)-4], shiftedLink, "/unsubscribe/x"} {
			anonymous.ExpectStatus(http.StatusNotFound, http.MethodPost, invalidLink, oneClick)
		}
		require.Equal(t, subscription.StatusActive, app.listSubscriptions("")[0].Status)

		app.runWithDeliveriesPaused(func() {
			app.createProcessedProduct(apptest.JSON{"name": "Queued"})
			resultPage := anonymous.ExpectStatus(http.StatusOK, http.MethodPost, link, oneClick)
			require.Contains(t, string(resultPage.Body), "You are unsubscribed")
			app.CreateProduct(apptest.JSON{"name": "Later"})
		})
		require.Len(t, app.listMail(), 1)
		app.retryDelivery(http.StatusConflict, target, app.waitForState(target, notify.StateCancelled))

		app.ExpectStatus(http.StatusNoContent, http.MethodDelete, buildSubscriptionPath(target), nil)
		require.Zero(t, app.countRows("aftersave_recipients WHERE address <> ''"))
		app.ExpectStatus(http.StatusConflict, http.MethodPost, "/subscriptions",
			apptest.JSON{"email": "ANN@example.com"})

		app.addSubscription(apptest.JSON{"email": "ann@example.com", "keyword": "mug", "resubscribe": true})
		multipartBody := apptest.EncodeMultipart(apptest.Part{Name: "List-Unsubscribe", Content: []byte("One-Click")})
		anonymous.ExpectStatus(http.StatusOK, http.MethodPost, link, multipartBody)
		app.addSubscription(apptest.JSON{"email": "ann@example.com", "keyword": "cup", "resubscribe": true})
		app.CreateProduct(apptest.JSON{"name": "Mug"})
		app.CreateProduct(apptest.JSON{"name": "Cup"})
		app.waitForJobs()
		require.Equal(t, []string{"ann@example.com New: Cup", "ann@example.com New: First"}, app.listMail())
	})
}

func TestUnsubscribeStopsMailThatWaitsForAConnection(t *testing.T) {
	t.Parallel()
	entered := make(chan string, 2)
	release := make(chan struct{})
	smtpConfig := mailtest.Config{ReplyToCommand: func(command, to string) error {
		if command == "RCPT" {
			entered <- to
			<-release
		}
		return nil
	}}
	app := startNotifyFixture(t, testenv.NewSQLiteBackend(t), smtpConfig, "--smtp-connections", "1")
	app.addSubscription(apptest.JSON{"email": "ann@example.com"})
	app.addSubscription(apptest.JSON{"email": "bob@example.com"})
	app.CreateProduct(apptest.JSON{"name": "Mug"})
	first := <-entered
	testenv.WaitUntil(t, "both jobs", func() bool {
		return len(app.Log.FindLines("job started", notify.DeliverKind)) == 2
	})
	app.importSubscriptions("email\nann@example.com\nbob@example.com\n", "--opt-outs")
	close(release)
	app.waitForJobs()
	require.Equal(t, []string{first + " New: Mug"}, app.listMail())
}

func TestSMTPReplyDeterminesDeliveryStateAndRecipientStatus(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		var isRecovered atomic.Bool
		app := startNotifyFixture(t, backend, mailtest.Config{ReplyToCommand: func(command, to string) error {
			if isRecovered.Load() {
				return nil
			}
			return map[string]error{
				"RCPT gone@example.com": mailtest.NewReplyError(550, "5.1.1 <gone@example.com> is unknown"),
				"RCPT grey@example.com": mailtest.NewReplyError(451, "4.7.1 <grey@example.com> is greylisted"),
				"DATA spam@example.com": mailtest.NewReplyError(554, "5.6.0 not wanted"),
			}[command+" "+to]
		}})
		gone := app.addSubscription(apptest.JSON{"email": "gone@example.com"})
		grey := app.addSubscription(apptest.JSON{"email": "grey@example.com"})
		spam := app.addSubscription(apptest.JSON{"email": "spam@example.com"})
		app.CreateProduct(apptest.JSON{"name": "Mug"})
		require.Contains(t, app.waitForState(gone, notify.StateFailed).Error, "550")
		require.Contains(t, app.waitForState(grey, notify.StateRetrying).Error, "451")
		require.Contains(t, app.waitForState(spam, notify.StateRetrying).Error, "554")
		for _, target := range app.listSubscriptions("") {
			require.Equal(t, target.ID == gone.ID, target.Status == subscription.StatusDisabled)
		}

		isRecovered.Store(true)
		app.MustRunCommand("jobs", "retry", "--kind", notify.DeliverKind)
		app.waitForJobs()
		require.Equal(t, []string{"grey@example.com New: Mug", "spam@example.com New: Mug"}, app.listMail())
		app.retryDelivery(http.StatusConflict, grey, app.waitForState(grey, notify.StateSent))
		require.NotContains(t, app.Log.String(), "@example.com")
	})
}

func TestMissingCredentialsKeepRecipientActiveUntilMailExpires(t *testing.T) {
	runNotifyTest(t, mailtest.Config{Password: "hunter2"}, func(t *testing.T, app notifyFixture) {
		target := app.addSubscription(apptest.JSON{"email": "ann@example.com"})
		app.CreateProduct(apptest.JSON{"name": "Mug"})
		require.Contains(t, app.waitForState(target, notify.StateRetrying).Error, "relay access denied")
		require.Equal(t, subscription.StatusActive, app.listSubscriptions("")[0].Status)
		app.executeSQL("UPDATE aftersave_notices SET saved_at = saved_at - 3 * 86400000000")
		app.MustRunCommand("jobs", "retry", "--kind", notify.DeliverKind)
		expired := app.waitForState(target, notify.StateExpired)
		require.Contains(t, expired.Error, "--mail-expiry")

		app.Stop()
		app.App = apptest.StartServer(t, app.backend,
			buildNotifyFlags(app.smtp, "--smtp", "smtp://me:hunter2@"+app.smtp.Addr)...)
		app.retryDelivery(http.StatusNoContent, target, expired)
		app.waitForState(target, notify.StateSent)
		require.NotContains(t, app.Log.String(), "hunter2")
	})
}

func TestWorkerWithoutSMTPLeavesMailPending(t *testing.T) {
	t.Parallel()
	app := startNotifyFixture(t, testenv.NewSQLiteBackend(t), mailtest.Config{}, "--workers", "0")
	target := app.addSubscription(apptest.JSON{"email": "ann@example.com"})
	app.CreateProduct(apptest.JSON{"name": "Mug"})
	apptest.StartWorker(t, app.backend, "--mail-digest", "0s")
	app.waitForJobs(product.PostprocessKind)
	require.Contains(t, app.waitForState(target, notify.StateRetrying).Error, "--smtp")
}

func TestIncompleteMailFlagsFailStartup(t *testing.T) {
	t.Parallel()
	for missing, flags := range map[string][]string{
		"--public-url": {"--smtp", "smtp://localhost", "--mail-from", "news@shop.example"},
		"--mail-from":  {"--smtp", "smtp://localhost", "--public-url", notifyPublicURL},
	} {
		output := apptest.RunCommand(t, "", apptest.BuildArguments("serve", testenv.NewSQLiteBackend(t), flags...)...)
		require.Equal(t, 1, output.Status)
		require.Contains(t, output.Err, missing)
	}
}

func TestRejectedLoginBacksOffForAllRecipients(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		var isUnlocked atomic.Bool
		smtpConfig := mailtest.Config{Password: "hunter2", ReplyToSession: func(command string) error {
			if command == "AUTH" && !isUnlocked.Load() {
				return mailtest.NewReplyError(535, "5.7.8 account locked")
			}
			return nil
		}}
		server := mailtest.StartServer(t, smtpConfig)
		flags := buildNotifyFlags(server, "--smtp", "smtp://me:hunter2@"+server.Addr)
		app := notifyFixture{App: apptest.StartServer(t, backend, flags...), t: t, backend: backend, smtp: server}
		const recipientCount = 20
		var subscriptions []subscription.Subscription
		for i := range recipientCount {
			address := fmt.Sprintf("user%d@example.com", i)
			subscriptions = append(subscriptions, app.addSubscription(apptest.JSON{"email": address}))
		}
		app.CreateProduct(apptest.JSON{"name": "Mug"})
		for _, target := range subscriptions {
			require.Contains(t, app.waitForState(target, notify.StateRetrying).Error, "535")
		}
		require.Less(t, server.LoginCount.Load(), int64(6))

		isUnlocked.Store(true)
		app.waitForJobs()
		require.Len(t, server.ListReceived(), recipientCount)
		require.Equal(t, "catalog.shop.example", server.ListReceived()[0].EHLOName)
	})
}
