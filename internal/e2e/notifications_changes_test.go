package e2e_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/notify/subscription"
	"aftersave/product"
)

// silentKey marks a patch that applyPatches sends with ?notify=false.
const silentKey = "silent"

// applyPatches waits for the jobs of kinds after each patch.
func (app notifyFixture) applyPatches(id int64, patches []apptest.JSON, kinds ...string) {
	app.t.Helper()
	for _, patch := range patches {
		if body, isSilent := patch[silentKey]; isSilent {
			app.ExpectStatus(http.StatusOK, http.MethodPatch, apptest.BuildProductPath(id)+"?notify=false", body)
		} else {
			app.PatchProduct(id, patch)
		}
		app.waitForJobs(kinds...)
	}
}

// listEvents returns the type, price and old price of each webhook for a product.
func (e *webhookEndpoint) listEvents(productID int64) (events []string) {
	for _, request := range e.listRequests() {
		if request.Data.ID == productID {
			events = append(events, fmt.Sprintf("%s %s/%s", request.Type, *request.Data.Price, request.OldPrice))
		}
	}
	return events
}

func (app notifyFixture) listSubjects(address string) (subjects []string) {
	for _, mail := range app.smtp.ListReceived() {
		if mail.To == address {
			subjects = append(subjects, mail.DecodeMessage(app.t).Subject)
		}
	}
	return subjects
}

func TestChangesAreComparedWithTheLastVisibleOffer(t *testing.T) {
	type patches = []apptest.JSON
	draft := apptest.JSON{"status": "draft"}
	publish := apptest.JSON{"status": "published"}
	restock := apptest.JSON{"stock": 5}
	discount := apptest.JSON{"price": "80"}
	restocked := []string{"product.restocked 100/"}
	dropped := []string{"product.price_dropped 80/100"}
	cases := map[string]struct {
		// The deliveries of undelivered stay queued until all of those patches are processed.
		undelivered, patches patches
		expectedEvents       []string
	}{
		"restock in a draft": {
			patches:        patches{draft, restock, publish},
			expectedEvents: restocked,
		},
		"price drop in a draft": {
			patches:        patches{draft, discount, publish},
			expectedEvents: dropped,
		},
		"price never seen": {
			patches: patches{draft, {"price": "200"}, {"price": "150", "status": "published"}},
		},
		"silent unpublish": {
			patches:        patches{{silentKey: draft}, restock, publish},
			expectedEvents: restocked,
		},
		"silent changes": {
			patches: patches{draft, {silentKey: restock}, {silentKey: discount}, publish},
		},
		"silent publish": {
			patches: patches{draft, restock, {silentKey: publish}, draft, publish},
		},
		"delivered already": {
			patches:        patches{restock, draft, publish},
			expectedEvents: restocked,
		},
		"restock retracted": {
			undelivered:    patches{restock, draft},
			patches:        patches{publish},
			expectedEvents: restocked,
		},
		"price drop retracted": {
			undelivered:    patches{discount, draft},
			patches:        patches{publish},
			expectedEvents: dropped,
		},
		"retracted permanently": {
			undelivered: patches{discount, draft},
			patches:     patches{{"price": "100"}, publish},
		},
		"republished in time": {
			undelivered:    patches{restock, draft, publish},
			expectedEvents: restocked,
		},
		"price typo corrected": {
			undelivered:    patches{{"price": "8"}, discount},
			expectedEvents: dropped,
		},
	}
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		receiver := startEndpoint(t, nil)
		for name, testCase := range cases {
			id := app.createProcessedProduct(apptest.JSON{"name": name, "price": "100", "stock": 0})
			address := fmt.Sprintf("shopper%d@example.com", id)
			app.addSubscription(apptest.JSON{"email": address, "product_id": id})
			app.addSubscription(apptest.JSON{"webhook_url": receiver.URL, "product_id": id})
			if testCase.undelivered != nil {
				app.runWithDeliveriesPaused(func() {
					app.applyPatches(id, testCase.undelivered, product.PostprocessKind)
				})
			}
			app.applyPatches(id, testCase.patches)
			require.Equal(t, testCase.expectedEvents, receiver.listEvents(id), name)
			require.Len(t, app.listSubjects(address), len(testCase.expectedEvents), name)
		}
		require.Zero(t, app.countRows("aftersave_change_cursors WHERE state <> ''"))
	})
}

