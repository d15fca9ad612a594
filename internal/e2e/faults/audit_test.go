package faults

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/search"
	"aftersave/internal/testenv"
	"aftersave/internal/web/api"
	"aftersave/internal/web/view"
	"aftersave/jobs"
	"aftersave/product"
)

const (
	commonWord = "lamp"

	eventPublished = "product.published"
	eventUpdated   = "product.updated"
	eventDeleted   = "product.deleted"
)

// auditState asserts that products, counts, search, suggestions and webhooks converge on the acknowledged writes
// without operator action.
func (f *fixture) auditState() {
	f.t.Helper()
	f.waitForCounts()
	f.getClient().WaitUntilIdle()
	queues := apptest.GetJSON[jobs.Stats](f.getClient(), "/queues")
	require.Zero(f.t, queues.Failed, "failed jobs")
	f.auditRejectedWrites()
	f.auditProducts()
	f.auditSearch()
	if queues.Redis != "down" {
		f.waitForSuggestions()
	}
	f.auditWebhooks()
	report, err := runCommand(f.t, "check", "--server", f.getClient().URL, "--token", apptest.Token)
	require.NoError(f.t, err, report)
}

func (f *fixture) waitForCounts() {
	f.t.Helper()
	expected := map[string]int64{}
	for _, p := range f.getExpectedProducts() {
		for path := range product.IterateAncestorPaths(p.last.Category) {
			if p.isVisible() {
				expected[path]++
			}
		}
	}
	testenv.WaitUntil(f.t, fmt.Sprint("the counts to be ", expected), func() bool {
		actual := map[string]int64{}
		for _, category := range apptest.GetJSON[api.Page[product.Category]](f.getClient().WithoutToken(),
			"/categories").Items {
			actual[category.Path] = category.Total
		}
		return maps.Equal(expected, actual)
	})
}

// auditRejectedWrites asserts that no rejected write is stored or appears in a webhook.
func (f *fixture) auditRejectedWrites() {
	rejectedNames := f.getRejectedNames()
	for id, productView := range f.listProducts("/products?limit=200") {
		require.NotContains(f.t, rejectedNames, productView.Name, "product %d stores a rejected write", id)
	}
	for _, webhook := range f.listWebhooks() {
		require.NotContains(f.t, rejectedNames, webhook.Data.Name, "webhook %s contains a rejected write", webhook.id)
	}
}

func (f *fixture) auditProducts() {
	stored := f.listProducts("/products?limit=200")
	for id, p := range f.getExpectedProducts() {
		productView, exists := stored[id]
		require.Equal(f.t, !p.deleted, exists, "whether product %d exists", id)
		delete(stored, id)
		if p.deleted {
			continue
		}
		require.Equal(f.t, p.last.Details, productView.Details)
		require.Equal(f.t, "done", productView.Processing.State, "product %d", id)
		var steps []string
		for _, step := range productView.Processing.Steps {
			steps = append(steps, step.Name)
		}
		require.Regexp(f.t, "^(download )?thumbnails index notify$", strings.Join(steps, " "), "product %d", id)
		require.Equal(f.t, listCurrentImageIDs(p.last), listImageIDs(productView.Images), "product %d", id)
		for _, image := range productView.Images {
			require.Equal(f.t, product.ImageReady, image.State, "product %d: %v", id, image.Error)
			f.getClient().ExpectStatus(http.StatusOK, http.MethodGet, image.Thumbnails.Tiny, nil)
		}
	}
	require.Empty(f.t, stored, "stored products without an acknowledged write")
}

// listCurrentImageIDs omits replaced images, which a save's response lists until processing deletes them.
func listCurrentImageIDs(productView view.Product) []string {
	isReplaced := func(image view.Image) bool { return image.ReplacedBy != nil }
	return listImageIDs(slices.DeleteFunc(slices.Clone(productView.Images), isReplaced))
}

