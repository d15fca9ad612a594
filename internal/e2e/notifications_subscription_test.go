package e2e_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
)

func TestConcurrentEquivalentRequestsCreateOneSubscription(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		created := make(chan bool, 12)
		var requests sync.WaitGroup
		for i := range cap(created) {
			requests.Go(func() {
				response, err := app.SendRequest(http.MethodPost, "/subscriptions", apptest.JSON{
					"email":   []string{"ann@example.com", " ANN@Example.COM "}[i%2],
					"keyword": []string{"blue mug", " Blue  MUG"}[i%2],
					"events":  subscription.ListEventNames()[1+i%2 : 2+i%2],
				})
				if assert.NoError(t, err) && response.Status != http.StatusOK {
					created <- assert.Equal(t, http.StatusCreated, response.Status)
				}
			})
		}
		requests.Wait()
		require.Len(t, created, 1)
		found := app.listSubscriptions("email=Ann@example.com")
		require.Len(t, found, 1)
		require.Equal(t, []string{"product.restocked", "product.price_dropped"}, found[0].Events)

		app.addSubscription(apptest.JSON{"email": "bob@example.com"})
		page := apptest.GetJSON[api.Page[subscription.Subscription]](app.Client, "/subscriptions?limit=1")
		require.Equal(t, "bob@example.com", page.Items[0].Email)
		require.Equal(t, found, app.listSubscriptions("cursor="+*page.NextCursor))
		require.Empty(t, app.listSubscriptions("email=nobody"))
	})
}

func TestInvalidSubscriptionErrorIdentifiesTheField(t *testing.T) {
	t.Parallel()
	app := startNotifyFixture(t, testenv.NewSQLiteBackend(t), mailtest.Config{})
	const address = "ann@example.com"
	for field, bodies := range map[string][]apptest.JSON{
		"email": {
			{}, {"email": "ann"}, {"email": "ann@example"}, {"email": address + ", bob@example.com"},
			{"email": address + "\r\nBcc: bob@example.com"},
			{"email": address, "webhook_url": app.URL},
		},
		"webhook_url": {{"webhook_url": "ftp://localhost"}, {"webhook_url": app.URL + "/" + strings.Repeat("x", 2000)}},
		"product_id": {
			{"email": address, "product_id": 99}, {"email": address, "product_id": 0},
			{"email": address, "category": "A", "keyword": "b"},
		},
		"category": {{"email": address, "category": " > "}},
		"keyword": {
			{"email": address, "keyword": " "}, {"email": address, "keyword": "?!"},
			{"email": address, "keyword": strings.Repeat("x", 256)},
		},
		"events": {
			{"email": address, "events": []string{"restock"}},
			{"email": address, "events": []string{"product.updated"}},
		},
		"language":  {{"email": address, "language": "tlh"}},
		"secret":    {{"webhook_url": app.URL, "secret": "short"}},
		"productId": {{"email": address, "productId": 1}},
	} {
		for _, body := range bodies {
			response := app.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/subscriptions", body)
			problem := apptest.DecodeJSON[huma.ErrorModel](t, response)
			require.Equal(t, "body."+field, problem.Errors[0].Location, body)
		}
	}
	require.Empty(t, app.listSubscriptions(""))
	app.ExpectStatus(http.StatusNotFound, http.MethodDelete, "/subscriptions/1", nil)
	app.WithoutToken().ExpectStatus(http.StatusUnauthorized, http.MethodGet, "/subscriptions", nil)
}

func TestDeleteCancelsOnlyDeliveriesWithoutAnotherMatchingSubscription(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		all := app.addSubscription(apptest.JSON{"email": "ann@example.com"})
		mugs := app.addSubscription(apptest.JSON{"email": "ann@example.com", "keyword": "mug"})
		bob := app.addSubscription(apptest.JSON{"email": "bob@example.com"})
		app.runWithDeliveriesPaused(func() {
			app.createProcessedProduct(apptest.JSON{"name": "Mug"})
			app.createProcessedProduct(apptest.JSON{"name": "Hat"})
			app.ExpectStatus(http.StatusNoContent, http.MethodDelete, buildSubscriptionPath(all), nil)
			app.ExpectStatus(http.StatusNoContent, http.MethodDelete, buildSubscriptionPath(bob), nil)
		})
		require.Equal(t, []string{"ann@example.com New: Mug"}, app.listMail())
		require.Equal(t, "Mug", app.waitForState(mugs, notify.StateSent).ProductName)

		app.ExpectStatus(http.StatusNoContent, http.MethodDelete, buildSubscriptionPath(mugs), nil)
		require.Zero(t, app.countRows("aftersave_recipients"))
		require.Zero(t, app.countRows("aftersave_topics"))
	})
}

func TestLargeAudienceIsRecordedOnceAndPrunedLater(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		const recipientCount = 1010
		file := "email,category\n"
		for i := range recipientCount {
			file += fmt.Sprintf("shopper%d@example.com,Mugs\n", i)
			if i < 120 {
				file += fmt.Sprintf("shopper%d@example.com,\n", i)
			}
		}
		app.importSubscriptions(file)
		app.MustRunCommand("jobs", "pause", notify.DeliverKind)
		id := app.createProcessedProduct(apptest.JSON{"name": "Mug", "category": "Mugs"})
		app.WaitUntilProcessed(app.PatchProduct(id, apptest.JSON{"description": "An edit"}).ID)
		app.waitForJobs(notify.FanOutKind)
		require.Equal(t, 1, app.countRows("aftersave_notices"))
		require.Equal(t, recipientCount, app.countRows("aftersave_deliveries"))
		require.Equal(t, recipientCount, app.countRows("aftersave_jobs WHERE kind = 'notify.deliver'"))

		app.executeSQL("UPDATE aftersave_notices SET created_at = 1")
		recent := app.addSubscription(apptest.JSON{"email": "ann@example.com", "keyword": "hat"})
		app.CreateProduct(apptest.JSON{"name": "Hat"})
		const makeJobDue = "UPDATE aftersave_jobs SET due_at = 1, generation = generation + 1 WHERE kind = "
		app.executeSQL(fmt.Sprintf("%s'%s'", makeJobDue, notify.PruneKind))
		testenv.WaitUntil(t, "pruning", func() bool {
			return len(app.Log.FindLines("job finished", notify.PruneKind)) >= 4
		})
		app.waitForState(recent, notify.StatePending)
		app.waitForJobs(notify.FanOutKind)
		require.Equal(t, 1, app.countRows("aftersave_notices"))
		require.Equal(t, 121, app.countRows("aftersave_deliveries"))
	})
}