func TestDraftKeepsItsBaselineWithoutSubscribers(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		id := app.createProcessedProduct(apptest.JSON{"name": "Jug", "stock": 0})
		app.applyPatches(id, []apptest.JSON{{"status": "draft"}, {"stock": 2}})
		app.addSubscription(apptest.JSON{"email": "ann@example.com", "product_id": id})
		app.applyPatches(id, []apptest.JSON{{"status": "published"}, {"status": "draft"}})
		require.Equal(t, []string{"ann@example.com Back in stock: Jug"}, app.listMail())

		app.ExpectStatus(http.StatusNoContent, http.MethodDelete, apptest.BuildProductPath(id)+"?notify=false", nil)
		app.waitForJobs()
		require.Zero(t, app.countRows("aftersave_change_cursors WHERE state <> ''"))
	})
}

func TestRepublishedProductNotifiesEachRecipientOnce(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		receiver := startEndpoint(t, nil)
		app.addSubscription(apptest.JSON{"webhook_url": receiver.URL})
		app.addSubscription(apptest.JSON{"email": "waiting@example.com"})
		notified := app.addSubscription(apptest.JSON{"email": "told@example.com"})
		var id int64
		app.runWithDeliveriesPaused(func() {
			id = app.createProcessedProduct(apptest.JSON{"name": "Untitled"})
			app.executeSQL(fmt.Sprint("UPDATE aftersave_deliveries SET state = 'sent' WHERE subscription_id = ",
				notified.ID))
			app.addSubscription(apptest.JSON{"email": "saw-it@example.com"})
			app.MustRunCommand("jobs", "cancel", "--kind", notify.DeliverKind)
			app.PatchProduct(id, apptest.JSON{"status": "draft"})
		})
		app.addSubscription(apptest.JSON{"email": "joined@example.com"})
		app.applyPatches(id, []apptest.JSON{
			{"name": "Lamp", "status": "published"}, {"status": "draft"}, {"status": "published"},
		})
		require.Equal(t, []string{"product.published Lamp"}, receiver.listSummaries())
		require.Equal(t, []string{"joined@example.com New: Lamp", "waiting@example.com New: Lamp"}, app.listMail())
	})
}

func TestMailCooldownSkipsRepeatedEventsUnlessThePriceIsLower(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		const address = "ann@example.com"
		id := app.createProcessedProduct(apptest.JSON{"name": "Mug", "price": "100", "stock": 0})
		target := app.addSubscription(apptest.JSON{"email": address})
		receiver := startEndpoint(t, nil)
		app.addSubscription(apptest.JSON{"webhook_url": receiver.URL})
		restock := []apptest.JSON{{"stock": 0}, {"stock": 1}}

		app.applyPatches(id, restock)
		app.applyPatches(id, restock)
		require.Len(t, app.listMail(), 1)
		require.Len(t, receiver.listRequests(), 2, "webhooks have no cooldown")
		require.Contains(t, app.waitForState(target, notify.StateSkipped).Error, "--mail-cooldown")

		app.applyPatches(id, []apptest.JSON{{"price": "80"}, {"price": "100"}, {"price": "90"}, {"price": "80"}})
		require.Len(t, app.listMail(), 2)
		app.applyPatches(id, []apptest.JSON{{"price": "79"}})
		require.Len(t, app.listMail(), 3)

		app.executeSQL("UPDATE aftersave_deliveries SET updated_at = updated_at - 86400000000")
		app.applyPatches(id, []apptest.JSON{{"price": "100"}, {"price": "95"}})
		require.Equal(t, []string{"Back in stock: Mug", "Price drop: Mug", "Price drop: Mug", "Price drop: Mug"},
			app.listSubjects(address))
	})
}

func TestCategoryMatchesInAnyCaseAndNormalization(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		target := app.addSubscription(apptest.JSON{
			"email": "ann@example.com", "category": "ku\u0308che > mugs", "language": "ko",
		})
		repeated := app.ExpectStatus(http.StatusOK, http.MethodPost, "/subscriptions",
			apptest.JSON{"email": "ann@example.com", "category": "KÜCHE>Mugs"})
		require.Equal(t, target, apptest.DecodeJSON[subscription.Subscription](t, repeated))
		require.Equal(t, "ko", app.addSubscription(apptest.JSON{
			"email": "ann@example.com", "category": "Hats",
		}).Language)
		app.addSubscription(apptest.JSON{"email": "bob@example.com", "category": "KÜCHE"})
		app.addSubscription(apptest.JSON{"email": "no@example.com", "category": "Kuche"})

		app.CreateProduct(apptest.JSON{"name": "Mug", "category": "Küche > Mugs > Large"})
		app.waitForJobs()
		require.Len(t, app.listSubjects("ann@example.com"), 1)
		require.Len(t, app.listSubjects("bob@example.com"), 1)
		require.Empty(t, app.listSubjects("no@example.com"))
	})
}
