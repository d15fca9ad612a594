package e2e_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"aftersave/internal/database"
	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/notify/subscription"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/product"
)

// notifyFixture is an application server and the SMTP server to which it sends mail.
type notifyFixture struct {
	*apptest.App
	t       testing.TB
	backend testenv.Backend
	smtp    *mailtest.Server
}

const notifyPublicURL = "https://catalog.shop.example"

func buildNotifyFlags(smtp *mailtest.Server, flags ...string) []string {
	defaults := []string{
		"--smtp", "smtp://" + smtp.Addr, "--mail-from", "Shop <news@shop.example>", "--public-url", notifyPublicURL,
		"--mail-rate", "0", "--mail-digest", "0s", "--allow-private-urls",
	}
	return append(defaults, flags...)
}

func startNotifyFixture(t testing.TB, backend testenv.Backend, smtp mailtest.Config, flags ...string) notifyFixture {
	server := mailtest.StartServer(t, smtp)
	app := apptest.StartServer(t, backend, buildNotifyFlags(server, flags...)...)
	return notifyFixture{App: app, t: t, backend: backend, smtp: server}
}

// runNotifyTest runs test on each database backend. It calls t.Parallel, because these tests mostly wait for jobs.
func runNotifyTest(t *testing.T, smtp mailtest.Config, test func(*testing.T, notifyFixture), flags ...string) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		test(t, startNotifyFixture(t, backend, smtp, flags...))
	})
}

func (app notifyFixture) addSubscription(body apptest.JSON) subscription.Subscription {
	app.t.Helper()
	response := app.ExpectStatus(http.StatusCreated, http.MethodPost, "/subscriptions", body)
	return apptest.DecodeJSON[subscription.Subscription](app.t, response)
}

// createProcessedProduct creates a product, waits for its post-processing, and returns its id.
func (app notifyFixture) createProcessedProduct(body apptest.JSON) int64 {
	app.t.Helper()
	created := app.CreateProduct(body)
	return app.WaitUntilProcessed(created.ID).ID
}

func buildSubscriptionPath(target subscription.Subscription) string {
	return fmt.Sprint("/subscriptions/", target.ID)
}

func (app notifyFixture) listSubscriptions(query string) []subscription.Subscription {
	return apptest.GetJSON[api.Page[subscription.Subscription]](app.Client, "/subscriptions?"+query).Items
}

func (app notifyFixture) listDeliveries(target subscription.Subscription) []notify.Delivery {
	path := buildSubscriptionPath(target) + "/deliveries"
	return apptest.GetJSON[api.Page[notify.Delivery]](app.Client, path).Items
}

// waitForState waits until the newest delivery of target has state, and returns that delivery.
func (app notifyFixture) waitForState(target subscription.Subscription, state notify.State) (newest notify.Delivery) {
	app.t.Helper()
	testenv.WaitUntil(app.t, "a delivery that is "+string(state), func() bool {
		found := app.listDeliveries(target)
		if len(found) > 0 {
			newest = found[0]
		}
		return newest.State == state
	})
	return newest
}

func (app notifyFixture) retryDelivery(status int, target subscription.Subscription, delivery notify.Delivery) {
	app.t.Helper()
	path := fmt.Sprintf("%s/deliveries/%d/retry", buildSubscriptionPath(target), delivery.ID)
	app.ExpectStatus(status, http.MethodPost, path, nil)
}

// waitForJobs waits until all jobs of kinds have finished or failed. The default is the kinds that notifications
// need, which excludes the delayed category recount.
func (app notifyFixture) waitForJobs(kinds ...string) {
	app.t.Helper()
	if kinds == nil {
		kinds = []string{product.PostprocessKind, notify.FanOutKind, notify.DeliverKind}
	}
	for _, kind := range kinds {
		testenv.WaitUntil(app.t, "the end of "+kind, func() bool {
			remaining := apptest.GetJSON[api.Page[jobs.Info]](app.Client, "/jobs?limit=5&kind="+kind).Items
			return !slices.ContainsFunc(remaining, func(job jobs.Info) bool { return job.State != jobs.StateFailed })
		})
	}
}

