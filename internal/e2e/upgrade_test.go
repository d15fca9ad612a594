package e2e_test

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/notify/mailtest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
	"aftersave/product"
)

const releaseExportPath = "/export?format=csv"

// TestUpgradeFromRelease opens the data that commit 0b288ee wrote. upgrade_generate_test.go lists that data.
func TestUpgradeFromRelease(t *testing.T) {
	t.Parallel()
	testenv.RunOnEachBackend(t, func(t *testing.T, backend testenv.Backend) {
		t.Parallel()
		upgrade := &upgradeTest{
			t:        t,
			external: startExternalServer(t),
			smtp:     mailtest.StartServer(t, mailtest.Config{}),
		}
		upgrade.fixture = restoreReleaseFixture(t, backend, upgrade.external.URL)

		upgrade.App = apptest.StartServer(t, backend, buildReleaseFlags(upgrade.smtp, "--workers", "0")...)
		upgrade.checkRecordedResponses()
		upgrade.checkIdempotencyKeys()
		upgrade.Stop()

		upgrade.App = apptest.StartServer(t, backend, buildReleaseFlags(upgrade.smtp)...)
		upgrade.checkPendingJobs()
		require.Empty(t, upgrade.smtp.ListReceived(), "the release paused notify.deliver")
		upgrade.MustRunCommand("jobs", "resume", "notify.deliver")
		upgrade.WaitUntilIdle()
		upgrade.checkMail()
		upgrade.checkWebhooks()
		upgrade.checkSearchAndCounts()
		upgrade.checkUnsubscribeLinks()
		upgrade.checkReleasedExport()
		upgrade.checkDryRunConfirmation()
		upgrade.checkCaseInsensitiveCategory()
	})
}

type upgradeTest struct {
	*apptest.App
	t        *testing.T
	fixture  releaseFixture
	external *externalServer
	smtp     *mailtest.Server
}

func (u *upgradeTest) checkRecordedResponses() {
	for path, recorded := range u.fixture.Responses {
		if path == releaseExportPath {
			continue
		}
		response := u.ExpectStatus(http.StatusOK, http.MethodGet, path, nil)
		if strings.HasPrefix(path, "/media/") {
			assert.Equal(u.t, recorded, response.Body, path)
			continue
		}
		var expected any
		require.NoError(u.t, json.Unmarshal(recorded, &expected))
		u.compareJSON(path, expected, apptest.DecodeJSON[any](u.t, response))
	}
}

// compareJSON asserts that actual equals expected, except that its objects may have additional members.
func (u *upgradeTest) compareJSON(path string, expected, actual any) {
	switch expected := expected.(type) {
	case map[string]any:
		require.IsType(u.t, expected, actual, path)
		for name, member := range expected {
			u.compareJSON(path+"."+name, member, actual.(map[string]any)[name])
		}
	case []any:
		require.Len(u.t, actual, len(expected), path)
		for index, element := range expected {
			u.compareJSON(fmt.Sprintf("%s[%d]", path, index), element, actual.([]any)[index])
		}
	case string:
		if timestamp, err := time.Parse(time.RFC3339, expected); err == nil {
			expected = timestamp.Add(u.fixture.timeOffset).Format(time.RFC3339Nano)
		}
		assert.Equal(u.t, expected, actual, path)
	default:
		assert.Equal(u.t, expected, actual, path)
	}
}

func (u *upgradeTest) checkIdempotencyKeys() {
	require.Len(u.t, u.fixture.IdempotentRequests, 2)
	for _, request := range u.fixture.IdempotentRequests {
		response := u.ExpectStatus(http.StatusCreated, http.MethodPost, "/products", request.Body, "Idempotency-Key",
			request.Key)
		assert.Equal(u.t, "true", response.Header.Get("Idempotent-Replayed"), request.Key)
		assert.Equal(u.t, request.ProductID, apptest.DecodeJSON[view.Product](u.t, response).ID, request.Key)
		otherBody := apptest.JSON{"name": "Another product"}
		u.ExpectStatus(http.StatusUnprocessableEntity, http.MethodPost, "/products", otherBody, "Idempotency-Key",
			request.Key)
	}
}

func (u *upgradeTest) checkPendingJobs() {
	report := waitForImport(u.t, u.Client, u.fixture.ImportPaths["waiting.csv"])
	assert.Equal(u.t, importReport{State: "done", Created: 2}, report)
	waitForJobs(u.t, u.Client, "product.postprocess")
	for _, name := range []string{"Travel mug", "Glass teapot"} {
		images := u.WaitUntilProcessed(u.fixture.ProductIDs[name]).Images
		require.Len(u.t, images, 1, name)
		require.Equal(u.t, product.ImageReady, images[0].State, name)
		u.ExpectStatus(http.StatusOK, http.MethodGet, images[0].Thumbnails.Small, nil)
	}
}