// listImageIDs returns the ids of images in ascending order.
func listImageIDs(images []view.Image) []string {
	var ids []string
	for _, image := range images {
		ids = append(ids, image.ID)
	}
	slices.Sort(ids)
	return ids
}

func (f *fixture) auditSearch() {
	var visible []int64
	for id, p := range f.getExpectedProducts() {
		if p.isVisible() {
			visible = append(visible, id)
			require.Contains(f.t, f.listProducts("/search?q="+getUniqueWord(p)), id, "search for %q", p.last.Name)
		}
	}
	require.ElementsMatch(f.t, visible, slices.Collect(maps.Keys(f.listProducts("/search?limit=200&q="+commonWord))))
}

// waitForSuggestions queries a prefix of each product's unique word, which only the suggestion index can match.
func (f *fixture) waitForSuggestions() {
	for id, p := range f.getExpectedProducts() {
		testenv.WaitUntil(f.t, "a suggestion of "+p.last.Name, func() bool {
			prefix := strings.TrimSuffix(getUniqueWord(p), "o")
			found := apptest.GetJSON[api.Page[search.Suggestion]](f.getClient(), "/suggest?q="+prefix)
			return p.isVisible() == slices.ContainsFunc(found.Items, func(item search.Suggestion) bool {
				return item.ID == id && item.Name == p.last.Name
			})
		})
	}
}

func (f *fixture) auditWebhooks() {
	type eventKey struct {
		product int64
		event   string
		version int64 // The version is 0 except for updates: the other events occur once for each product.
	}
	states := f.getExpectedProducts()
	webhookIDs := map[eventKey]string{}
	bodies := map[string]string{}
	latestVersions := map[int64]int64{}
	for _, webhook := range f.listWebhooks() {
		if body, repeated := bodies[webhook.id]; repeated {
			require.Equal(f.t, body, webhook.body, "two bodies have the same Webhook-Id")
			continue
		}
		key := eventKey{product: webhook.Data.ID, event: webhook.Type}
		if webhook.Type == eventUpdated {
			key.version = webhook.Data.Version
		}
		state := states[webhook.Data.ID]
		require.NotContains(f.t, webhookIDs, key, "one event has two Webhook-Id values")
		require.NotZero(f.t, state.firstPublishedVersion, "%+v refers to an unpublished product", key)
		isInOrder := webhook.Type != eventDeleted && webhook.Data.Version >= latestVersions[key.product]
		require.True(f.t, state.deleted || isInOrder, "%+v is spurious or out of order", key)
		hasPendingImage := slices.ContainsFunc(webhook.Data.Images, isImagePending)
		require.True(f.t, webhook.Type == eventDeleted || !hasPendingImage, "%+v was sent before its thumbnails", key)
		webhookIDs[key] = webhook.id
		bodies[webhook.id] = webhook.body
		latestVersions[key.product] = webhook.Data.Version
	}
	for id, p := range states {
		if p.isVisible() {
			require.Contains(f.t, webhookIDs, eventKey{product: id, event: eventPublished})
		}
		if p.isVisible() && p.last.Version > p.firstPublishedVersion {
			require.Contains(f.t, webhookIDs, eventKey{product: id, event: eventUpdated, version: p.last.Version})
		}
		if p.deleted && p.firstPublishedVersion > 0 {
			require.Contains(f.t, webhookIDs, eventKey{product: id, event: eventDeleted})
		}
	}
}

func isImagePending(image view.Image) bool { return image.State == product.ImagePending }

func getUniqueWord(p expectedProduct) string { return strings.TrimSuffix(p.last.Name, " "+commonWord) }

// listProducts reads every page of route, and returns the products by id.
func (f *fixture) listProducts(route string) map[int64]view.Product {
	views := map[int64]view.Product{}
	for next := route; ; {
		page := apptest.GetJSON[api.Page[view.Product]](f.getClient(), next)
		for _, productView := range page.Items {
			views[productView.ID] = productView
		}
		if page.NextCursor == nil {
			return views
		}
		next = route + "&cursor=" + url.QueryEscape(*page.NextCursor)
	}
}
