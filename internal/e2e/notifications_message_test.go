package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/notify/webhook"
	"aftersave/product"
)

func (request recordedRequest) isSignedWith(t *testing.T, secret string) bool {
	verifier, err := standardwebhooks.NewWebhook(secret)
	require.NoError(t, err)
	return verifier.Verify(request.body, request.header) == nil
}

// getSequence decodes the sequence as a float64, as a JavaScript receiver does.
func (request recordedRequest) getSequence(t *testing.T) float64 {
	var body struct{ Sequence float64 }
	require.NoError(t, json.Unmarshal(request.body, &body))
	require.Less(t, body.Sequence, float64(1<<53))
	return body.Sequence
}

func TestRetiredSecretsSignRequestsUntilTheyExpire(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		receiver := startEndpoint(t, nil)
		target := app.addSubscription(apptest.JSON{"webhook_url": receiver.URL})
		rotatePath := buildSubscriptionPath(target) + "/rotate-secret"
		response := app.ExpectStatus(http.StatusOK, http.MethodPost, rotatePath, nil)
		generated := apptest.DecodeJSON[subscription.Subscription](t, response)
		secrets := []string{target.Secret, generated.Secret, webhook.NewSecret(), webhook.NewSecret()}
		app.ExpectStatus(http.StatusOK, http.MethodPost, rotatePath, apptest.JSON{"secret": secrets[2]})
		for range 2 {
			app.ExpectStatus(http.StatusOK, http.MethodPost, "/subscriptions",
				apptest.JSON{"webhook_url": receiver.URL, "secret": secrets[3]})
		}
		app.CreateProduct(apptest.JSON{"name": "Mug"})
		app.waitForJobs()
		require.Len(t, strings.Fields(receiver.listRequests()[0].header.Get("webhook-signature")), len(secrets))
		for _, secret := range secrets {
			require.True(t, receiver.listRequests()[0].isSignedWith(t, secret))
		}

		app.executeSQL(`UPDATE aftersave_recipients SET retired_secrets = REPLACE(retired_secrets, 'at":"2', 'at":"1')`)
		app.CreateProduct(apptest.JSON{"name": "Jug"})
		app.waitForJobs()
		for i, secret := range secrets {
			require.Equal(t, i == 3, receiver.listRequests()[1].isSignedWith(t, secret))
		}

		mailSubscription := app.addSubscription(apptest.JSON{"email": "ann@example.com"})
		mailRotatePath := buildSubscriptionPath(mailSubscription) + "/rotate-secret"
		app.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, mailRotatePath, nil)
		app.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, rotatePath, apptest.JSON{"secret": "short"})
		app.ExpectStatus(http.StatusNotFound, http.MethodPost, "/subscriptions/99/rotate-secret", nil)
		app.WithoutToken().ExpectStatus(http.StatusUnauthorized, http.MethodPost, rotatePath, nil)
	})
}

func TestSequenceIncreasesAndMessageIDIsUniqueAfterARestore(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		receiver := startEndpoint(t, nil)
		app.addSubscription(apptest.JSON{
			"webhook_url": receiver.URL, "events": []string{"product.updated", "product.deleted"},
		})
		id := app.createProcessedProduct(apptest.JSON{"name": "Mug"})
		app.applyPatches(id, []apptest.JSON{{"name": "Blue mug"}, {"name": "Red mug"}})
		app.executeSQL("UPDATE aftersave_products SET version = 1, updated_at = created_at")
		app.executeSQL("DELETE FROM aftersave_changes WHERE version > 1")
		app.executeSQL("UPDATE aftersave_change_cursors SET version = 1")
		app.applyPatches(id, []apptest.JSON{{"name": "Green mug"}})
		app.ExpectStatus(http.StatusNoContent, http.MethodDelete, apptest.BuildProductPath(id), nil)
		app.waitForJobs()
		requests := receiver.listRequests()
		require.Len(t, requests, 4)
		require.Less(t, requests[2].Data.Version, requests[1].Data.Version)
		for i, request := range requests[1:] {
			require.Greater(t, request.getSequence(t), requests[i].getSequence(t))
		}

		// Products of one import share saved_at, and after a restore either can get a given notice id.
		app.executeSQL("UPDATE aftersave_notices SET product_id = 99")
		app.executeSQL("UPDATE aftersave_deliveries SET state = 'cancelled'")
		target := app.listSubscriptions("")[0]
		app.retryDelivery(http.StatusNoContent, target, app.listDeliveries(target)[0])
		app.waitForJobs()
		require.NotEqual(t, requests[3].header.Get("webhook-id"), receiver.listRequests()[4].header.Get("webhook-id"))
	})
}

func TestWebhookBodiesOfEachSizeAreCompleteAndOrdered(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		receiver := startEndpoint(t, nil)
		app.addSubscription(apptest.JSON{"webhook_url": receiver.URL})
		sizes := []int{5_000, 10, 50_000, 200_000, 100_000, 50_000, 10}
		app.runWithDeliveriesPaused(func() {
			for i, size := range sizes {
				app.CreateProduct(apptest.JSON{"name": fmt.Sprint(i), "description": strings.Repeat("é", size/2)})
				app.waitForJobs(product.PostprocessKind)
			}
		})
		require.Len(t, receiver.listRequests(), len(sizes))
		for i, request := range receiver.listRequests() {
			require.Equal(t, fmt.Sprint(i), request.Data.Name)
			require.Len(t, request.Data.Description, sizes[i])
		}
	})
}