// runWithDeliveriesPaused calls change while the delivery queue is paused, then resumes it and waits for its jobs.
func (app notifyFixture) runWithDeliveriesPaused(change func()) {
	app.t.Helper()
	app.MustRunCommand("jobs", "pause", notify.DeliverKind)
	change()
	app.waitForJobs(product.PostprocessKind, notify.FanOutKind)
	app.MustRunCommand("jobs", "resume", notify.DeliverKind)
	app.waitForJobs()
}

// listMail returns "address subject" for each received mail, sorted.
func (app notifyFixture) listMail() (lines []string) {
	for _, mail := range app.smtp.ListReceived() {
		lines = append(lines, mail.To+" "+mail.DecodeMessage(app.t).Subject)
	}
	return slices.Sorted(slices.Values(lines))
}

// webhookEndpoint is an HTTP server that records webhook requests.
type webhookEndpoint struct {
	URL      string
	mu       sync.Mutex
	requests []recordedRequest
}

type recordedRequest struct {
	Type     string
	Data     view.Product
	OldPrice string `json:"old_price"`
	header   http.Header
	body     []byte
}

// startEndpoint starts a server that responds with the status from respond, or with 200
// if that status is 0 or respond is nil.
func startEndpoint(
	t testing.TB, respond func(request recordedRequest, responseHeader http.Header) int,
) *webhookEndpoint {
	e := &webhookEndpoint{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := recordedRequest{header: r.Header}
		request.body, _ = io.ReadAll(r.Body)
		_ = json.Unmarshal(request.body, &request) // A malformed body fails the assertions of the test.
		e.mu.Lock()
		e.requests = append(e.requests, request)
		e.mu.Unlock()
		if respond != nil {
			w.WriteHeader(cmp.Or(respond(request, w.Header()), http.StatusOK))
		}
	}))
	t.Cleanup(server.Close)
	e.URL = server.URL + "/hook?key=private"
	return e
}

func (e *webhookEndpoint) listRequests() []recordedRequest {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.requests)
}

// listSummaries returns the event type and product name of each received request.
func (e *webhookEndpoint) listSummaries() (lines []string) {
	for _, request := range e.listRequests() {
		lines = append(lines, request.Type+" "+request.Data.Name)
	}
	return lines
}

func TestEachMatchingRecipientReceivesOneMail(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		draft := app.CreateProduct(apptest.JSON{
			"name": "Cotton Hoodies", "category": "Clothing > Tops", "status": "draft",
		})
		other := app.CreateProduct(apptest.JSON{"name": "Mug", "status": "draft"})
		for _, body := range []apptest.JSON{
			{"email": "all@example.com"},
			{"email": "product@example.com", "product_id": draft.ID},
			{"email": "parent@example.com", "category": "Clothing"},
			{"email": "keyword@example.com", "keyword": "HOODIE cotton"},
			{"email": "thrice@example.com"},
			{"email": " Thrice@Example.com ", "category": "Clothing>Tops"},
			{"email": "THRICE@example.com", "keyword": "hoodie"},
			{"email": "no@example.com", "product_id": other.ID},
			{"email": "no@example.com", "category": "Cloth"},
			{"email": "no@example.com", "category": "Clothing > Tops > Long"},
			{"email": "no@example.com", "keyword": "cotton shirt"},
			{"email": "no@example.com", "events": []string{"product.restocked"}},
		} {
			app.addSubscription(body)
		}
		app.MustRunCommand("jobs", "pause", product.PostprocessKind)
		app.PatchProduct(draft.ID, apptest.JSON{"status": "published"})
		app.addSubscription(apptest.JSON{"email": "late@example.com"})
		app.MustRunCommand("jobs", "resume", product.PostprocessKind)
		app.waitForJobs()

		var expected []string
		for _, name := range []string{"all", "keyword", "parent", "product", "thrice"} {
			expected = append(expected, name+"@example.com New: Cotton Hoodies")
		}
		require.Equal(t, expected, app.listMail())
	})
}

