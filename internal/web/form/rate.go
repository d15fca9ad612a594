package form

import (
	"io"
	"net/http"
	"time"
)

const (
	// ClientIdleTimeout is how long a client may stall while it sends a request.
	ClientIdleTimeout = 15 * time.Second
	// minUploadBytesPerSecond is the rate that an upload must sustain after its initial ClientIdleTimeout.
	minUploadBytesPerSecond = 8 << 10

	drainTimeout    = 500 * time.Millisecond
	drainChunkBytes = 4 << 10
)

// minRateBody is a request body whose reads time out if the client sends less than minUploadBytesPerSecond.
// Only the time spent inside Read counts, so a slow server does not cause the timeout.
type minRateBody struct {
	io.ReadCloser
	controller *http.ResponseController
	// timeout shrinks by the duration of each read and grows with each byte, up to ClientIdleTimeout.
	timeout  time.Duration
	hasEnded bool
}

// RequireMinRate replaces the server's fixed read timeout for r with a minimum transfer rate.
func RequireMinRate(w http.ResponseWriter, r *http.Request) {
	r.Body = &minRateBody{ReadCloser: r.Body, controller: http.NewResponseController(w), timeout: ClientIdleTimeout}
}

func (b *minRateBody) Read(buffer []byte) (int, error) {
	startedAt := time.Now()
	// After the body has ended, an expired read deadline would cancel the request's context.
	if !b.hasEnded {
		_ = b.controller.SetReadDeadline(startedAt.Add(b.timeout))
	}
	byteCount, err := b.ReadCloser.Read(buffer)
	extension := time.Duration(byteCount) * time.Second / minUploadBytesPerSecond
	b.timeout = min(b.timeout-time.Since(startedAt)+extension, ClientIdleTimeout)
	b.hasEnded = b.hasEnded || err != nil
	return byteCount, err
}

// DrainBody discards the rest of a rejected body, for at most drainTimeout. A client that is still sending when
// the connection closes reports a network error instead of the response.
func DrainBody(body io.Reader) {
	deadline := time.Now().Add(drainTimeout)
	for time.Now().Before(deadline) {
		if upload, isUpload := body.(*minRateBody); isUpload {
			upload.timeout = time.Until(deadline)
		}
		if _, err := io.CopyN(io.Discard, body, drainChunkBytes); err != nil {
			return
		}
	}
}
