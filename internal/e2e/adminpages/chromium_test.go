//go:build browser

package adminpages_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
)

// testBrowser controls a Chromium tab. A JavaScript exception or a Content-Security-Policy violation fails the test.
type testBrowser struct {
	t       *testing.T
	ctx     context.Context
	baseURL string
}

func startBrowser(t *testing.T, app *apptest.App) testBrowser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU,
		chromedp.StartTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("accept-lang", "en"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	ctx, cancelTimeout := context.WithTimeout(context.Background(), 8*time.Minute)
	ctx, stopChromium := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages := chromedp.Console(ctx)
	consoleClosed := make(chan struct{})
	go func() {
		defer close(consoleClosed)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Source == "security" {
				t.Errorf("%s: %s", message.URL, message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stopChromium()
		cancelTimeout()
		<-consoleClosed
	})
	browser := testBrowser{t: t, ctx: ctx, baseURL: app.URL}
	browser.runActions(chromedp.EmulateViewport(1280, 800))
	return browser
}

func (b testBrowser) runActions(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, actions...))
}

func (b testBrowser) openPage(path string) { b.runActions(chromedp.Navigate(b.baseURL + path)) }

func (b testBrowser) signIn() {
	b.openPage("/admin")
	b.fillInput("#token", apptest.Token+"\r")
	b.waitForElement(".signed-in")
}

func (b testBrowser) clickElement(selector string) {
	b.t.Helper()
	b.waitForElement(selector)
	b.runActions(chromedp.Click(chromedp.CSS(selector)))
}

// fillInput replaces the value of the input at selector by typing text.
func (b testBrowser) fillInput(selector, text string) {
	b.t.Helper()
	b.waitForElement(selector)
	b.evaluateScript(`document.querySelector(%q).focus(), document.activeElement.select(), ""`, selector)
	b.runActions(chromedp.KeyEvent(text))
}

func (b testBrowser) evaluateScript(format string, args ...any) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String(("+fmt.Sprintf(format, args...)+"))"))
	require.NoError(b.t, err)
	return result
}

// waitUntil polls a JavaScript condition. It ignores evaluation errors, which occur during a navigation.
func (b testBrowser) waitUntil(format string, args ...any) {
	b.t.Helper()
	condition := fmt.Sprintf(format, args...)
	expression := `document.readyState === "complete" && Boolean(` + condition + ")"
	testenv.WaitUntil(b.t, condition, func() bool {
		isTrue, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](expression))
		return isTrue
	})
}

func (b testBrowser) waitForElement(selector string) {
	b.t.Helper()
	b.waitUntil("document.querySelector(%q)", selector)
}

func (b testBrowser) waitForText(selector, text string) {
	b.t.Helper()
	b.waitUntil("document.querySelector(%q)?.textContent.includes(%q)", selector, text)
}

// dropFile writes content to a temporary file, and simulates dragging that file onto the page.
func (b testBrowser) dropFile(name string, content []byte) {
	path := filepath.Join(b.t.TempDir(), name)
	require.NoError(b.t, os.WriteFile(path, content, 0o600))
	data := &input.DragData{Items: []*input.DragDataItem{}, Files: []string{path}, DragOperationsMask: 1}
	for eventType := range strings.FieldsSeq("dragEnter dragOver drop") {
		params := input.DispatchDragEventParams{Type: input.DispatchDragEventType(eventType), X: 300, Y: 30, Data: data}
		_, err := chromedp.Call(b.ctx, input.DispatchDragEvent, params)
		require.NoError(b.t, err)
	}
}

// composeText simulates an input method that has composed syllable but not yet committed it.
func (b testBrowser) composeText(syllable string) {
	params := input.ImeSetCompositionParams{Text: syllable, SelectionStart: 1, SelectionEnd: 1}
	_, err := chromedp.Call(b.ctx, input.ImeSetComposition, params)
	require.NoError(b.t, err)
}

func (b testBrowser) commitText(text string) {
	params := input.InsertTextParams{Text: text}
	_, err := chromedp.Call(b.ctx, input.InsertText, params)
	require.NoError(b.t, err)
}

// pressKey sends key and text as one event, so that preventDefault also suppresses the insertion of text.
func (b testBrowser) pressKey(key, text string) {
	params := input.DispatchKeyEventParams{Type: "keyDown", Key: key, Text: text}
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, params)
	require.NoError(b.t, err)
}
