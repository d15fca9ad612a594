package webhook

import (
	"fmt"
	"net/http"
	"time"

	"aftersave/internal/validation"
)

// maxRetryAfter limits the Retry-After header, so that a wrong value cannot suspend deliveries indefinitely.
const maxRetryAfter = 24 * time.Hour

// StatusError reports a response whose status is not 2xx.
type StatusError struct {
	Status int
	// RetryAfter is the delay in the Retry-After header, or 0 if there is none.
	RetryAfter time.Duration
}

func (e *StatusError) Error() string {
	code := validation.CodeWebhookErrorStatus
	if e.Status/100 == 3 {
		code = validation.CodeWebhookRedirected
	}
	status := fmt.Sprintf("%d %s", e.Status, http.StatusText(e.Status))
	return validation.New(code, validation.Args{"Status": status}).Error()
}

// IsGone reports whether the status is 410, with which an endpoint rejects all future messages.
func (e *StatusError) IsGone() bool { return e.Status == http.StatusGone }

// IsUnavailable reports whether the endpoint would have rejected any message, regardless of its content.
func (e *StatusError) IsUnavailable() bool {
	switch e.Status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return e.RetryAfter > 0
}
