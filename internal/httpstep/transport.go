package httpstep

import (
	"cmp"
	"context"
	"maps"
	"net/http"

	"aftersave/internal/httpstep/config"
	"aftersave/internal/outbound"
)

// headerTransport adds the headers of one step to each request. It allows private addresses, because the URL is
// the operator's.
type headerTransport struct {
	*http.Transport
	headers http.Header
}

func newHeaderTransport(step config.Step) *headerTransport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns = countSlots(step)
	transport.MaxIdleConnsPerHost = countSlots(step)
	transport.MaxResponseHeaderBytes = 64 << 10
	headers := http.Header{}
	// This request has the Authorization header for credentials in the URL, which the file's parser has validated.
	if request, err := outbound.NewRequest(context.Background(), http.MethodPost, step.URL, nil); err == nil {
		headers = request.Header
	}
	maps.Copy(headers, step.Headers)
	return &headerTransport{Transport: transport, headers: headers}
}

// RoundTrip implements http.RoundTripper.
func (t *headerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if len(t.headers) > 0 {
		request = request.Clone(request.Context())
		maps.Copy(request.Header, t.headers)
		request.Host = cmp.Or(t.headers.Get("Host"), request.Host)
	}
	return t.Transport.RoundTrip(request)
}
