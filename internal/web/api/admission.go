package api

import (
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"aftersave/internal/validation"
	"aftersave/internal/web/form"
)

const (
	// maxAnonymousBufferBytes is the largest body that is buffered for a request without the token. A larger body
	// is streamed, so it uses no memory until a route has accepted the request.
	maxAnonymousBufferBytes = 16 << 10
	slotWaitTimeout         = 5 * time.Second
)

var errOverloaded = validation.New(validation.CodeServerOverloaded, nil)

// admissionController limits the number of concurrent requests. Each channel is a semaphore.
type admissionController struct {
	// requestSlots are held only while the server processes a request: not while it buffers the body, and not
	// while it writes the response.
	requestSlots chan struct{}
	// uploadSlots are held by streamed bodies, whose duration depends on the client.
	uploadSlots chan struct{}
	// anonymousUploadSlots are held by streamed bodies without the token, such as those of the admin pages.
	anonymousUploadSlots chan struct{}

	waitingCount    atomic.Int64
	maxWaitingCount int64
}

func newAdmissionController(options Options) *admissionController {
	return &admissionController{
		requestSlots:         make(chan struct{}, options.MaxInFlight),
		uploadSlots:          make(chan struct{}, options.MaxUploads),
		anonymousUploadSlots: make(chan struct{}, options.MaxUploads),
		maxWaitingCount:      int64(options.MaxWaiting),
	}
}

// admitRequest acquires a slot for r and records it in state, or returns errOverloaded.
func (a *admissionController) admitRequest(state *requestState, r *http.Request) error {
	if r.ContentLength != 0 {
		isMultipart := strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/")
		switch {
		case state.caller != nil && isMultipart:
			return admitUpload(a.uploadSlots, state, r)
		case state.caller == nil && (r.ContentLength < 0 || r.ContentLength > maxAnonymousBufferBytes):
			return admitUpload(a.anonymousUploadSlots, state, r)
		}
		if err := form.BufferBody(r); err != nil {
			return err
		}
	}
	if state.tryAcquireSlot(a.requestSlots) {
		return nil
	}
	return a.waitForSlot(state, r)
}

func (a *admissionController) waitForSlot(state *requestState, r *http.Request) error {
	waitingCount := a.waitingCount.Add(1)
	defer a.waitingCount.Add(-1)
	if waitingCount > a.maxWaitingCount {
		return errOverloaded
	}
	select {
	case a.requestSlots <- struct{}{}:
		state.heldSemaphore = a.requestSlots
		return nil
	case <-time.After(slotWaitTimeout):
		return errOverloaded
	case <-r.Context().Done():
		return r.Context().Err()
	}
}

func admitUpload(slots chan struct{}, state *requestState, r *http.Request) error {
	if !state.tryAcquireSlot(slots) {
		return errOverloaded
	}
	form.RequireMinRate(state.ResponseWriter, r)
	return nil
}
