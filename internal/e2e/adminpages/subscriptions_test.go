package adminpages_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/testenv"
)

const newSubscriptionPath = "/admin/subscriptions/new"

// startServerWithMail starts a server that sends to a test SMTP server.
func startServerWithMail(t *testing.T, extraFlags ...string) *apptest.App {
	flags := []string{
		"--smtp", "smtp://" + mailtest.StartServer(t, mailtest.Config{}).Addr,
		"--mail-from", "news@shop.example",
		"--public-url", "http://shop.example",
	}
	return apptest.StartServer(t, testenv.NewSQLiteBackend(t), append(flags, extraFlags...)...)
}

func TestSubscriptionPagesCreateResendAndDelete(t *testing.T) {
	var webhookCount atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { webhookCount.Add(1) }))
	defer receiver.Close()
	app := apptest.StartServer(t, testenv.NewSQLiteBackend(t), "--allow-private-urls")
	client := signIn(t, app)
	const subscriptionPath = "/admin/subscriptions/1"

	// An empty keyword must not create a subscription to all products.
	fields := client.getPage(newSubscriptionPath).fillForm("webhook_url", receiver.URL, "topic", "keyword")
	rejected := client.postForm(http.StatusUnprocessableEntity, newSubscriptionPath, fields)
	require.Equal(t, "This is required", rejected.getText("keyword-error"))
	fields = rejected.fillForm("keyword", "mug", "category", "Not chosen")
	created := client.postForm(http.StatusOK, newSubscriptionPath, fields)
	require.Contains(t, created.getText("secret"), "whsec_")
	require.NotContains(t, string(client.getPage(subscriptionPath).Body), "whsec_")
	require.Contains(t, client.getPage("/admin/subscriptions").getText("main"), receiver.URL+"Keyword: mug")

	client.postForm(http.StatusSeeOther, "/admin/queues/"+notify.DeliverKind+"/pause", nil)
	app.CreateProduct(apptest.JSON{"name": "Clay mug"})
	jobsPage := client.waitForText("/admin/jobs?state=waiting", "jobs", "Delivery · "+receiver.URL)
	client.postForm(http.StatusSeeOther, jobsPage.findButtonAction(t, "/resume"), nil)
	deliveriesPage := client.waitForText(subscriptionPath, "deliveries", "Clay mugNew product Sent")
	client.postForm(http.StatusSeeOther, deliveriesPage.findButtonAction(t, "/retry"), nil)
	testenv.WaitUntil(t, "the second webhook", func() bool { return webhookCount.Load() == 2 })
	client.postForm(http.StatusSeeOther, subscriptionPath+"/delete", nil)
	require.Contains(t, client.getPage("/admin/subscriptions").getText("main"), "No subscriptions yet")
}

func TestSubscriptionFormKeepsTheRecipientsLanguage(t *testing.T) {
	app := startServerWithMail(t)
	app.ExpectStatus(http.StatusCreated, http.MethodPost, "/subscriptions",
		apptest.JSON{"email": "ann@example.com", "keyword": "mug", "language": "ko"})
	client := signIn(t, app)
	formPage := client.getPage(newSubscriptionPath)
	fields := formPage.fillForm("email", "ann@example.com", "topic", "keyword", "keyword", "jug")
	fields.Set("language", formPage.getSelectedValue("language"))
	client.postForm(http.StatusSeeOther, newSubscriptionPath, fields)
	require.Equal(t, "ko", apptest.GetJSON[subscription.Subscription](app.Client, "/subscriptions/2").Language)
}
