package faults

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"aftersave/internal/e2e/apptest"
	"aftersave/internal/testenv"
	"aftersave/internal/web/view"
)

// externalServer is a mock HTTP server that hosts images and receives webhooks.
type externalServer struct {
	t     testing.TB
	url   string
	mux   *http.ServeMux
	photo []byte

	breakpoint atomic.Pointer[breakpoint]
	mu         sync.Mutex
	webhooks   []webhookRequest
}

// webhookRequest is one received webhook request.
type webhookRequest struct {
	id, body string
	Type     string
	Data     view.Product
}

func startExternalServer(t testing.TB) *externalServer {
	e := &externalServer{t: t, mux: http.NewServeMux(), photo: apptest.GeneratePhoto(160, 120)}
	e.mux.HandleFunc("POST /hook", e.handleWebhook)
	server := httptest.NewServer(e.mux)
	t.Cleanup(server.Close)
	e.url = server.URL
	return e
}

func (e *externalServer) handleWebhook(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The sending process was killed.
	}
	arrived := webhookRequest{id: r.Header.Get("Webhook-Id"), body: string(body)}
	assert.NoError(e.t, json.Unmarshal(body, &arrived))
	e.mu.Lock()
	e.webhooks = append(e.webhooks, arrived)
	e.mu.Unlock()
	if activeBreakpoint := e.breakpoint.Load(); activeBreakpoint != nil &&
		bytes.Contains(body, activeBreakpoint.text) && e.breakpoint.CompareAndSwap(activeBreakpoint, nil) {
		activeBreakpoint.waitForRelease()
	}
}

func (e *externalServer) listWebhooks() []webhookRequest {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.webhooks)
}

// findWebhooks returns the received webhooks whose product name equals name.
func (e *externalServer) findWebhooks(name string) []webhookRequest {
	return slices.DeleteFunc(e.listWebhooks(), func(webhook webhookRequest) bool { return webhook.Data.Name != name })
}

func (e *externalServer) waitForWebhooks(name string, count int) []webhookRequest {
	e.t.Helper()
	testenv.WaitUntil(e.t, "webhooks about "+name, func() bool { return len(e.findWebhooks(name)) >= count })
	return e.findWebhooks(name)
}

// blockWebhook delays the response to the next webhook that contains text until the barrier is released.
func (e *externalServer) blockWebhook(text string) *barrier {
	next := &breakpoint{barrier: newBarrier(e.t), text: []byte(text)}
	e.breakpoint.Store(next)
	return next.barrier
}

// addImageURL returns a new image URL whose handler calls before on every request.
func (e *externalServer) addImageURL(before func()) string {
	return e.addImageHandler(func(w http.ResponseWriter, _ *http.Request) {
		before()
		_, _ = w.Write(e.photo)
	})
}

// addSlowImageURL returns an image URL whose download lasts until the barrier is released. The handler sends one byte
// every 500 ms to prevent the downloader's idle timeout.
func (e *externalServer) addSlowImageURL() (string, *barrier) {
	b := newBarrier(e.t)
	return e.addImageHandler(func(w http.ResponseWriter, r *http.Request) {
		rest := e.photo
		b.markReached()
		for ; !isClosed(b.released) && len(rest) > 1; rest = rest[1:] {
			_, _ = w.Write(rest[:1])
			_ = http.NewResponseController(w).Flush()
			select {
			case <-r.Context().Done():
				return
			case <-b.released:
			case <-time.After(500 * time.Millisecond):
			}
		}
		_, _ = w.Write(rest)
	}), b
}

func (e *externalServer) addImageHandler(handler http.HandlerFunc) string {
	path := "/" + rand.Text() + ".jpg"
	e.mux.HandleFunc(path, handler)
	return e.url + path
}
