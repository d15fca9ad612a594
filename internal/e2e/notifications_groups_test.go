package e2e_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify/mailtest"
)

func TestADigestShowsAGroupOnceInTheLanguageOfItsRecipient(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		for _, body := range []apptest.JSON{
			{"email": "group@example.com", "group_id": " hoodie ", "language": "ko"},
			{"email": "translated@example.com", "keyword": "hoodie"},
			{"email": "second-category@example.com", "category": "sale"},
			{"email": "option@example.com", "keyword": "norvell xl"},
			{"email": "no@example.com", "keyword": "hodie"},
			{"email": "no@example.com", "keyword": "hood"},
			{"email": "no@example.com", "keyword": "sweater"},
			{"email": "no@example.com", "group_id": "other"},
		} {
			app.addSubscription(body)
		}
		synonyms := apptest.JSON{"items": [][]string{{"hoodie", "sweater"}}}
		app.ExpectStatus(http.StatusOK, http.MethodPut, "/synonyms", synonyms)
		for _, invalid := range []apptest.JSON{{"group_id": " "}, {"group_id": "hoodie", "keyword": "hoodie"}} {
			invalid["email"] = "no@example.com"
			app.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/subscriptions", invalid)
		}
		app.runWithDeliveriesPaused(func() {
			for _, size := range []string{"M", "L", "XL"} {
				app.CreateProduct(apptest.JSON{
					"name": "후드티 " + size, "group_id": "hoodie", "group_name": "후드티", "brand": "Norvell",
					"options": apptest.JSON{"Size": size}, "categories": []string{"Wear", "Sale"},
					"translations": apptest.JSON{"en": apptest.JSON{"name": "Hoodie " + size, "group_name": "Hoodie"}},
				})
			}
		})
		require.Equal(t, []string{
			"group@example.com 신상품: 후드티",
			"option@example.com New: Hoodie XL",
			"second-category@example.com New: Hoodie",
			"translated@example.com New: Hoodie",
		}, app.listMail())
	})
}

func TestAGroupSubscriptionCoversDeletionsAndIsExported(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		receiver := startEndpoint(t, nil)
		created := app.addSubscription(apptest.JSON{
			"webhook_url": receiver.URL, "group_id": "mug", "events": []string{"product.deleted"},
		})
		for _, groupID := range []string{"mug", "jug"} {
			id := app.createProcessedProduct(apptest.JSON{"name": groupID, "group_id": groupID})
			app.ExpectStatus(http.StatusNoContent, http.MethodDelete, apptest.BuildProductPath(id), nil)
		}
		app.waitForJobs()
		require.Len(t, receiver.listRequests(), 1)
		require.Equal(t, "mug", receiver.listRequests()[0].Data.Name)

		file := t.TempDir() + "/subscriptions.csv"
		app.MustRunCommand("subscriptions", "export", file)
		app.ExpectStatus(http.StatusNoContent, http.MethodDelete, buildSubscriptionPath(created), nil)
		app.MustRunCommand("subscriptions", "import", file)
		require.Equal(t, "mug", app.listSubscriptions("group_id=mug")[0].GroupID)
		require.Empty(t, app.listSubscriptions("group_id=jug"))
	})
}