func TestOnlyOfferChangesCreateDefaultEvents(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		receiver := startEndpoint(t, nil)
		app.addSubscription(apptest.JSON{"webhook_url": receiver.URL})
		app.addSubscription(apptest.JSON{"email": "ann@example.com"})
		id := app.CreateProduct(apptest.JSON{"name": "Mug", "price": "10.00", "stock": 0, "status": "draft"}).ID
		for _, change := range []apptest.JSON{
			{"price": "9.00"}, {"status": "published"}, {"description": "Blue"}, {"stock": 3}, {"stock": 5},
			{"price": "12.00"}, {"price": "11.00"}, {"status": "draft"}, {"status": "published"},
		} {
			app.PatchProduct(id, change)
			app.waitForJobs()
		}
		silentPath := apptest.BuildProductPath(id) + "?notify=false"
		app.ExpectStatus(http.StatusOK, http.MethodPatch, silentPath, apptest.JSON{"price": "1.00"})
		app.MustRunCommand("rebuild", "search")
		app.ExpectStatus(http.StatusNoContent, http.MethodDelete, apptest.BuildProductPath(id), nil)
		app.waitForJobs()

		require.Equal(t, []string{
			"product.published Mug", "product.restocked Mug", "product.price_dropped Mug",
		}, receiver.listSummaries())
		require.Equal(t, "12.00", receiver.listRequests()[2].OldPrice)
		require.Equal(t, []string{
			"ann@example.com Back in stock: Mug", "ann@example.com New: Mug", "ann@example.com Price drop: Mug",
		}, app.listMail())
	})
}

func TestRevertedChangeSkipsItsDelivery(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		productID := app.CreateProduct(apptest.JSON{"name": "Mug", "price": "10", "stock": 0}).ID
		target := app.addSubscription(apptest.JSON{"email": "ann@example.com"})
		app.runWithDeliveriesPaused(func() {
			app.WaitUntilProcessed(app.PatchProduct(productID, apptest.JSON{"price": "1", "stock": 2}).ID)
			app.PatchProduct(productID, apptest.JSON{"price": "10.00", "stock": 0})
			unpublishedID := app.createProcessedProduct(apptest.JSON{"name": "Unpublished"})
			app.PatchProduct(unpublishedID, apptest.JSON{"status": "draft"})
			deletedID := app.createProcessedProduct(apptest.JSON{"name": "Deleted"})
			app.ExpectStatus(http.StatusNoContent, http.MethodDelete, apptest.BuildProductPath(deletedID), nil)
		})
		require.Empty(t, app.listMail())
		require.Len(t, app.listDeliveries(target), 4)
		for _, delivery := range app.listDeliveries(target) {
			require.Equal(t, notify.StateSkipped, delivery.State)
		}
	})
}

func TestCancelledJobCancelsItsPendingMail(t *testing.T) {
	runNotifyTest(t, mailtest.Config{}, func(t *testing.T, app notifyFixture) {
		target := app.addSubscription(apptest.JSON{"email": "ann@example.com"})
		app.runWithDeliveriesPaused(func() {
			app.createProcessedProduct(apptest.JSON{"name": "Mistake"})
			app.MustRunCommand("jobs", "cancel", "--kind", notify.DeliverKind)
		})
		app.CreateProduct(apptest.JSON{"name": "Mug"})
		app.waitForJobs()
		require.Equal(t, []string{"ann@example.com New: Mug"}, app.listMail())
		require.Equal(t, notify.StateCancelled, app.listDeliveries(target)[1].State)
	})
}

// executeSQL runs statement directly on the database, for example to simulate elapsed time.
func (app notifyFixture) executeSQL(statement string) {
	db, _ := app.backend.Open(app.t)
	require.NoError(app.t, db.Write(app.t.Context(), func(tx *database.Tx) error {
		_, err := tx.ExecContext(app.t.Context(), statement)
		return err
	}))
}

func (app notifyFixture) countRows(from string) (rowCount int) {
	db, _ := app.backend.Open(app.t)
	require.NoError(app.t, db.GetContext(app.t.Context(), &rowCount, "SELECT COUNT(*) FROM "+from))
	return rowCount
}
