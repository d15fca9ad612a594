package outbound

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"aftersave/internal/validation"
)

// maxRedirects is the limit of the WHATWG Fetch standard.
const maxRedirects = 20

// ErrInvalidRedirect reports a redirect that a browser would not follow.
var ErrInvalidRedirect = validation.New(validation.CodeInvalidRedirect, nil)

// NewRequest is http.NewRequestWithContext, with rawURL parsed as a browser parses it.
// Credentials in rawURL become the Authorization header.
func NewRequest(ctx context.Context, method, rawURL string, body io.Reader) (*http.Request, error) {
	parsed, err := parseURL(rawURL)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, "", body)
	if err != nil {
		return nil, fmt.Errorf("build %s request: %w", method, err)
	}
	request.URL = buildRequestURL(parsed)
	request.Host = request.URL.Host
	if parsed.Username() != "" || parsed.Password() != "" {
		request.SetBasicAuth(decodePercent(parsed.Username()), decodePercent(parsed.Password()))
	}
	return request, nil
}

// FetchURL sends a GET request with header and follows redirects. Unlike http.Client, it resolves
// Location as a browser does, sends no Referer, and returns no error that contains a URL, whose
// query may hold a secret. The caller closes the response body.
func FetchURL(
	ctx context.Context, transport http.RoundTripper, rawURL string, header http.Header,
) (*http.Response, error) {
	for range maxRedirects + 1 {
		request, err := NewRequest(ctx, http.MethodGet, rawURL, nil)
		if err != nil {
			return nil, err
		}
		maps.Copy(request.Header, header)
		response, err := transport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		location := response.Header.Get("Location")
		if !isRedirect(response.StatusCode) || location == "" {
			return response, nil
		}
		_ = response.Body.Close() // The body of a redirect is not used.
		rawURL, err = ResolveURL(rawURL, encodeNonASCII(location))
		if err != nil {
			return nil, newRedirectError(validation.CodeInvalidRedirectLocation, nil)
		}
	}
	return nil, newRedirectError(validation.CodeTooManyRedirects, validation.Args{"Limit": maxRedirects})
}

// newRedirectError returns an error that matches ErrInvalidRedirect.
func newRedirectError(causeCode validation.Code, causeArgs validation.Args) error {
	cause := validation.New(causeCode, causeArgs)
	return validation.New(validation.CodeInvalidRedirect, validation.Args{"Cause": cause})
}

func isRedirect(statusCode int) bool {
	switch statusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}

// encodeNonASCII percent-encodes each non-ASCII byte of location, so that bytes in an encoding other
// than UTF-8 return to the server unchanged.
func encodeNonASCII(location string) string {
	var encoded strings.Builder
	for _, octet := range []byte(location) {
		if octet < utf8.RuneSelf {
			encoded.WriteByte(octet)
		} else {
			fmt.Fprintf(&encoded, "%%%02X", octet)
		}
	}
	return encoded.String()
}

// ParseRetryAfter returns the delay that a Retry-After header requests, in seconds or as an HTTP
// date. It returns 0 if header is empty, invalid or earlier than now.
func ParseRetryAfter(header string, now time.Time) time.Duration {
	// On overflow ParseUint returns the largest value, which at 32 bits still fits a Duration.
	seconds, err := strconv.ParseUint(header, 10, 32)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	date, err := http.ParseTime(header)
	if err != nil {
		return 0
	}
	return max(date.Sub(now), 0)
}
