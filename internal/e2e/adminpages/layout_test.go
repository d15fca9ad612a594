//go:build browser

package adminpages_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/web/admin"
)

// displaySettings are the preferences and the viewport width with which a page is rendered.
type displaySettings struct {
	language string
	theme    string
	width    int64
}

func (b testBrowser) applySettings(settings displaySettings) {
	b.runActions(chromedp.EmulateViewport(settings.width, 720))
	b.openPage("/admin/sign-in")
	for _, preference := range []string{settings.language, settings.theme} {
		b.evaluateScript("window.isPreviousDocument = true")
		b.clickElement(".settings")
		b.clickElement(fmt.Sprintf("#settings [value=%s]", preference))
		b.waitUntil("!window.isPreviousDocument")
	}
	b.waitForElement(fmt.Sprintf("html[lang=%s][data-theme=%s]", settings.language, settings.theme))
}

// checkLayout fails the test if the page overflows the viewport horizontally. If AFTERSAVE_SCREENSHOTS is set, it
// also writes a screenshot to that directory.
func (b testBrowser) checkLayout(pageName string, settings displaySettings) {
	b.waitUntil(`[...document.images].every(image => image.complete || image.loading === "lazy")`)
	width := b.evaluateScript("document.documentElement.scrollWidth")
	if width != fmt.Sprint(settings.width) {
		b.t.Errorf("page %s is %s pixels wide with settings %v", pageName, width, settings)
	}
	outputDirectory := os.Getenv("AFTERSAVE_SCREENSHOTS")
	if outputDirectory == "" {
		return
	}
	screenshot, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	require.NoError(b.t, err)
	filename := fmt.Sprintf("%s-%s-%s-%d.png", pageName, settings.language, settings.theme, settings.width)
	require.NoError(b.t, os.WriteFile(filepath.Join(outputDirectory, filename), screenshot, 0o644))
}

// checkPages calls checkLayout for each page with each of allSettings. Only the page named "missing" has an error
// status.
func (b testBrowser) checkPages(pathsByName map[string]string, allSettings ...displaySettings) {
	for _, settings := range allSettings {
		b.applySettings(settings)
		for name, path := range pathsByName {
			b.openPage(path)
			isError := b.evaluateScript(`performance.getEntriesByType("navigation")[0].responseStatus !== 200`)
			require.Equal(b.t, fmt.Sprint(name == "missing"), isError, name)
			b.checkLayout(name, settings)
		}
	}
}

func TestBrowserShowsEveryPage(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer receiver.Close()
	app := startServerWithMail(t, "--allow-private-urls", "--mail-digest", "0s")
	browser := startBrowser(t, app)
	browser.signIn()
	desktop := displaySettings{language: "en", theme: "light", width: 1200}
	koreanDesktop := displaySettings{language: "ko", theme: "dark", width: 1200}
	mobile := displaySettings{language: "en", theme: "light", width: 360}
	koreanMobile := displaySettings{language: "ko", theme: "dark", width: 360}
	browser.checkPages(map[string]string{
		"sign-in":             "/admin/sign-in",
		"missing":             "/admin/nowhere",
		"new-product":         newProductPath,
		"new-subscription":    newSubscriptionPath,
		"empty-products":      admin.HomePath,
		"empty-imports":       "/admin/imports",
		"empty-subscriptions": "/admin/subscriptions",
		"empty-jobs":          "/admin/jobs",
		"empty-pipeline":      "/admin/pipeline",
	}, desktop, koreanMobile)

	app.ExpectStatus(http.StatusCreated, http.MethodPost, "/subscriptions",
		apptest.JSON{"email": "shopper@shop.example", "category": "Home"})
	lastProductID := createSampleProducts(app)
	app.WaitUntilIdle()
	browser.checkPages(map[string]string{"readme": admin.HomePath}, desktop)

	app.ExpectStatus(http.StatusCreated, http.MethodPost, "/subscriptions",
		apptest.JSON{"webhook_url": receiver.URL + "/hooks/catalogue"})
	photo := drawProductImage(lampOutline, 0x7a4fb0)
	longName := "원목 스탠드 조명 " + strings.Repeat("W", 60)
	withFailedImage := app.CreateProduct(apptest.BuildProductForm(longName, photo[:len(photo)/2], photo))
	app.WaitUntilProcessed(withFailedImage.ID)
	const importContent = "sku,name,price,stock,category,shelf\n" +
		"MG-018,Stoneware mug,15.00,60,Home > Kitchen,A\n" +
		"MG-019,Tall mug,1250.00,12,Home > Kitchen,A\n" +
		"MG-020,Odd mug,cheap,1,,B\n"
	app.ExpectStatus(http.StatusAccepted, http.MethodPost, "/imports?dry_run=true",
		apptest.EncodeMultipart(apptest.Part{Name: "file", Filename: "spring.csv", Content: []byte(importContent)}))
	signIn(t, app).waitForText("/admin/imports/1", "outcome", "Preview")
	browser.checkPages(map[string]string{
		"products":      admin.HomePath,
		"product":       buildProductPagePath(lastProductID),
		"failed-image":  buildProductPagePath(withFailedImage.ID),
		"imports":       "/admin/imports",
		"import":        "/admin/imports/1",
		"subscriptions": "/admin/subscriptions",
		"mail":          "/admin/subscriptions/1",
		"webhook":       "/admin/subscriptions/2",
		"jobs":          "/admin/jobs",
		"pipeline":      "/admin/pipeline",
	}, desktop, koreanDesktop, mobile)

	browser.applySettings(desktop)
	browser.openPage(admin.HomePath)
	browser.fillInput("#q", "to")
	browser.waitForElement("#suggestions a")
	browser.checkLayout("suggestions", desktop)
	browser.openPage(newProductPath)
	browser.fillInput("#name", "Desk lamp")
	browser.fillInput("#price", "cheap")
	browser.dropFile("lamp.jpg", photo)
	browser.clickElement("#save")
	browser.waitForElement("#price[aria-invalid=true]")
	browser.checkLayout("validation-error", desktop)
}