// checkMail expects the deliveries that the release recorded (Enamel mug, Cotton hoodie) and the events that it
// had not processed, each once.
func (u *upgradeTest) checkMail() {
	expected := map[string][]string{
		"all@example.com": {"Enamel mug", "Cotton hoodie", "Travel mug", "Glass teapot", "Desk lamp",
			"Linen shirt"},
		"category@example.com":   {"Enamel mug", "Travel mug"},
		"both-cases@example.com": {"Enamel mug", "Travel mug"},
		"keyword@example.com":    {"Glass teapot"},
		"product@example.com":    {"Desk lamp"},
	}
	actual := map[string][]string{}
	for _, mail := range u.smtp.ListReceived() {
		message := mail.DecodeMessage(u.t)
		for name := range u.fixture.ProductIDs {
			if strings.Contains(message.Text, name) {
				actual[mail.To] = append(actual[mail.To], name)
			}
		}
		isKorean := strings.Contains(message.HTML, `lang="ko"`)
		assert.Equal(u.t, mail.To == "category@example.com", isKorean, "the language of mail to %s", mail.To)
	}
	for address, names := range expected {
		assert.ElementsMatch(u.t, names, actual[address], address)
	}
	assert.NotContains(u.t, actual, "opt-out@example.com")
}

func (u *upgradeTest) checkWebhooks() {
	verifier, err := standardwebhooks.NewWebhook(releaseWebhookSecret)
	require.NoError(u.t, err)
	var actual []string
	for _, request := range u.external.getWebhooks() {
		assert.NoError(u.t, verifier.Verify(request.body, request.header))
		var event struct {
			Type     string `json:"type"`
			OldPrice string `json:"old_price"`
			Data     struct {
				Name string `json:"name"`
			} `json:"data"`
		}
		require.NoError(u.t, json.Unmarshal(request.body, &event))
		actual = append(actual, strings.TrimSpace(event.Type+" "+event.Data.Name+" "+event.OldPrice))
	}
	assert.ElementsMatch(u.t, []string{
		"product.published Enamel mug", "product.published Travel mug", "product.published Glass teapot",
		"product.price_dropped Cotton hoodie 39.90", "product.updated Cotton hoodie",
		"product.price_dropped Linen shirt 49.00", "product.updated Linen shirt",
		"product.restocked Desk lamp", "product.updated Desk lamp",
		"product.deleted Wool scarf",
	}, actual)
}

func (u *upgradeTest) checkSearchAndCounts() {
	assert.ElementsMatch(u.t, []string{"Stoneware mug", "Enamel mug", "Travel mug"}, u.listNames("/search?q=mug"))
	assert.Empty(u.t, u.listNames("/search?q=scarf"))
	// The fixture has no Redis keys, so on MySQL the first request starts a refill.
	testenv.WaitUntil(u.t, "the suggestion for stone", func() bool {
		return slices.Equal([]string{"Stoneware mug"}, u.listNames("/suggest?q=stone"))
	})
	u.WaitUntilIdle()
	u.MustRunCommand("check")
}

func (u *upgradeTest) listNames(path string) []string {
	var names []string
	for _, item := range apptest.GetJSON[struct{ Items []struct{ Name string } }](u.Client, path).Items {
		names = append(names, item.Name)
	}
	return names
}

// checkCaseInsensitiveCategory asserts that the release's subscription to "kitchen > mugs" matches a product that is
// published in "Kitchen > Mugs" after the upgrade.
func (u *upgradeTest) checkCaseInsensitiveCategory() {
	const name = "Porcelain mug"
	u.WaitUntilProcessed(u.CreateProduct(apptest.JSON{"name": name, "category": "Kitchen > Mugs"}).ID)
	testenv.WaitUntil(u.t, "mail to lowercase@example.com about "+name, func() bool {
		for _, mail := range u.smtp.ListReceived() {
			if mail.To == "lowercase@example.com" && strings.Contains(mail.DecodeMessage(u.t).Text, name) {
				return true
			}
		}
		return false
	})
}

func (u *upgradeTest) checkUnsubscribeLinks() {
	u.WithoutToken().ExpectStatus(http.StatusOK, http.MethodPost, u.fixture.UnsubscribePaths["all@example.com"], nil)
	for _, address := range []string{"all@example.com", "opt-out@example.com"} {
		u.ExpectStatus(http.StatusConflict, http.MethodPost, "/subscriptions", apptest.JSON{"email": address})
	}
}

// checkReleasedExport imports the release's export into the installation that wrote it, and into an empty one.
func (u *upgradeTest) checkReleasedExport() {
	const productCount = 12
	export := u.fixture.Responses[releaseExportPath]
	report := waitForImport(u.t, u.Client, postImport(u.Client, "export.csv", export))
	// The import retries the failed image URL of Wall clock, which counts as an update.
	assert.Equal(u.t, importReport{State: "done", Updated: 1, Unchanged: productCount - 1}, report)

	empty := apptest.StartServer(u.t, testenv.NewSQLiteBackend(u.t))
	report = waitForImport(u.t, empty.Client, postImport(empty.Client, "export.csv", export, "skip_images"))
	assert.Equal(u.t, importReport{State: "done", Created: productCount}, report)
}

func (u *upgradeTest) checkDryRunConfirmation() {
	response := u.ExpectStatus(http.StatusAccepted, http.MethodPost, u.fixture.ImportPaths["preview.csv"]+"/confirm",
		nil)
	path := fmt.Sprint("/imports/", apptest.DecodeJSON[struct{ ID int64 }](u.t, response).ID)
	assert.Equal(u.t, importReport{State: "done", Created: 1}, waitForImport(u.t, u.Client, path))
}
