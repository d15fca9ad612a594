package api

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"aftersave/internal/auth"
	"aftersave/internal/web/form"
)

const (
	// clientWriteTimeout limits each write of a response.
	clientWriteTimeout = 2 * form.ClientIdleTimeout
	maxRequestIDLength = 128
)

// requestState wraps the response of one request, and holds its id, its authentication result and its slot.
type requestState struct {
	http.ResponseWriter
	requestID string
	// caller is nil for an anonymous client.
	caller          *auth.Caller
	hasInvalidToken bool
	// heldSemaphore is the semaphore in which the request holds a slot, or nil.
	heldSemaphore chan struct{}
}

type requestStateKey struct{}

func newRequestState(w http.ResponseWriter, r *http.Request) *requestState {
	state := &requestState{ResponseWriter: w, requestID: chooseRequestID(r.Header)}
	w.Header()["X-Request-Id"] = []string{state.requestID}
	w.Header()["X-Content-Type-Options"] = []string{"nosniff"}
	return state
}

// getRequestState returns the state that Server.ServeHTTP stored in ctx.
func getRequestState(ctx context.Context) *requestState {
	return ctx.Value(requestStateKey{}).(*requestState)
}

// isAuthorized reports whether the request of ctx may see drafts and private fields.
func isAuthorized(ctx context.Context) bool { return getCaller(ctx).HasAnyScope(auth.ScopeRead) }

// getCaller returns nil if the request of ctx is anonymous.
func getCaller(ctx context.Context) *auth.Caller { return getRequestState(ctx).caller }

// getRequestID returns the id of the request in the X-Request-Id response header and in the logs of its jobs.
func getRequestID(ctx context.Context) string { return getRequestState(ctx).requestID }

// chooseRequestID returns the X-Request-Id header, or else the trace id of a W3C traceparent, or else a random id.
func chooseRequestID(header http.Header) string {
	clientID := header.Get("X-Request-Id")
	if isValidRequestID(clientID) {
		return clientID
	}
	// The format is VERSION-TRACEID-PARENTID-FLAGS, with 2, 32, 16 and 2 hexadecimal digits.
	traceparent := header.Get("Traceparent")
	if len(traceparent) >= 55 && traceparent[2] == '-' && traceparent[35] == '-' {
		traceID := traceparent[3:35]
		if isValidRequestID(traceID) {
			return traceID
		}
	}
	return hex.EncodeToString(binary.BigEndian.AppendUint64(nil, rand.Uint64()))
}

// isValidRequestID reports whether id has 1 to maxRequestIDLength printable ASCII characters and no space.
func isValidRequestID(id string) bool {
	isInvalidCharacter := func(character rune) bool { return character <= ' ' || character > '~' }
	return id != "" && len(id) <= maxRequestIDLength && !strings.ContainsFunc(id, isInvalidCharacter)
}

// tryAcquireSlot reports whether it acquired a slot of semaphore. It does not block.
func (s *requestState) tryAcquireSlot(semaphore chan struct{}) bool {
	select {
	case semaphore <- struct{}{}:
		s.heldSemaphore = semaphore
		return true
	default:
		return false
	}
}

// releaseSlot frees the request's slot. Further calls do nothing.
func (s *requestState) releaseSlot() {
	if s.heldSemaphore != nil {
		<-s.heldSemaphore
		s.heldSemaphore = nil
	}
}

// Write releases the slot before it writes, so that a client that reads slowly does not block other requests.
func (s *requestState) Write(data []byte) (int, error) {
	s.releaseSlot()
	_ = http.NewResponseController(s.ResponseWriter).SetWriteDeadline(time.Now().Add(clientWriteTimeout))
	return s.ResponseWriter.Write(data)
}

// Unwrap gives http.ResponseController access to the connection.
func (s *requestState) Unwrap() http.ResponseWriter { return s.ResponseWriter }
